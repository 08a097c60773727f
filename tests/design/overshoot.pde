# y = t exp(-t) peaks at t = 1.
# value peak = 0.3678794412
# value late = 0.2706705665
time t in [0, 5]
field y
equation y_t + y = exp(-t)
initial y = 0
output peak = maximum(y)
output late = maximum(y, t in [2, 4])
