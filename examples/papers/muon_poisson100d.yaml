# pdec run poisson100d --config examples/papers/muon_poisson100d.yaml
# The Scaled Muon paper, section 4.2. It sweeps the width from 8 to 1024, and does best at 128.
# The network is that of its table 4. It does not count the boundary points.
network: { kind: mlp, width: 128, depth: 4, activation: tanh, init: xavier, factorize: false }
published: true
train:
  optimizer: scaled-muon
  lr: 1.0e-3
  schedule: piecewise
  momentum: 0.95
  newton_schulz: 30
time: 1h
precision: f32
terms:
  equation: { weight: 1, points: 2048, sampler: uniform }
  boundary: { weight: 1, points: 512, sampler: uniform }
