# A front of Fisher's equation that runs into an unstable state.
# goal 1e-5 in 60 s
time t in [0, 10]
space x in [-20, 50]
field u
equation u_t = u_xx + u*(1 - u)
initial u = exact(u)
boundary u = exact(u)
exact u = 1/(1 + exp(x/sqrt(6) - 5*t/6))^2
