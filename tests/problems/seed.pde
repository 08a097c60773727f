# Growth by nine decades, which then saturates.
# goal 1e-7 in 5 s
time t in [0, 15]
field y
equation y_t = 2*y*(1 - y)
initial y = 1e-9
exact y = 1/(1 + (1e9 - 1)*exp(-2*t))
