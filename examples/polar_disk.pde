# Laplace's equation on a whole disk, in polar coordinates.
space r in [0, 1]
space a in [0, 2*pi] periodic
coordinates polar(r, a)
field u

equation laplacian(u) = 0
boundary u = cos(a) + sin(3*a)/2

exact u = r*cos(a) + r^3*sin(3*a)/2
