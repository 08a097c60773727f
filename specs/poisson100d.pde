# The Poisson equation in 100 dimensions, from the Scaled Muon paper, which weights both terms alike.
# A constant has a relative L2 error of 0.089 here, so read the centred error.
space x[100] in [0, 1]
field u

equation -laplacian(u) = -200   { weight = 1 }
boundary u = dot(x, x)          { weight = 1 }

exact u = dot(x, x)
