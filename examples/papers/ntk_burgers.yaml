# pdec run burgers --config examples/papers/ntk_burgers.yaml
# The tangent kernel paper, section 5 and appendix F.4. It repeats each run with ten seeds.
# It pools 3,000 initial and boundary points in one mean of weight 1/2: each edge has a third.
network: { kind: mlp, width: 20, depth: 5, activation: tanh, init: xavier, factorize: false }
published: true
train:
  optimizer: lm
  geodesic: true
time: 1h
precision: f64
terms:
  equation: { weight: 0.5, points: 10000, sampler: lhs }
  initial: { weight: 0.16666666666666666, points: 1000, sampler: lhs }
  boundary: { weight: 0.3333333333333333, points: 2000, sampler: lhs }
