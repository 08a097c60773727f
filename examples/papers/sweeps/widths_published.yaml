# pdec sweep examples/papers/sweeps/widths_published.yaml --jobs 2
# The Muons of widths.yaml as their paper has them.
spec: burgers
flags: { network: pirate, depth: 2, points: 512, steps: 10000, config: ../published.yaml }
grid:
  optimizer: [scaled-muon, muon]
  width: [128, 64, 32, 16, 8]
