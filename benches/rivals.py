"""Seconds to a relative error of 1e-5, beside finite elements and SciPy's integrators in the same run.

Run it with a Python that has scipy and scikit-fem, after `cargo build --release`. It prints Markdown tables.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
GOAL = 1e-5
LONG_WAVE = """time t in [0, {}]
space x in [0, 1] periodic
field u
equation u_t + u_x = 0
initial u = exp(-20*sin(pi*x)^2)
"""
HELMHOLTZ = """space x, y in [0, 1]
field u
equation laplacian(u) + {0}^2*u = 0
boundary u = sin({0}*(0.6*x + 0.8*y))
"""


def run(pdec: Path, spec: Path, *flags: object) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        command = [pdec, "run", spec, "--out", folder, "--json", *flags]
        summary: dict[str, Any] = json.loads(
            subprocess.run(list(map(str, command)), capture_output=True, check=False).stdout
        )
    return summary


def run_text(pdec: Path, text: str, *flags: object) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        (spec := Path(folder) / "a.pde").write_text(text)
        return run(pdec, spec, *flags)


def to_goal(pdec: Path, spec: Path) -> tuple[float, float]:
    """As for the peer, only the first setting that reaches the goal counts."""
    for tolerance in (1e-2, 1e-3, 1e-4, 1e-5, 1e-6):
        summary = run(pdec, spec, "--tolerance", tolerance)
        if (error := max(it["rel_l2"] for it in summary["errors"].values())) <= GOAL:
            break
    return summary["seconds"], error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=["helmholtz", "lorenz", "robertson"])
    parser.add_argument("--pdec", type=Path, default=HERE.parent / "target/release/pdec")
    args = parser.parse_args()
    print("| problem | `pdec`, seconds | its error | peer, seconds | ratio |\n| --- | --- | --- | --- | --- |")
    for name in args.problems:
        seconds, error = to_goal(args.pdec, HERE / f"suite/{name}.pde")
        said = subprocess.run(
            [sys.executable, HERE / "peers/classical.py", name], capture_output=True, text=True, check=True
        )
        peer = float(re.findall(r"seconds (\S+)", said.stdout)[0])
        print(f"| `{name}` | {seconds:.3f} | {error:.0e} | {peer:.3f} | {seconds / peer:.2f} |", flush=True)

    print("\n| size | weights | seconds |\n| --- | --- | --- |")
    for wavenumber in (225, 720):
        summary = run_text(args.pdec, HELMHOLTZ.format(wavenumber), "--steps", 1, "--time", 300)
        print(f"| one solve, k = {wavenumber} | {summary['parameters']} | {summary['seconds']:.2f} |", flush=True)
    for turns in (2, 20):
        summary = run_text(args.pdec, LONG_WAVE.format(turns), "--tolerance", 1e-3)
        print(f"| a pulse, {turns} turns | {summary['parameters']} | {summary['seconds']:.2f} |", flush=True)


if __name__ == "__main__":
    main()
