# A thick wall whose face is cooled at once.
# goal 1e-4 in 60 s
time t in [0, 100]
space x in [0, 0.5]
field T
equation T_t = 1e-5*T_xx
initial T = 900   # allow: corner-mismatch
boundary T = 300 on x = 0
boundary T = 900 on rest
exact T = 300 + 600*erf(x/sqrt(4e-5*t + 1e-30))
