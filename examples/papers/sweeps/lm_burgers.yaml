# pdec sweep examples/papers/sweeps/lm_burgers.yaml
# Levenberg-Marquardt beside Adam and L-BFGS in equal time, with the network and points of the tangent kernel paper.
spec: burgers
flags: { config: ../ntk_burgers.yaml, time: 40s }
grid:
  optimizer: [lm, adam, lbfgs]
