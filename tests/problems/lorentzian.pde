# A source of width 1e-4 with heavy tails.
# goal 1e-7 in 5 s
const w = 1e-4
space x in [0, 1]
field u
let s = x - 0.37
equation u_xx = w/(s^2 + w^2)
boundary u = exact(u)
exact u = s*atan(s/w) - w/2*log(s^2 + w^2)
