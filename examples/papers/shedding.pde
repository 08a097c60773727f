# Vortex shedding behind a cylinder in a channel at Re = 100: case 2D-2 of Schäfer and Turek (1996).
# Their Strouhal number, the frequency times 0.1, is 0.295 to 0.305.
const nu = 1e-3
time  t in [0, 7]
space x in [0, 2.2]
space y in [0, 0.41]
shape body = disk([0.2, 0.2], 0.05)
domain box - body
field w[2], p

equation w_t + grad(w)*w + grad(p) = nu*laplacian(w)
equation div(w) = 0
initial  w = 0
boundary w = [6*y*(0.41 - y)/0.41^2, 0]*tanh(4*t)^2 on x = 0
boundary nu*dn(w) = p*n on x = 2.2
boundary w = 0 on rest
