# The potential outside a sphere is 0.003/r.
# value far = 1e-3
# value energy = 0.0376991118
space r in [0.003, inf]
coordinates radial(r)
field u
equation laplacian(u) = 0
boundary u = 1 on r = 0.003
boundary u = 0 on r = inf
output far = u(r = 3)
output energy = integral(u_r^2)
