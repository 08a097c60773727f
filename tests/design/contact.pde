# Where a hanging string meets the floor: u = (L - x)²/2 with L = 1.
# value L = 1
unknown L = 0.6 in [0.1, 2]
space x in [0, 2]
domain interval(0, L)
field u
equation u_xx = 1
boundary u = 0.5 on x = 0
boundary u = 0 on x = L
condition u_x(x = L) = 0
