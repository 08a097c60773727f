# The heat capacity along a rod, recovered from its temperature
time  t in [0, 1]
space x in [0, 1]
field T
field c(x) { positive, network = small }

equation c*T_t = T_xx
equation measured: T = exp(t + x^2/2)

network small: mlp { width = 8, depth = 2 }

exact T = exp(t + x^2/2)
exact c = 1 + x^2
