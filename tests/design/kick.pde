# A pendulum at rest is kicked at t = 1: y = sin(t - 1).
# value swing = 0.9092974268
time t in [0, 3]
field y
equation y_tt + y = delta(t - 1)
initial [y, y_t] = 0
output swing = y(t = 3)
