# A fin 500 times as long as thick, 2 K above a warm room.
# goal 1e-6 in 60 s
const m = 3
const h = 2e-3
space x in [0, 1]
space y in [0, h]
field T
equation laplacian(T) = 0
boundary T = exact(T) on x = 0
boundary dn(T) = -m*tan(m*h)*(T - 310) on y = h
boundary dn(T) = 0 on rest
exact T = 310 + 2*cosh(m*(1 - x))*cos(m*y)/cosh(m)
