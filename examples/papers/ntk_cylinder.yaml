# pdec run cylinder --config examples/papers/ntk_cylinder.yaml
# The tangent kernel paper, section 5 and appendix F.5. It repeats each run with ten seeds.
# It pools 20,000 initial and boundary points, and batches of 5,000: each of the four conditions has a quarter.
# The file also suits the spec in docs/papers.md, which reads the original data.
network: { kind: mlp, width: 20, depth: 5, activation: tanh, init: xavier, factorize: false }
published: true
train:
  optimizer: lm
  geodesic: true
time: 1h
precision: f64
terms:
  momentum1: { weight: 0.5, points: 500000, batch: 10000, sampler: lhs }
  momentum2: { weight: 0.5, points: 500000, batch: 10000, sampler: lhs }
  mass: { weight: 0.5, points: 500000, batch: 10000, sampler: lhs }
  initial: { weight: 0.125, points: 5000, batch: 1250, sampler: lhs }
  inlet: { weight: 0.125, points: 5000, batch: 1250, sampler: lhs }
  wall: { weight: 0.125, points: 5000, batch: 1250, sampler: lhs }
  sides: { weight: 0.125, points: 5000, batch: 1250, sampler: lhs }
