# A soliton of Korteweg and de Vries goes once round a ring.
# goal 1e-4 in 60 s
time t in [0, 6]
space x in [-12, 12] periodic
field u
equation u_t + 6*u*u_x + u_xxx = 0
initial u = 2*sech(x)^2
exact u = 2*sech(mod(x - 4*t + 12, 24) - 12)^2
