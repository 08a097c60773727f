# The source that follows a sine at a price: f = A sin(pi x), and the cost is 0.01/(0.01 + 1/pi⁴)/2.
# value cost = 0.2467188581
space x in [0, 1]
field u, f
equation -u_xx = f
boundary u = 0
output cost = integral((u - sin(pi*x))^2 + 0.01*f^2)
minimize cost
