# A plucked string whose initial and boundary data hold exactly
time  t in [0, 1]
space x in [0, 1]
field u

equation u_tt = u_xx
initial  u = sin(pi*x)   { hard }
initial  u_t = 0         { hard }
boundary u = 0           { hard }

exact u = sin(pi*x)*cos(pi*t)
