"""Measure the error that `pdec run` reaches with no settings and no weights, beside DeepXDE's in the same time.

Run it with a Python that has torch and deepxde, after `cargo build --release`. It prints a Markdown table.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
SPECS = HERE.parent / "specs"
PEER_PROBLEMS = ("burgers", "allen_cahn", "wave")


def output(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, capture_output=True, text=True).stdout


def train(pdec: Path, problem: str, seconds: float, seed: int) -> tuple[float, float]:
    """The relative L2 error, and the seconds that it took."""
    with tempfile.TemporaryDirectory() as folder:
        spec, stated = Path(folder, "a.pde"), (SPECS / f"{problem}.pde").read_text()
        spec.write_text(re.sub(r"\{ weight = [^}]*\}", "", stated).replace('from "', f'from "{SPECS}/'))
        flags = "--time", seconds, "--seed", seed, "--out", Path(folder, "run"), "--json"
        summary = json.loads(output(pdec, "run", spec, *flags))
    return summary["errors"]["u"]["rel_l2"], summary["seconds"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=[*PEER_PROBLEMS, "poisson1d"], help="built-in specs")
    parser.add_argument("--time", type=float, default=60, help="seconds for each run")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--pdec", type=Path, default=HERE.parent / "target/release/pdec")
    args = parser.parse_args()

    print("| problem | `pdec`, median | each seed | longest run | DeepXDE | ratio |")
    print("| --- | --- | --- | --- | --- | --- |")
    for problem in args.problems:
        errors, seconds = zip(*(train(args.pdec, problem, args.time, seed) for seed in range(args.seeds)), strict=True)
        median, beside = statistics.median(errors), " | "
        if problem in PEER_PROBLEMS:
            peer = float(output(sys.executable, HERE / "peers/time_to_accuracy.py", problem, args.time).split()[-1])
            beside = f"{peer:.1e} | {peer / median:,.0f}"
        each = ", ".join(f"{error:.1e}" for error in errors)
        print(f"| {problem} | {median:.1e} | {each} | {max(seconds):.1f} s | {beside} |", flush=True)


if __name__ == "__main__":
    main()
