# Stiff kinetics over ten decades of time. Truth: a classical solution, in the file below.
# goal 1e-6 in 5 s
time t in [0, 1e5]
field A, B, C

equation A_t = -0.04*A + 1e4*B*C
equation B_t = 0.04*A - 1e4*B*C - 3e7*B^2
equation C_t = 3e7*B^2
initial  [A, B, C] = [1, 0, 0]

reference from "robertson.csv"
