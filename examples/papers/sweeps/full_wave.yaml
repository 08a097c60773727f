# pdec sweep examples/papers/sweeps/full_wave.yaml
# The Scaled Muon paper's study of widths at its own size, for a GPU.
spec: wave
flags: { config: ../muon_wave.yaml }
grid:
  optimizer: [scaled-muon, muon, adam, soap]
  width: [8, 16, 32, 64, 128, 256, 512, 1024]
update_norms: true
