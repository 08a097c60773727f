# A front at constant speed: u = exp(t - x) - 1 and s = t.
# value front = 1
# value probe = 0.6487212707
# value heat = 0.7182818285
time t in [0.1, 1]
space x in [0, 1.5]
field s(t)
domain interval(0, s)
field u
equation u_t = u_xx
initial u = exp(0.1 - x) - 1
initial s = 0.1
boundary u = exp(t) - 1 on x = 0
boundary [u, s_t] = [0, -u_x] on x = s
output front = s(t = 1)
output probe = u(x = 0.5, t = 1)
output heat = integral(u)(t = 1)
