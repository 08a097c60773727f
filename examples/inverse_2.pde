# The speed and diffusivity of a wave of temperature, from probes of which one reading is lost
time  t in [0, 1]
space x in [0, 1] periodic
field u
unknown c = 0.2
unknown D = 0.05 in [0, 1]

equation u_t + c*u_x = D*u_xx
initial  u = sin(2*pi*x)
observe  u from "data/wave_probes.csv"

exact u = sin(2*pi*(x - 0.4*t))*exp(-4*pi^2*0.02*t)
exact c = 0.4
exact D = 0.02
