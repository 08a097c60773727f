# Slow drifts and sudden jumps: a relaxation oscillator. Truth: a classical solution, in the file below.
# goal 1e-6 in 5 s
time t in [0, 80]
field y

equation y_tt = 20*(1 - y^2)*y_t - y
initial  y = 2
initial  y_t = 0

reference from "van_der_pol.csv"
