# The viscous Burgers equation, with the loss weights of the Scaled Muon paper.
const nu = 0.01/pi
time  t in [0, 1]
space x in [-1, 1]
field u

equation u_t + u*u_x = nu*u_xx   { weight = 1 }
initial  u = -sin(pi*x)          { weight = 100 }
boundary u = 0                   { weight = 100 }

reference from "references/burgers.npz"
