# Ice melts from a wall whose temperature rises, and the front s(t) is part of the solution
time  t in [0.1, 1]
space x in [0, 1.5]
field s(t), T
domain interval(0, s)

equation T_t = T_xx
initial  T = exp(0.1 - x) - 1
initial  s = 0.1
boundary T = exp(t) - 1 on x = 0
boundary T = 0 on x = s
boundary s_t = -T_x on x = s

output depth = s(t = 1)
