# pdec sweep examples/papers/sweeps/full_mlp.yaml
# Figure 6 of the Scaled Muon paper, for a GPU: the study of widths with an MLP. The depth is that of its table 4.
# For another problem, change the spec and the config.
spec: burgers
flags: { config: ../muon_burgers.yaml, network: mlp, depth: 4 }
grid:
  optimizer: [scaled-muon, muon, adam, soap]
  width: [8, 16, 32, 64, 128, 256, 512, 1024]
