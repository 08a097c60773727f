# A rod whose heat content is known, in place of the temperature at its right end
time  t in [0, 1]
space x in [0, 1]
field u

equation  u_t = u_xx
initial   u = sin(x)
boundary  u = 0 on x = 0
condition integral(u) = (1 - cos(1))*exp(-t)

exact u = sin(x)*exp(-t)
output last_flux = u_x(x = 1, t = 1)   # cos(1)/exp(1)
