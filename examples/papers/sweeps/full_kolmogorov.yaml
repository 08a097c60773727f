# pdec sweep examples/papers/sweeps/full_kolmogorov.yaml
# The Scaled Muon paper's study of widths at its own size, for a GPU.
spec: kolmogorov
flags: { config: ../muon_kolmogorov.yaml }
grid:
  optimizer: [scaled-muon, muon, adam, soap]
  width: [8, 16, 32, 64, 128, 256, 512, 1024]
update_norms: true
