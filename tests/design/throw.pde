# The best angle for a throw is pi/4.
# value angle = 0.7853981634
unknown angle = 0.3 in [0.1, 1.4]
time t in [0, 1]
field a, b
equation [a_t, b_t] = [cos(angle), sin(angle)]
initial [a, b] = 0
maximize (a*b)(t = 1)
