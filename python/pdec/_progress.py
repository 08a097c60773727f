"""A line that tells how far a run is."""

import sys
from typing import Any

from ._notebook import running_shell

_WIDTH = 20


class Progress:
    """Shows itself in a notebook or a terminal, and leaves nothing behind."""

    def __init__(self, quiet: bool) -> None:
        self._in_notebook = not quiet and hasattr(running_shell(), "kernel")
        self._in_terminal = not quiet and sys.stderr is not None and sys.stderr.isatty()
        self._display: Any = None
        self._length = 0

    def __call__(self, step: int, seconds: float, fraction: float, loss: float, error: float | None) -> None:
        bar = ("#" * round(_WIDTH * fraction)).ljust(_WIDTH, "-")
        line = f"[{bar}] {seconds:.1f} s, step {step}, loss {loss:.2e}"
        self._show(line if error is None else f"{line}, error {error:.2e}")

    def close(self) -> None:
        if self._length:
            self._show("")

    def _show(self, line: str) -> None:
        if self._in_notebook:
            if self._display is None:
                self._display = sys.modules["IPython.display"].DisplayHandle()
                self._display.display({"text/plain": line}, raw=True)
            else:
                self._display.update({"text/plain": line}, raw=True)
        elif self._in_terminal:
            print(line.ljust(self._length), end="\r", file=sys.stderr, flush=True)
        self._length = len(line)
