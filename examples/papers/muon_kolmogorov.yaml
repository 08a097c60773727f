# pdec run kolmogorov --config examples/papers/muon_kolmogorov.yaml
# The Scaled Muon paper, section 4 and appendix C. It sweeps the width from 8 to 1024.
# It does not state the depth or the Fourier scale.
network:
  kind: pirate
  width: 256
  depth: 3
  activation: tanh
  init: xavier
  factorize: false
  fourier: { scale: 2 }
published: true
train:
  optimizer: scaled-muon
  lr: 1.0e-3
  schedule: piecewise
  momentum: 0.95
  newton_schulz: 30
steps: 100000
precision: f32
terms:
  momentum1: { weight: 1, points: 2048, sampler: uniform }
  momentum2: { weight: 1, points: 2048, sampler: uniform }
  mass: { weight: 1, points: 2048, sampler: uniform }
  initial: { weight: 1, points: 512, sampler: uniform }
  initial_2: { weight: 1, points: 512, sampler: uniform }
