# Diffusion and reaction in a catalyst pellet, for every Thiele modulus from 0.3 to 10
parameter phi in [0.3, 10] { log }
space r in [0, 1]
coordinates radial(r)
field c

equation laplacian(c) = phi^2*c
boundary centre: c_r = 0 on r = 0
boundary surface: c = 1

exact c = if(r > 0, sinh(phi*r)/r, phi)/sinh(phi)
