# pdec sweep examples/papers/sweeps/full_burgers.yaml
# The Scaled Muon paper's study of widths at its own size, for a GPU.
spec: burgers
flags: { config: ../muon_burgers.yaml }
grid:
  optimizer: [scaled-muon, muon, adam, soap]
  width: [8, 16, 32, 64, 128, 256, 512, 1024]
update_norms: true
