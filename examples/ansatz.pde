# A cooling rod, with its initial and boundary data written into the solution by hand
time  t in [0, 1]
space x in [0, 1]
field u

ansatz   u = sin(pi*x) + t*x*(1 - x)*net(u)
equation u_t = 0.1*u_xx

exact u = sin(pi*x)*exp(-0.1*pi^2*t)
