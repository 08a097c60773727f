# A rectangular membrane under an uneven load
space x in [0, 2]
space y in [-1, 1]
field u

equation -laplacian(u) = 3*exp(x)*cos(2*y) - 2*y
boundary u = exact(u)

exact u = exp(x)*cos(2*y) + x^2*y
