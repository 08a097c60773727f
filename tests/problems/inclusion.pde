# A disk that conducts 50 times better than its surroundings, in a uniform gradient.
# goal 1e-6 in 60 s
const R = 0.4
const c = 50
space x, y in [-1, 1]
field u
let rr = x^2 + y^2
equation div(if(rr < R^2, c, 1)*grad(u)) = 0
boundary u = exact(u)
exact u = x*if(rr < R^2, 2/(c + 1), 1 - (c - 1)/(c + 1)*R^2/rr)
