# A kink that is differentiated twice is a point load.
# goal 1e-9 in 5 s
space x in [0, 1]
field u
equation u_xx = diff(abs(x - 0.3), x, 2)
boundary u = 0
exact u = abs(x - 0.3) - 0.3 - 0.4*x
