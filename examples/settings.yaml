# pdec run examples/heat.pde --config examples/settings.yaml
seed: 1
network:
  kind: modified-mlp
  width: 24
  depth: 3
train:
  - { optimizer: adam, steps: 2000, lr: 3.0e-3, schedule: cosine }
terms:
  initial: { weight: 10, points: 64, sampler: grid }
set:
  kappa: 0.25
