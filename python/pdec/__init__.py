"""Solves a PDE as a paper states it, with an error bar.

run = pdec.solve("burgers", tolerance=1e-6)
run.verdict, run("u_x", t=0.5, x=numpy.linspace(-1, 1, 101))
"""

from ._errors import Diagnostic, Error, SpecWarning, VerdictWarning
from ._model import Model
from ._native import VERSION as __version__
from ._notebook import load_ipython_extension, running_shell
from ._run import Run, load
from ._solve import check, solve

__all__ = [
    "Diagnostic",
    "Error",
    "Model",
    "Run",
    "SpecWarning",
    "VerdictWarning",
    "__version__",
    "check",
    "load",
    "load_ipython_extension",
    "solve",
]

if _shell := running_shell():
    load_ipython_extension(_shell)
