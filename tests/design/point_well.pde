# A point well of strength g binds one state, at -g^2/4.
# value E[1] = -40000
space x in [0, 1]
field u
eigenvalue E
equation -u_xx - 400*delta(x - 0.3)*u = E*u
boundary u = 0
