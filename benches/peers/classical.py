"""Seconds that a classical solver needs for an error of 1e-5 on a problem of `benches/suite/`.

usage: classical.py helmholtz|lorenz|robertson

Only the first setting that reaches the error counts.
"""

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from scipy.integrate import solve_ivp
from scipy.special import hankel1
from skfem import Basis, BilinearForm, ElementTriP4, FacetBasis, LinearForm, MeshTri, solve
from skfem.helpers import dot, grad

K = 100


def offset(x: Any) -> Any:
    return np.stack([x[0] + 0.2, x[1] - 0.4])


def data(w: Any) -> Any:
    r = np.hypot(*offset(w.x))
    return -K * hankel1(1, K * r) * dot(offset(w.x), w.n) / r - 1j * K * hankel1(0, K * r)


def helmholtz(_: str, cells: float) -> tuple[Any, Any]:
    """Quartic triangles and SuperLU."""
    mesh = MeshTri.init_tensor(*[np.linspace(0, 1, int(cells) + 1)] * 2)
    inside, edge = Basis(mesh, ElementTriP4()), FacetBasis(mesh, ElementTriP4())
    matrix = BilinearForm(lambda u, v, _: dot(grad(u), grad(v)) - K * K * u * v).assemble(inside)
    matrix = matrix - 1j * K * BilinearForm(lambda u, v, _: u * v).assemble(edge)
    found = solve(matrix, LinearForm(lambda v, w: data(w) * v, dtype=complex).assemble(edge))
    return found[None], hankel1(0, K * np.hypot(*offset(inside.doflocs)))[None]


def lorenz(_: float, s: Any) -> list[float]:
    return [10 * (s[1] - s[0]), s[0] * (28 - s[2]) - s[1], s[0] * s[1] - 8 / 3 * s[2]]


def robertson(_: float, s: Any) -> list[float]:
    return [-0.04 * s[0] + 1e4 * s[1] * s[2], 0.04 * s[0] - 1e4 * s[1] * s[2] - 3e7 * s[1] ** 2, 3e7 * s[1] ** 2]


def ode(name: str, tolerance: float) -> tuple[Any, Any]:
    t, *truth = np.loadtxt(Path(__file__).parents[1] / f"suite/{name}.csv", delimiter=",", skiprows=1).T
    rates, start, method = (lorenz, [1, 1, 1], "DOP853") if name == "lorenz" else (robertson, [1, 0, 0], "Radau")
    return solve_ivp(rates, (0, t[-1]), start, method, t, rtol=tolerance, atol=1e-6 * tolerance).y, np.array(truth)


def main(name: str) -> None:
    is_steady = name == "helmholtz"
    for setting in [48, 64, 80, 96, 112, 128, 160] if is_steady else [10.0**-n for n in range(4, 13)]:
        began = time.time()
        found, truth = (helmholtz if is_steady else ode)(name, setting)
        seconds = time.time() - began
        error = np.max(np.linalg.norm(found - truth, axis=1) / np.linalg.norm(truth, axis=1))
        if error <= 1e-5:
            print(f"{name} at {setting}: error {error:.1e}, seconds {seconds:.3f}")
            return


if __name__ == "__main__":
    main(sys.argv[1])
