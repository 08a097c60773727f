# pdec run burgers --config examples/papers/published.yaml --optimizer scaled-muon
# Any optimizer as its paper has it, with all else left to pdec.
optimizer: scaled-muon
published: true
