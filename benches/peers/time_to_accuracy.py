"""DeepXDE's relative L2 error after a time budget: tanh 4 x 32, f64, Adam for a third of the time, then L-BFGS.

usage: time_to_accuracy.py burgers|allen_cahn|wave [SECONDS]
"""

import os
import sys
import time
from pathlib import Path
from typing import Any

os.environ["DDE_BACKEND"] = "pytorch"
import deepxde as dde
import numpy as np
import torch

name, budget, pi = sys.argv[1], float(sys.argv[2]) if len(sys.argv) > 2 else 60, np.pi
dde.config.set_default_float("float64")
dde.config.set_random_seed(0)
box = dde.geometry.GeometryXTime(dde.geometry.Interval(0 if name == "wave" else -1, 1), dde.geometry.TimeDomain(0, 1))


def d1(u: Any, z: Any, j: int) -> Any:
    return dde.grad.jacobian(u, z, j=j)


def d2(u: Any, z: Any, j: int) -> Any:
    return dde.grad.hessian(u, z, i=j, j=j)


def wave(x: Any, t: Any) -> Any:
    return np.sin(pi * x) * np.cos(2 * pi * t) + np.sin(5 * pi * x) * np.cos(10 * pi * t) / 2


def initial(f: Any) -> Any:
    return dde.icbc.IC(box, lambda z: f(z[:, :1]), lambda _, on: on)


walls = dde.icbc.DirichletBC(box, lambda z: 0, lambda _, on: on)
at_rest = dde.icbc.OperatorBC(box, lambda z, u, _: d1(u, z, 1), lambda z, _: np.isclose(z[1], 0))
equation, conditions = {
    "burgers": (
        lambda z, u: d1(u, z, 1) + u * d1(u, z, 0) - 0.01 / pi * d2(u, z, 0),
        [initial(lambda x: -np.sin(pi * x)), walls],
    ),
    "allen_cahn": (
        lambda z, u: d1(u, z, 1) - 1e-4 * d2(u, z, 0) - 5 * (u - u**3),
        [initial(lambda x: x**2 * np.cos(pi * x))],
    ),
    "wave": (lambda z, u: d2(u, z, 1) - 4 * d2(u, z, 0), [initial(lambda x: wave(x, 0)), walls, at_rest]),
}[name]
net = dde.nn.FNN([3 if name == "allen_cahn" else 2] + [32] * 4 + [1], "tanh", "Glorot normal")
if name == "allen_cahn":
    net.apply_feature_transform(lambda z: torch.stack([torch.cos(pi * z[:, 0]), torch.sin(pi * z[:, 0]), z[:, 1]], 1))
model = dde.Model(dde.data.TimePDE(box, equation, conditions, num_domain=2500, num_boundary=150, num_initial=300), net)
weights = [1] + [{"burgers": 1, "allen_cahn": 100, "wave": 1000}[name]] * len(conditions)

start = time.time()
model.compile("adam", lr=1e-3, loss_weights=weights, verbose=0)
model.train(iterations=10**9, callbacks=[dde.callbacks.Timer(budget / 3 / 60)], verbose=0)
dde.optimizers.set_LBFGS_options(maxiter=10**6, gtol=0)
dde.optimizers.LBFGS_options.update(iter_per_step=50, fun_per_step=62)
model.compile("L-BFGS", loss_weights=weights, verbose=0)
model.train(callbacks=[dde.callbacks.Timer((budget - time.time() + start) / 60)], verbose=0)
seconds = time.time() - start

references = Path(__file__).resolve().parents[2] / "specs/references"
ref = (
    {"t": np.linspace(0, 1, 101), "x": np.linspace(0, 1, 128)}
    if name == "wave"
    else np.load(references / f"{name}.npz")
)
t, x = np.meshgrid(ref["t"], ref["x"], indexing="ij")
truth = wave(x, t) if name == "wave" else ref["u"]
error = model.predict(np.stack([x.ravel(), t.ravel()], 1)).reshape(t.shape) - truth
print(f"{name}: {seconds:.0f} s, rel_l2 {np.linalg.norm(error) / np.linalg.norm(truth):.1e}")
