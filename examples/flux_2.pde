# A wall whose conductivity grows with depth, heated on one face and cooled by convection on the other
const h = 2
time  t in [0, 1]
space x in [0, 1]
field T

let k = 1 + x

equation T_t = div(k*grad(T)) + exp(-t)*(x^2 + 4*x - 1)
initial  T = 3 - x^2 - log(1 + x)
boundary heater: k*dn(T) = 1 on x = 0
boundary film: k*dn(T) + h*T = -1 - h*log(2) on x = 1

exact T = exp(-t)*(3 - x^2) - log(1 + x)
