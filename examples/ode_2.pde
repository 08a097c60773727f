# A pendulum released with just enough speed to reach the top
time t in [0, 3]
field theta

equation theta_tt + sin(theta) = 0
initial  theta = 0     { hard }
initial  theta_t = 2   { hard }

exact theta = 2*atan(sinh(t))
