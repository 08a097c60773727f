# A point source in the middle of a disk: u = -log(r)/(2 pi).
# value level = 0.1103178001
space x, y in [-1, 1]
domain disk([0, 0], 1)
field u
equation -laplacian(u) = delta(x)*delta(y)
boundary u = 0
output level = u(x = 0.3, y = 0.4)
