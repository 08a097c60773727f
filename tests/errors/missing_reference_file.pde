# expect: error at line 8
space x in [0, 1]
field u

equation -u_xx = 1
boundary u = 0

reference from "no_such_solution.npz"
