"""Measures the time and peak memory of `pdec eval` in each format, and prints a Markdown table."""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SPEC = """time t in [0, 1]
space x, y in [0, 1]
field u
equation u_t = laplacian(u)
initial u = sin(pi*x)*sin(pi*y)
boundary u = 0
"""
TIMES = 10


def measure(command: list[str], folder: str) -> str:
    """Seconds and megabytes of one run, whose standard output is dropped."""
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        raise SystemExit(f"failed: {' '.join(command)}")
    # Linux counts in KiB.
    return f"{seconds:.1f} s, {usage.ru_maxrss * 1024 / 1e6:.0f} MB"


def cases(points: int) -> dict[str, str]:
    grid = f"--grid {round((points / TIMES) ** 0.5)} --times {TIMES}"
    return {
        "CSV on standard output": grid,
        "`--json`": f"{grid} --json",
        **{f"`.{extension}`": f"{grid} --output out.{extension}" for extension in ["csv", "npz", "vtu", "pvd"]},
        "`--at` that `.csv`, to `.npz`": "--at out.csv --output out.npz",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pdec", type=Path, default=ROOT / "target/release/pdec")
    parser.add_argument("--points", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--network", default="--network mlp --width 32 --depth 3", help="flags of `pdec run`")
    args = parser.parse_args()
    pdec = str(args.pdec.resolve())
    rows: dict[str, list[str]] = {}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "heat.pde").write_text(SPEC)
        train = f"run heat.pde {args.network} --optimizer adam --steps 1 --out run --quiet"
        subprocess.run([pdec, *train.split()], cwd=folder, stdout=subprocess.DEVNULL, check=True)
        for points in args.points:
            for name, flags in cases(points).items():
                rows.setdefault(name, []).append(measure([pdec, "eval", "run", *flags.split()], folder))
    print("| output |", " | ".join(f"{points:,} points" for points in args.points), "|")
    print("| --- " * (1 + len(args.points)) + "|")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
