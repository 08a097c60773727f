# A heated rod of any length: u = L x - x²/2.
# value tip = 1.125
# value growth = 1.5
# value content = 1.125
# value inside = 0.5
parameter L in [0.5, 2]
space x in [0, 2]
domain interval(0, L)
field u
equation -u_xx = 1
boundary u = 0 on x = 0
boundary u_x = 0 on x = L
let end = u(x = L)
output tip = end(L = 1.5)
output growth = diff(end, L)(L = 1.5)
output content = integral(u, x in [0, L])(L = 1.5)
output inside = u_L(x = 0.5, L = 0.8)
