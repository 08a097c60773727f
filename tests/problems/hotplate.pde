# A round plate whose heater is on for a while. Its source is the plate's lowest mode.
# goal 1e-4 in 10 s
const j = 2.404825557695773
time t in [0, 1]
space x, y in [-1, 1]
domain disk(0, 1)
field T
let mode = besselj(0, j*sqrt(x^2 + y^2))
let warmth(s) = if(s > 0, 1 - exp(-j^2*s), 0)/j^2
equation T_t = laplacian(T) + if(0.2 < t < 0.6, mode, 0)
initial T = 0
boundary T = 0
exact T = mode*(warmth(t - 0.2) - warmth(t - 0.6))
