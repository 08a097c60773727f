# pdec sweep examples/papers/sweeps/lm_poisson1d.yaml
# Levenberg-Marquardt beside Adam and L-BFGS in equal time, on the tangent kernel paper's network, with points for two cores.
spec: poisson1d
flags: { network: mlp, width: 20, depth: 5, points: 500, time: 45s }
grid:
  optimizer: [lm, adam, lbfgs]
