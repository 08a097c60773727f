# A thick tube under inner pressure, in plane strain (Lame's problem)
const lambda = 1.5
const mu = 1
const p = 0.3
space r in [1, 2]
space z in [0, 1]
coordinates axisymmetric(r, z)
field w[2]

let strain = (grad(w) + transpose(grad(w)))/2
let stress = 2*mu*strain + lambda*trace(strain)*identity

equation div(stress) = 0
boundary bore: stress*n = -p*n on r = 1
boundary skin: stress*n = 0 on r = 2
boundary held: w[2] = 0 on z = 0, z = 1
boundary sliding: stress[1][2] = 0 on z = 0, z = 1

exact w = [p/6*(r/(lambda + mu) + 4/(mu*r)), 0]
