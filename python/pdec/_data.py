"""Python's values as the text and the files that the command would be given."""

import csv
import io
from collections.abc import Mapping
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np


def text(value: object) -> str:
    """A constant or a setting."""
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.tolist()
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(text, value))}]"
    if isinstance(value, complex):
        return f"({value.real!r} + {value.imag!r}*im)"
    if isinstance(value, timedelta):
        return f"{value.total_seconds()}s"
    return str(value)


def content(name: str, data: Any) -> bytes:
    """A file with a DataFrame's columns or a dict's arrays."""
    if isinstance(data, (str, PathLike)):
        return Path(data).read_bytes()
    if isinstance(data, bytes):
        return data
    if hasattr(data, "to_csv"):
        # An index with a name or with dates is a column, as a time often is.
        has_index = any(data.index.names) or data.index.dtype.kind == "M"
        return str(data.to_csv(index=has_index)).encode()
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = {column: data[column] for column in data.dtype.names}
    if not isinstance(data, Mapping):
        raise TypeError(f"data[{name!r}] must be a DataFrame, a dict of arrays or a path, not {type(data).__name__}")
    arrays: dict[str, Any] = {str(column): _array(values) for column, values in data.items()}
    if all(array.dtype.kind in "biufc" for array in arrays.values()):
        packed = io.BytesIO()
        np.savez(packed, **arrays)
        return packed.getvalue()
    if len({array.shape for array in arrays.values()}) > 1 or any(array.ndim != 1 for array in arrays.values()):
        raise ValueError(f"data[{name!r}] holds text or dates, so its arrays must be columns of one length")
    lines = io.StringIO()
    csv.writer(lines).writerows([list(arrays), *zip(*arrays.values(), strict=True)])
    return lines.getvalue().encode()


def _array(values: Any) -> Any:
    """What is masked is missing."""
    return np.ma.filled(values * 1.0, np.nan) if np.ma.isMA(values) else np.asarray(values)
