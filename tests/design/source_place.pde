# The cost is a (1 - a^2)/6, which peaks at the root of a third.
# value a = 0.57735027
unknown a = 0.2 in [0.05, 0.95]
space x in [0, 1]
field u
equation -u_xx = delta(x - a)
boundary u = 0
maximize integral(x*u)
