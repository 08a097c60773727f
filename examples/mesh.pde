# Steady heat in a wedge from an STL file, with a hole drilled through it
space x, y, z in [0, 1]
shape bore = cylinder([0.3, 0, 0.3], [0.3, 1, 0.3], 0.15)
domain stl("wedge.stl") - bore
field T

equation laplacian(T) = 0
boundary dn(T) = dn(exact(T)) on bore
boundary T = exact(T) on rest

exact T = exp(x)*sin(z) + y
