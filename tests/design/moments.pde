# The solution is exp(-|x|)/2, whose second moment is 2.
# value spread = 2
space x in [-inf, inf]
field u
equation -u_xx + u = delta(x)
boundary u = 0
output spread = integral(x^2*u)
