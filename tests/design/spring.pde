# A loaded string on a spring at its middle: u(0.5) = (1/8)/(1 + k/4).
# value sag = 0.05
space x in [0, 1]
field u
equation -u_xx + 12*u*delta(2*x - 1) = 1
boundary u = 0
output sag = u(x = 0.5)
