# The four lowest tones of a rectangular drum
space x in [0, 2]
space y in [0, 1]
field u
eigenvalue lambda { count = 4 }

equation -laplacian(u) = lambda*u
boundary u = 0
