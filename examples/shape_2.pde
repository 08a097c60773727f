# Potential flow past a cylinder in a channel with a slanted outlet
const R = 0.5
space x in [-2, 2]
space y in [-1.5, 1.5]
shape channel = polygon([[-2, -1.5], [2, -1.5], [1.2, 1.5], [-2, 1.5]])
shape body = disk([0, 0], R)
domain channel - body
field phi

equation laplacian(phi) = 0
boundary wall: dn(phi) = 0 on body
boundary outlet: dn(phi) = dn(exact(phi)) on channel[2]
boundary far: phi = exact(phi) on rest

exact phi = x*(1 + R^2/(x^2 + y^2))
