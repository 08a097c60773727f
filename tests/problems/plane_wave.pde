# A plane wave, six wavelengths across a square with a hole.
# goal 1e-5 in 60 s
const k = 36
space x, y in [0, 1]
domain box - disk([0.4, 0.55], 0.15)
field u
equation laplacian(u) + k^2*u = 0
boundary u = exact(u)
exact u = sin(k*(0.6*x + 0.8*y))
