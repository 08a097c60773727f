# A plate under a heat source that is known at scattered points.
space x, y in [0, 1]
table f(x, y) from "data/source.csv" { columns = { f = "heat" } }
field u

equation -laplacian(u) = f
boundary u = exact(u)

exact u = sin(x)*cos(2*y)
