# A random pattern that diffuses on a ring. Its waves all have one length, so they fade together.
time  t in [0, 1]
space x in [0, 2*pi] periodic
field u

let pattern = random_fourier(seed = 7, modes = 1)

equation u_t = u_xx
initial  u = pattern

exact u = pattern*exp(-t)
