# Taylor and Green's vortices, carried along by a uniform stream.
# goal 3e-3 in 10 s
const nu = 0.05
time t in [0, 1]
space x, y in [0, 2*pi] periodic
field u, v, p
let fade = exp(-2*nu*t)
equation u_t + u*u_x + v*u_y + p_x = nu*laplacian(u)
equation v_t + u*v_x + v*v_y + p_y = nu*laplacian(v)
equation u_x + v_y = 0
initial u = 1 + sin(x)*cos(y)
initial v = -cos(x)*sin(y)
exact u = 1 + sin(x - t)*cos(y)*fade
exact v = -cos(x - t)*sin(y)*fade
