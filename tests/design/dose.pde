# The least clearance that keeps the exposure to a dose under a limit: (1 - exp(-17 k))/k = 0.5.
# value k = 2
time t in [0, 24]
unknown k = 1
field c
equation c_t = -k*c + delta(t - 7)
initial c = 0
minimize k
constraint integral(c, t in [0, 24]) <= 0.5
