# pdec sweep examples/papers/sweeps/lm_poisson1d.yaml
# Levenberg-Marquardt beside Adam and L-BFGS in equal time, with the network and points of the tangent kernel paper.
spec: poisson1d
flags: { config: ../ntk_poisson1d.yaml, time: 40s }
grid:
  optimizer: [lm, adam, lbfgs]
