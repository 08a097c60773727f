# pdec run poisson1d --config examples/papers/ntk_poisson1d.yaml
# The tangent kernel paper, section 5 and appendix F.2. It repeats each run with ten seeds.
network: { kind: mlp, width: 20, depth: 5, activation: tanh, init: xavier, factorize: false }
published: true
train:
  optimizer: lm
  geodesic: true
time: 1h
precision: f64
terms:
  equation: { weight: 0.5, points: 1000, sampler: lhs }
  boundary: { weight: 0.5, points: 2, sampler: lhs }
