# A rod held at zero at one end and insulated at the other.
#
#     pdec run examples/heat.pde --time 10s
#     pdec run examples/heat.pde --time 10s --set kappa=0.1
const kappa = 0.5
time  t in [0, 1]
space x in [0, 1]
field u

equation u_t = kappa*u_xx
initial  u = sin(pi*x/2)
boundary cold: u = 0 on x = 0
boundary insulated: dn(u) = 0 on rest

exact u = sin(pi*x/2)*exp(-kappa*pi^2*t/4)
