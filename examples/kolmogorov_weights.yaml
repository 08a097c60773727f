# pdec run kolmogorov --config examples/kolmogorov_weights.yaml --optimizer scaled-muon --steps 60000
# The Scaled Muon paper weights all terms by 1, which leaves the first velocity badly fitted in a small network.
terms:
  initial: { weight: 1000 }
  initial_2: { weight: 1000 }
