# pdec sweep examples/papers/sweeps/lm_wave_4pi.yaml
# Levenberg-Marquardt beside Adam and L-BFGS in equal time, with the network and points of the tangent kernel paper.
spec: wave_4pi
flags: { config: ../ntk_wave_4pi.yaml, time: 40s }
grid:
  optimizer: [lm, adam, lbfgs]
