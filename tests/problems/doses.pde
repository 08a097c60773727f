# Three doses of a drug that spreads through a membrane and decays faster the larger the dose.
# goal 1e-6 in 5 s
time t in [0, 1]
space x in [0, 1]
parameter dose = [0.1, 1, 20]
field c
equation c_t = c_xx/10 - dose*c
initial c = dose*sin(pi*x)
boundary c = 0
exact c = dose*sin(pi*x)*exp(-(pi^2/10 + dose)*t)
