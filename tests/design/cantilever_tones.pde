# The squares of the roots of cos(b) cosh(b) = -1 that are nearest to 100.
# value omega[1] = 61.6972144135
# value omega[2] = 120.9019160523
space x in [0, 1]
field w
eigenvalue omega { count = 2, near = 100 }
equation w_xxxx = omega^2*w
boundary [w, w_x] = 0 on x = 0
boundary [w_xx, w_xxx] = 0 on x = 1
