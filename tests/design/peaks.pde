# u = x y + x on a disk is highest on its rim, at an angle of pi/6.
# value top = 1.2990381057
# value rim = -1.2990381057
# value steepest = 2
space x, y in [-1, 1]
domain disk([0, 0], 1)
field u
equation laplacian(u) = 0
boundary u = x*y + x
output top = maximum(u)
output rim = minimum(u, on disk([0, 0], 1))
output steepest = maximum(norm(grad(u)))
