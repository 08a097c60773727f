"""Train one spec with every optimizer for the same time, and plot error against time.

Run it with a Python that has matplotlib, after `cargo build --release`. The spec needs
an `exact` or `reference` line. A Markdown table goes to standard output, and the
status is 1 if a run failed.
"""

import argparse
import csv
import math
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

ROOT = Path(__file__).resolve().parent.parent
OPTIMIZERS = ("adam", "muon", "scaled-muon", "soap", "kfac", "lbfgs", "ssbroyden", "lm")
LEVELS = ("1e-2", "1e-4", "1e-6")


class RunError(Exception):
    """A run left nothing to plot."""


@dataclass(frozen=True)
class History:
    """The rows of one history.csv that have an error. The last is the kept model's."""

    steps: int
    seconds: list[float]
    errors: list[float]

    def time_to(self, level: float) -> str:
        """When the error first fell to this level, as a table cell."""
        for seconds, error in zip(self.seconds, self.errors, strict=True):
            if error <= level:
                return f"{seconds:.2f}"
        return "never"


def read_history(path: Path) -> History:
    with path.open(newline="", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row.get("error")]
    rows = [row for row in rows if math.isfinite(float(row["error"]))]
    if not rows:
        raise RunError("no error was recorded; has the spec `exact` or `reference`?")
    return History(
        steps=int(rows[-1]["step"]),
        seconds=[float(row["seconds"]) for row in rows],
        errors=[float(row["error"]) for row in rows],
    )


def train(pdec: Path, spec: str, optimizer: str, seconds: float, seed: int) -> History:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "run"
        command = [str(pdec), "run", spec, "--optimizer", optimizer, "--out", str(out)]
        command += ["--time", f"{seconds:g}", "--seed", str(seed)]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        if run.returncode != 0:
            raise RunError(run.stderr.strip())
        return read_history(out / "history.csv")


def plot(histories: dict[str, History], title: str, path: Path) -> None:
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, history in histories.items():
        color = f"C{OPTIMIZERS.index(name)}"
        axes.plot(history.seconds, history.errors, color=color, label=name, lw=1.2)
        axes.plot(history.seconds[-1], history.errors[-1], "o", color=color)
    end = max(history.seconds[-1] for history in histories.values())
    axes.set(xscale="log", yscale="log", xlim=(end / 500, end * 1.2), title=title)
    axes.set(xlabel="seconds", ylabel="relative L2 error")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=120)


def table(histories: dict[str, History]) -> str:
    head = ["optimizer", "relative L2 error", "steps", "seconds"]
    head += [f"seconds to {level}" for level in LEVELS]
    rows = [head, ["---"] * len(head)]
    for name, history in histories.items():
        row = [f"`{name}`", f"{history.errors[-1]:.1e}", f"{history.steps:,}"]
        row.append(f"{history.seconds[-1]:.1f}")
        rows.append(row + [history.time_to(float(level)) for level in LEVELS])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spec", help="a spec's file, or the name of a built-in one")
    parser.add_argument("--time", type=float, default=20, help="seconds for each run")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--pdec", type=Path, default=ROOT / "target/release/pdec")
    parser.add_argument("--plot", type=Path, default=ROOT / "docs/optimizers.png")
    args = parser.parse_args()
    if not args.pdec.is_file():
        parser.error(f"{args.pdec} is missing; run `cargo build --release`")

    histories: dict[str, History] = {}
    for name in OPTIMIZERS:
        print(f"training with {name}", file=sys.stderr)
        try:
            pdec = args.pdec.resolve()
            histories[name] = train(pdec, args.spec, name, args.time, args.seed)
        except RunError as error:
            print(f"{name} failed: {error}", file=sys.stderr)
    if histories:
        print(table(histories))
        plot(histories, Path(args.spec).stem, args.plot)
    return int(len(histories) < len(OPTIMIZERS))


if __name__ == "__main__":
    sys.exit(main())
