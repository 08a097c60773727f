# The potential of a uniform stream past a cylinder, in polar coordinates
space r in [1, 3]
space a in [0, 2*pi] periodic
coordinates polar(r, a)
field phi

equation laplacian(phi) = 0
boundary wall: dn(phi) = 0 on r = 1
boundary far: phi = 10/3*cos(a) on r = 3

exact phi = (r + 1/r)*cos(a)
