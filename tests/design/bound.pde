# A state that is bound to a wall: -k^2, where k = 300 tanh(k).
# value E[1] = -90000
space x in [0, 1]
field u
eigenvalue E { count = 2 }
equation -u_xx = E*u
boundary u = 0 on x = 0
boundary dn(u) = 300*u on x = 1
