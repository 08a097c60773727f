# A wall whose conductivity comes from a file. A cubic spline gives its value and its slope.
space x in [0, 1]
table k(x) from "data/conductivity.csv"
field T

equation diff(k*T_x, x) = 0
boundary T = 0 on x = 0
boundary T = 1 on x = 1

exact T = (1 - exp(-x))/(1 - exp(-1))
