# pdec sweep examples/papers/sweeps/full_allen_cahn.yaml
# The Scaled Muon paper's study of widths at its own size, for a GPU.
spec: allen_cahn
flags: { config: ../muon_allen_cahn.yaml }
grid:
  optimizer: [scaled-muon, muon, adam, soap]
  width: [8, 16, 32, 64, 128, 256, 512, 1024]
update_norms: true
