"""The cell magic `%%pde`."""

import argparse
import shlex
import sys
from typing import Any


def running_shell() -> Any:
    """IPython's shell, if this runs in one."""
    return "IPython" in sys.modules and sys.modules["IPython"].get_ipython()


def load_ipython_extension(shell: Any) -> None:
    """Adds `%%pde`. Importing pdec in a notebook calls this."""
    from ._solve import Keywords, solve

    parser = argparse.ArgumentParser("%%pde", description="Solves the cell.", add_help=False, allow_abbrev=False)
    parser.add_argument("name", nargs="?", help="the variable that gets the run")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--data", action="append", default=[], metavar="FILE=VARIABLE")
    parser.add_argument("--from", dest="start", metavar="VARIABLE|RUN")
    parser.add_argument("--force", action="store_true")
    parser.add_argument("--quiet", action="store_true")
    for key in ["out", *Keywords.__annotations__]:
        if key not in ("set", "data", "start"):
            parser.add_argument(f"--{key.replace('_', '-')}")

    def pde(line: str, cell: str) -> Any:
        keywords = vars(parser.parse_args(shlex.split(line)))
        name, start = keywords.pop("name"), keywords["start"]
        keywords["set"] = dict(pair.partition("=")[::2] for pair in keywords["set"])
        keywords["data"] = {file: shell.ev(value) for file, _, value in (it.partition("=") for it in keywords["data"])}
        keywords["start"] = shell.user_ns.get(start, start)
        # The empty line stands for the magic's own, so that errors have the cell's line numbers.
        run = solve("\n" + cell, **keywords)
        if name:
            shell.user_ns[name] = run
        return run

    pde.__doc__ = parser.format_help()
    shell.register_magic_function(pde, "cell")
