"""A solution as a function."""

import re
import struct
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._errors import diagnostics, warn

_ONE = struct.Struct("d")


class Model:
    """Gives the values of any expression in a spec's names."""

    def __init__(self, native: _native.Model) -> None:
        self._model = native

    @property
    def coordinates(self) -> dict[str, tuple[float, float]]:
        """The interval of time, of each space coordinate and of each parameter."""
        return dict(self._model.coordinates())

    def __call__(self, expression: str, /, **points: ArrayLike) -> Any:
        """The expression at the points, which broadcast as in NumPy. It is NaN outside the domain.

        One point gives a float or a complex number. The components of a vector or a matrix are the first axes.
        """
        shape: tuple[int, ...] = ()
        if all(isinstance(value, (float, int)) for value in points.values()):
            columns: dict[str, Any] = {name: float(value) for name, value in points.items()}  # type: ignore[arg-type]
        else:
            arrays = {name: np.asarray(value).astype(float, casting="same_kind") for name, value in points.items()}
            shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))
            columns = {name: np.broadcast_to(array, shape).ravel() for name, array in arrays.items()}
        names, doubles = self._model.values(expression, columns)
        if len(names) == 1 and not shape:
            return _ONE.unpack(doubles)[0]
        values = np.frombuffer(doubles).reshape(len(names), *shape)
        if len(names) > 1 and names[0].startswith("real(") and names[1].startswith("imag("):
            values = values[0::2] + 1j * values[1::2]
        return values.reshape((*_axes(names[-1], len(values)), *shape))[()]

    def to_onnx(self, path: str | PathLike[str], *, precision: str = "f64") -> None:
        """Writes the file of `pdec export --onnx`."""
        if precision not in ("f32", "f64"):
            raise ValueError(f"precision must be 'f32' or 'f64', not {precision!r}")
        warn(diagnostics(self._model.export_onnx(path, precision == "f32"), "warning"))


def _axes(last: str, count: int) -> tuple[int, ...]:
    """The shape of a value with `count` components, from the name of the last, such as `stress[2, 2]`."""
    if count == 1:
        return ()
    indices = [int(index) for index in re.findall(r"\d+", last)]
    return (count,) if indices[-1] == count else (indices[-2], indices[-1])
