# Three periods of a square drum.
# goal 1e-3 in 60 s
time t in [0, 3*sqrt(2)]
space x, y in [0, 1]
field u
equation u_tt = laplacian(u)
initial u = exact(u)
initial u_t = 0
boundary u = 0
exact u = sin(pi*x)*sin(pi*y)*cos(sqrt(2)*pi*t)
