# Chaos: the Lorenz system for twenty time units. Truth: a classical solution, in the file below.
# goal 1e-6 in 5 s
time t in [0, 20]
field x, y, z

equation [x_t, y_t, z_t] = [10*(y - x), x*(28 - z) - y, x*y - 8/3*z]
initial  [x, y, z] = [1, 1, 1]

reference from "lorenz.csv"
