"""From a spec to a run."""

import json
import sys
import textwrap
import warnings
from collections.abc import Mapping
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, TypedDict, Unpack

from . import _native
from ._data import content, text
from ._errors import Diagnostic, Error, SpecWarning, diagnostics, warn
from ._progress import Progress
from ._run import Run, judged

_Path: TypeAlias = str | PathLike[str]


class Keywords(TypedDict, total=False):
    """What `solve` and `check` take. All but `data` and `start` are flags of `pdec run`, and None leaves one out."""

    set: Mapping[str, object] | None
    data: Mapping[str, Any] | None
    start: Run | _Path | None
    config: Mapping[str, Any] | _Path | None
    tolerance: float | None
    time: float | str | timedelta | None
    steps: int | None
    optimizer: str | None
    lr: float | None
    precision: str | None
    network: str | None
    width: int | None
    depth: int | None
    points: int | None
    seed: int | None
    device: str | None
    threads: int | None
    engine: str | None
    checkpoint_every: float | str | timedelta | None


def solve(
    spec: _Path, *, out: _Path | None = None, force: bool = False, quiet: bool = False, **keywords: Unpack[Keywords]
) -> Run:
    """Solves a spec: a path, a built-in name, or text with more than one line.

    Nothing is written unless `out` names a run folder. Ctrl-C returns the run so far, with the status `interrupted`.
    """
    native = _prepared(spec, dict(keywords))
    if out is not None:
        native = native.out(out, force)
    elif force or keywords.get("checkpoint_every") is not None:
        raise TypeError("`force` and `checkpoint_every` need `out`")
    progress = Progress(quiet)
    try:
        run = Run(native.solve(progress))
    finally:
        progress.close()
    for note in run.warnings:
        if note.severity == "note" and not quiet:
            print(note.message, file=sys.stderr)
    warn(run.warnings)
    if run.status == "interrupted":
        warnings.warn(f"interrupted after {run.seconds:.1f} s: this is the run so far", SpecWarning, stacklevel=2)
    return judged(run)


def check(spec: _Path, **keywords: Unpack[Keywords]) -> list[Diagnostic]:
    """The errors of a spec, or else its warnings, without solving it."""
    try:
        return diagnostics(_prepared(spec, dict(keywords)).check(), "warning")
    except Error as error:
        return error.diagnostics


def _prepared(spec: _Path, keywords: dict[str, Any]) -> _native.Spec:
    if isinstance(spec, str) and "\n" in spec:
        native = _native.Spec.from_text(textwrap.dedent(spec))
    else:
        native = _native.Spec.load(spec)
    for key, value in keywords.items():
        if key not in Keywords.__annotations__:
            raise TypeError(f"unexpected keyword {key!r}: the keywords are {', '.join(Keywords.__annotations__)}")
        if value is None:
            continue
        if key == "set":
            for name, constant in value.items():
                native = native.set(name, text(constant))
        elif key == "data":
            for name, table in value.items():
                native = native.data(str(name), content(name, table))
        elif key == "start":
            native = native.start_from(value._run if isinstance(value, Run) else _native.Run.load(value))
        elif key == "config":
            native = native.config(
                json.dumps(value) if isinstance(value, Mapping) else Path(value).read_text("utf-8-sig")
            )
        else:
            native = native.option(key.replace("_", "-"), text(value))
    return native
