# The thinnest lagging that keeps the outside of a hot wall safe to touch
unknown L = 0.05 in [0.005, 0.2]
space x in [0, 0.2]
domain interval(0, L)
field T

equation T_xx = 0
boundary T = 500 on x = 0
boundary -0.04*T_x = 10*(T - 293) on x = L

minimize L
constraint safe: T(x = L) <= 313
