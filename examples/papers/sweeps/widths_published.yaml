# pdec sweep examples/papers/sweeps/widths_published.yaml --jobs 2
# Scaled Muon in widths.yaml, as its paper has it.
spec: burgers
flags: { network: pirate, depth: 2, points: 512, steps: 10000, config: ../published.yaml }
grid:
  optimizer: [scaled-muon]
  width: [128, 64, 32, 16, 8]
