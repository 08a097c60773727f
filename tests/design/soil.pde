# Heat enters deep ground: T = erfc(x/(2 sqrt(t))).
# value deep = 0.4795001222
# value stored = 11.283791671
time t in [1, 100]
space x in [0, inf]
field T
equation T_t = T_xx
initial T = erfc(x/2)
boundary T = 1 on x = 0
boundary T = 0 on x = inf
output deep = T(x = 10, t = 100)
output stored = integral(T, x in [0, inf])(t = 100)
