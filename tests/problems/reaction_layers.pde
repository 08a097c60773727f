# Two layers of width 1e-4 that meet in a corner.
# goal 1e-6 in 60 s
const d = 1e-4
space x, y in [0, 1]
field u
equation d^2*laplacian(u) = u - x*y
boundary u = exact(u)
exact u = exp(-x/d) + exp(-y/d) + x*y
