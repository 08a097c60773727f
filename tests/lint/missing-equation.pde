# expect: missing-equation
time t in [0, 1]
field u, v
equation u_t = v - u
initial [u, v] = [1, 0]
