# A puff of smoke that the wind carries across a field while it spreads.
# goal 1e-3 in 10 s
const D = 0.01
time t in [0, 1]
space x in [0, 2]
space y in [-0.5, 0.5]
field c
equation c_t + c_x = D*laplacian(c)
initial c = exact(c)
boundary c = exact(c)
exact c = exp(-((x - 0.5 - t)^2 + y^2)/(4*D*(t + 0.3)))/(t + 0.3)
