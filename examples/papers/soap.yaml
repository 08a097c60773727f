# For widths.yaml: SOAP with the settings of the Scaled Muon paper's table 5.
train: { optimizer: soap, betas: [0.95, 0.999], frequency: 1 }
