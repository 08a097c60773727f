# A clamped square plate, under the load that gives it a known deflection
space x, y in [0, 1]
field w

equation laplacian(laplacian(w)) = laplacian(laplacian(exact(w)))
boundary w = 0
boundary dn(w) = 0

exact w = (sin(pi*x)*sin(pi*y))^2*(1 + x/2)
