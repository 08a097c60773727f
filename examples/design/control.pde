# The gentlest push that stops a swing within one period
time t in [0, 2*pi]
field y, f

equation  y_tt + y = f
initial   [y, y_t] = [1, 0]
condition [y, y_t](t = 2*pi) = 0

output effort = integral(f^2, t in [0, 2*pi])
minimize effort
