# Plane wave on a sound-soft cylinder, k = 20, radius 0.5, cut at r = 1.5 with a second-order Bayliss-Turkel condition.
# Truth: the Hankel series, in scatter20.csv.
# goal 2e-3 in 60 s
const k = 20
const R = 1.5
space x, y in [-R, R]
shape body = disk([0, 0], 0.5)
shape far = disk([0, 0], R)
domain far - body
field u { complex }
let ua = x*u_y - y*u_x
let uaa = x*diff(ua, y) - y*diff(ua, x)
equation laplacian(u) + k^2*u = 0
boundary u = -exp(im*k*x) on body
boundary dn(u) = (im*k - 1/(2*R))*u + (u/4 + uaa)/(2*R^2*(1/R - im*k)) on far
reference from "scatter20.csv"
