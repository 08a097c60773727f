# Every statement and form of the language. It parses; it states no problem.
const ν = 0.01/π   # a comment
time  t in [0, 1]
space x, y in [-1, 1] periodic
space z[100] in [0, 1]
parameter Pe in [0.5, 20] { log }
field u, w[2], k(x), m[2](x, y) in steel { complex, network = small }
unknown D = 0.5
unknown E = 0.5 in [0, 1]
let g(a, b) = a*b
let lambda = sum(i in 1..d, z[i]^2) + product(i in 1.5..d - 1, i)
let time = integral(u, in steel) + integral(u, on x = 0, hole) + mean(u, s in [0, t])
let weight = -w(x = 1, z[2] = 0)[2] + grad(w)[1][2](x = 0)
table k(x, y) from "data #1\k.csv" { columns = { k = "K", x = 1 }, interpolation = cubic }
shape part = (stl("part.stl") + polygon([[0, 0], [1, 0], [0, 1]])) & box
domain box - hole
coordinates axisymmetric(r, z)
equation mass: u_t = u_xx in steel where 0 < x <= 1 and not y > 0 or y ≥ 1
initial [u, v] = 0 { weight = 1/8, hard }
boundary dn(u) = if(x < 0, 1, 2) on x = 0, z[2] = 1, section[2], box, rest
interface T1 = T2 between steel, copper
condition u(x = -1) = u(x = 1)
observe probes: u, v from "probes.csv" where x > 0
ansatz u = x*(1 - x)*net(u)
guess u = random_fourier(seed = 1, modes = 4)
exact u = exact(v)
reference from "a.npz" { axes = [x, t], at = { t = 10 } }
reference spectral, v from "a.npz"
reference spectral { modes = 4096 }
output vorticity = v_x - u_y
network small: modified-mlp {
    width = 16   # a comment

    fourier = { scale = 2 },
    lr = 1
        - 0.5
    depth =
        3
}
train scaled-muon
    { time = 90s, betas = [0.9, 0.99], }
