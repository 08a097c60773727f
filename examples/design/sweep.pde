# A reaction that heats itself. To follow it towards ignition:
#   pdec run sweep.pde --out cool
#   pdec run sweep.pde --set rate=3.5 --from cool
const rate = 3
space x in [0, 1]
field T

equation T_xx + rate*exp(T) = 0
boundary T = 0

output peak = maximum(T)
