# The end of a queue is a shock that runs against the cars.
# goal 8e-2 in 60 s
time t in [0, 1]
space x in [-1, 1]
field r
equation r_t + diff(r*(1 - r), x) = 0
initial r = if(x < 0, 0.4, 1)
boundary r = if(x < 0, 0.4, 1)
exact r = if(x < -0.4*t, 0.4, 1)
