# Feedback that acts one unit of time late. Before the start, y is 1.
time t in [0, 3]
field y

equation y_t = -if(t < 1, 1, y(t = t - 1))
initial  y = 1

exact y = 1 - t + max(t - 1, 0)^2/2 - max(t - 2, 0)^3/6
