"""What goes wrong, and where."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Diagnostic:
    """A mistake or a doubt. It prints as the command would, with its place in the spec."""

    severity: str
    code: str
    message: str
    help: str | None
    line: int | None
    column: int | None
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


def diagnostics(faults: Iterable[Any], severity: str) -> list[Diagnostic]:
    found = []
    for code, message, help, place, text in faults:
        line, column = place or (None, None)
        found.append(Diagnostic("note" if code == "note" else severity, code, message, help, line, column, text))
    return found


class Error(Exception):
    """A spec, a setting, a file or an expression was refused. `code` names the first of its `diagnostics`."""

    def __init__(self, faults: list[Any]) -> None:
        super().__init__(faults)
        self.diagnostics = diagnostics(faults, "error")
        self.code = self.diagnostics[0].code

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class SpecWarning(UserWarning):
    """A likely mistake in a spec, or trouble that a run got past."""


class VerdictWarning(UserWarning):
    """A run has the verdict `failed` or `undetermined`, so its values cannot be trusted."""


def warn(found: Iterable[Diagnostic]) -> None:
    """On behalf of the caller's caller."""
    for diagnostic in found:
        if diagnostic.severity == "warning":
            warnings.warn(str(diagnostic), SpecWarning, stacklevel=3)
