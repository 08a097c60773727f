# expect: missing-interface
space x in [0, 1]
shape a = interval(0, 0.5)
shape b = interval(0.5, 1)
field u in a
field v in b
equation u_xx = 0
equation v_xx = 0
boundary u = 0 on x = 0
boundary v = 1 on x = 1
interface u = v between a, b
