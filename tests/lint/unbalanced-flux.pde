# expect: unbalanced-flux
space x, y in [0, 1]
field u
equation -laplacian(u) = 1
boundary dn(u) = 0
condition mean(u) = 0
