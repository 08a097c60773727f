# A transient of a microsecond on a slow solution, with a constraint.
# goal 1e-7 in 5 s
time t in [0, 20]
field y, z
equation y_t = -1e6*(y - cos(t)) - sin(t)
equation z^3 + z = y^3 + y
initial y = 2
exact y = cos(t) + exp(-1e6*t)
exact z = cos(t) + exp(-1e6*t)
