# The levels of a harmonic well whose floor is at -7.
# value E[1] = -6.5
# value E[2] = -5.5
# value E[5] = -2.5
space x in [-inf, inf]
field u
eigenvalue E { count = 5 }
equation -u_xx/2 + (x^2/2 - 7)*u = E*u
boundary u = 0
