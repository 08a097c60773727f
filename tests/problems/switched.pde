# A heater that is on for a thousandth of the time.
# goal 1e-8 in 5 s
time t in [0, 10]
field y
equation y_t = if(3 < t < 3.01, 100, 0) - y
initial y = 0
exact y = if(t < 3, 0, 100*(exp(min(t, 3.01) - t) - exp(3 - t)))
