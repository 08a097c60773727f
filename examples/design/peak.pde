# The greatest sag of a beam under a rising load
space x in [0, 1]
field w

equation w_xxxx = x
boundary [w, w_xx] = 0

output sag = maximum(w)
