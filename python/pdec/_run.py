"""A run that has ended."""

import csv
import html
import json
import math
import warnings
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import Diagnostic, VerdictWarning, diagnostics
from ._model import Model


class Run(Model):
    """A solution with its results. Call it for values. `summary` has every key of `pdec run --json`."""

    def __init__(self, native: _native.Run, found: list[Diagnostic] | None = None) -> None:
        super().__init__(native.model(None))
        self._run = native
        summary = json.loads(native.json())
        self.summary: dict[str, Any] = summary
        self.status: str = summary.get("status", "finished")
        self.verdict: str = summary["verdict"]
        self.converged: bool = summary["converged"]
        self.advice: str | None = summary.get("advice")
        self.estimated_errors = _numbers(summary.get("estimated_errors"))
        self.unknowns = _numbers(summary.get("unknowns"))
        self.outputs = _numbers(summary.get("outputs"))
        self.output_errors = _numbers(summary.get("output_errors"))
        self.standard_errors = _numbers(summary.get("standard_errors"))
        self.noise = _numbers(summary.get("noise"))
        self.correlations = {name: _numbers(row) for name, row in summary.get("correlations", {}).items()}
        self.reduced_chi_squared: float | None = summary.get("reduced_chi_squared")
        self.errors = {name: _numbers(row) for name, row in summary.get("errors", {}).items()}
        self.eigenvalues: dict[str, list[float]] = summary.get("eigenvalues", {})
        self.active_constraints: list[str] = summary.get("active_constraints", [])
        self.steps: int = summary.get("steps", 0)
        self.seconds: float = summary.get("seconds", 0.0)
        self.warnings = diagnostics(native.warnings(), "warning") if found is None else found

    @cached_property
    def history(self) -> dict[str, NDArray[np.float64]]:
        """The columns of `history.csv`, which `pandas.DataFrame` takes as they are."""
        rows = csv.reader((self._run.history() or "").splitlines())
        return {name: np.array([cell or "nan" for cell in cells], float) for name, *cells in zip(*rows, strict=False)}

    @property
    def report(self) -> str | None:
        """The text of `report.html`. A model file alone has none."""
        return self._run.report()

    def mode(self, number: int) -> Model:
        """One mode of an eigenvalue problem, counted from 1."""
        return Model(self._run.model(number))

    def save(self, folder: str | PathLike[str], *, force: bool = False) -> None:
        """Writes a run folder, which must be empty or new unless `force` is given."""
        self._run.save(folder, force)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self._run.to_bytes(), self.warnings)

    def __repr__(self) -> str:
        errors = [f"{name} ± {error:.0e}" for name, error in self.estimated_errors.items()]
        values = [f"{name} = {value:.6g}" for name, value in (self.unknowns | self.outputs).items()]
        return f"<pdec.Run {', '.join([self.verdict, *errors[:4], *values[:8]])}>"

    def _repr_html_(self) -> str | None:
        page = self.report
        style = "width: 100%; height: 720px; border: 0; resize: vertical"
        frame = f'sandbox="allow-scripts allow-downloads" title="pdec report" style="{style}"'
        return page and f'<div><iframe {frame} srcdoc="{html.escape(page)}"></iframe></div>'


def _numbers(entries: dict[str, float | None] | None) -> dict[str, float]:
    return {name: math.nan if value is None else value for name, value in (entries or {}).items()}


def _restored(content: bytes, found: list[Diagnostic]) -> Run:
    return Run(_native.Run.from_bytes(content), found)


def judged(run: Run) -> Run:
    """Warns the caller's caller of a run that cannot be trusted."""
    if run.verdict in ("failed", "undetermined"):
        warnings.warn(": ".join(filter(None, [run.verdict, run.advice])), VerdictWarning, stacklevel=3)
    return run


def load(path: str | PathLike[str]) -> Run:
    """Reads a run folder or a model file."""
    return judged(Run(_native.Run.load(path)))
