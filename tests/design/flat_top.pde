# The cost a exp(-a)/12 has no slope at its peak, and still fixes a.
# value a = 1
unknown a = 0.5 in [0.1, 3]
space x in [0, 1]
field u
equation -u_xx = a*exp(-a)
boundary u = 0
maximize integral(u)
