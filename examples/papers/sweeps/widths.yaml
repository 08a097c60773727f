# pdec sweep examples/papers/sweeps/widths.yaml --jobs 2
# pdec scaling examples/papers/sweeps/widths.yaml --fit-up-to 32
# Error and update norms against width, as in Figures 2 to 4 of the Scaled Muon paper, at a size for two cores.
spec: burgers
flags: { network: pirate, depth: 2, points: 512, steps: 10000, lr: 1.0e-3, config: ../soap.yaml }
grid:
  optimizer: [scaled-muon, muon, adam, soap]
  width: [128, 64, 32, 16, 8]
update_norms: true
