# Kovasznay's flow behind a grid, at Re = 100.
# goal 1e-5 in 60 s
const Re = 100
const a = Re/2 - sqrt(Re^2/4 + 4*pi^2)
space x in [-0.5, 1]
space y in [-0.5, 0.5]
field u, v, p
equation u*u_x + v*u_y + p_x = laplacian(u)/Re
equation u*v_x + v*v_y + p_y = laplacian(v)/Re
equation u_x + v_y = 0
boundary [u, v] = [exact(u), exact(v)]
exact u = 1 - exp(a*x)*cos(2*pi*y)
exact v = a/(2*pi)*exp(a*x)*sin(2*pi*y)
exact p = -exp(2*a*x)/2 { up_to_constant = [p] }
