# A derivative of order 0.8 in Caputo's sense.
# goal 1e-6 in 5 s
time t in [0, 2]
field y
equation integral(y_t(t = s)/(t - s)^0.8, s in [0, t])/gamma(0.2) + y = 6*t^2.2/gamma(3.2) + t^3
initial y = 0
exact y = t^3
