# A fin of any length, in one run
parameter L in [0.5, 2]
space x in [0, 2]
domain interval(0, L)
field T

equation T_xx = T
boundary T = 1 on x = 0
boundary dn(T) = 0 on x = L

output heat = -T_x(x = 0)
exact T = cosh(L - x)/cosh(L)
