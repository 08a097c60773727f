# A string with a weight at a third of its length
space x in [0, 1]
field u

equation u_xx = delta(x - 1/3)
boundary u = 0

exact u = -min(2*x, 1 - x)/3
