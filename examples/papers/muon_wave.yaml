# pdec run wave --config examples/papers/muon_wave.yaml
# The Scaled Muon paper, section 4 and appendix C. It sweeps the width from 8 to 1024.
# It does not state the depth or the Fourier scale.
# Nor does it count the boundary points, which here are as many as the initial ones.
network:
  kind: pirate
  width: 256
  depth: 3
  activation: tanh
  init: xavier
  factorize: false
  fourier: { scale: 10 }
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
  equation: { weight: 1, points: 2048, sampler: uniform }
  displacement: { weight: 1000, points: 512, sampler: uniform }
  velocity: { weight: 1000, points: 512, sampler: uniform }
  boundary: { weight: 1000, points: 512, sampler: uniform }
