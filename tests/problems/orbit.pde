# Twenty turns of an orbit whose period depends on its energy.
# goal 1e-6 in 5 s
time t in [0, 40*pi]
field a, b
equation [a_tt, b_tt] = -[a, b]/(a^2 + b^2)^1.5
initial [a, b, a_t, b_t] = [1, 0, 0, 1]
exact a = cos(t)
exact b = sin(t)
