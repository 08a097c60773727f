# Black and Scholes's price of a put, in the logarithm of the stock's price. It is known at expiry.
# goal 1e-4 in 10 s
const r = 0.05
const s = 0.3
time t in [0, 2]
space x in [-3, 3]
field V
let left = 2 - t + 1e-30
let N(z) = erfc(-z/sqrt(2))/2
let d = (x + (r - s^2/2)*left)/(s*sqrt(left))
equation V_t + s^2/2*V_xx + (r - s^2/2)*V_x = r*V
condition V(t = 2) = max(1 - exp(x), 0)
boundary V = exp(-r*(2 - t)) - exp(x) on x = -3
boundary V = 0 on x = 3
exact V = exp(-r*left)*N(-d) - exp(x)*N(-d - s*sqrt(left))
