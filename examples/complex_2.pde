# A free quantum wave packet that moves and spreads
const k = 1.5
time  t in [0, 1]
space x in [-3, 4]
field psi { complex }

equation im*psi_t = -psi_xx/2
initial  psi = exp(-x^2/2 + im*k*x)
boundary psi = exact(psi)

exact psi = exp((-x^2/2 + im*k*(x - k*t/2))/(1 + im*t))/sqrt(1 + im*t)
