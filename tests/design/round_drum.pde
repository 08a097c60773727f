# The squares of the zeros of Bessel's functions. The second is double.
# value lambda[1] = 5.7831859629
# value lambda[2] = 14.6819706421
# value lambda[3] = 14.6819706421
space x, y in [-1, 1]
domain disk([0, 0], 1)
field u
eigenvalue lambda { count = 3 }
equation -laplacian(u) = lambda*u
boundary u = 0
