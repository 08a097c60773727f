# pdec sweep examples/papers/sweeps/lm_wave_4pi.yaml
# Levenberg-Marquardt beside Adam and L-BFGS in equal time, on the tangent kernel paper's network, with points for two cores.
spec: wave_4pi
flags: { network: mlp, width: 20, depth: 5, points: 2000, time: 45s }
grid:
  optimizer: [lm, adam, lbfgs]
