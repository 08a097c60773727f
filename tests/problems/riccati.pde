# The gain of an optimal regulator, which leaves its terminal value within a hundredth of the time.
# goal 1e-8 in 5 s
time t in [0, 10]
field P
equation -P_t = 900 - P^2
condition P(t = 10) = 0
exact P = 30*tanh(30*(10 - t))
