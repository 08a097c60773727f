# The Allen-Cahn equation, with the loss weights of the Scaled Muon paper.
# The periodic initial data have a kink at x = -1 and 1.
const eps = 0.01
time  t in [0, 1]
space x in [-1, 1] periodic
field u

equation u_t = eps^2*u_xx + 5*(u - u^3)   { weight = 1 }
initial  u = x^2*cos(pi*x)                { weight = 100 }

reference from "references/allen_cahn.npz"
