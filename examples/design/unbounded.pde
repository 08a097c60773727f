# A screened potential outside a sphere
space r in [1, inf]
coordinates radial(r)
field u

equation laplacian(u) = u
boundary u = 1 on r = 1
boundary u = 0 on r = inf

exact u = exp(1 - r)/r
