# The second mode of a string: the guess picks it, and the slope fixes its size
space x in [0, 1]
field u
unknown lambda = 30

equation -u_xx = lambda*u
boundary u = 0
boundary u_x = 2*pi on x = 0
guess    u = 10*x*(1 - x)*(1 - 2*x)

exact u = sin(2*pi*x)
exact lambda = 4*pi^2
