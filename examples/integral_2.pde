# A Fredholm equation of the second kind, whose kernel has a kink
space x in [0, 1]
field u

equation u + integral(abs(x - s)*u(x = s), s in [0, 1]) = 3*exp(x) - 1 - (1 + exp(1))*x

exact u = exp(x)
output total = integral(u)   # exp(1) - 1
