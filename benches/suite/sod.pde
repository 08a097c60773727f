# Sod's shock tube: a fan, a contact and a shock. Truth: a classical solution, in the file below.
# goal 3e-2 in 60 s
time  t in [0, 0.2]
space x in [0, 1]
field rho, u, p
let E = p/0.4 + rho*u^2/2

equation mass: rho_t + diff(rho*u, x) = 0
equation momentum: diff(rho*u, t) + diff(rho*u^2 + p, x) = 0
equation energy: E_t + diff(u*(E + p), x) = 0
initial  [rho, u, p] = if(x < 0.5, 1, 0)*[1, 0, 1] + if(x < 0.5, 0, 1)*[0.125, 0, 0.1]
boundary [rho, u, p] = [1, 0, 1] on x = 0
boundary [rho, u, p] = [0.125, 0, 0.1] on x = 1

reference from "sod.csv"
