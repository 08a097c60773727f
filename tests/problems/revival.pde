# A decay by 22 decades, and growth back to 1.
# goal 1e-7 in 5 s
time t in [0, 100]
field y
equation y_t = if(t < 50, -1, 1)*y
initial y = 1
exact y = exp(abs(t - 50) - 50)
