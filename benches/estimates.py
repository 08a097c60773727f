"""Plot estimated against true errors, for `auto` and for a network, into docs/estimates.png.

Run it with a Python that has matplotlib, after `cargo build --release`.
"""

import argparse
import json
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib.pyplot as plt

ROOT = Path(__file__).resolve().parent.parent
LIMITS = (1e-16, 1e1)


def pairs(pdec: Path, spec: Path, optimizer: str, seconds: float) -> list[tuple[float, float | None]]:
    """Each field's true error, and its estimate if there is one."""
    with tempfile.TemporaryDirectory() as folder:
        command = [pdec, "run", spec, "--optimizer", optimizer, "--time", seconds, "--threads", 1, "--out", folder]
        printed = subprocess.run([*map(str, command), "--json"], capture_output=True, check=False).stdout
    summary = json.loads(printed or '{"errors": {}}')
    errors = {name: it["rel_l2_centred"] for name, it in summary["errors"].items()}
    return [(error, summary["estimated_errors"].get(name)) for name, error in errors.items() if error]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--time", type=float, default=1, help="seconds for each run")
    parser.add_argument("--optimizers", nargs="+", default=["auto", "lm"])
    parser.add_argument("--pdec", type=Path, default=ROOT / "target/release/pdec")
    args = parser.parse_args()
    specs = sorted([*ROOT.glob("examples/*.pde"), *ROOT.glob("tests/problems/*.pde")])
    figure, axes = plt.subplots(figsize=(5.5, 5), layout="constrained")
    for optimizer in args.optimizers:
        with ThreadPoolExecutor(2) as pool:
            runs = [pool.submit(pairs, args.pdec, spec, optimizer, args.time) for spec in specs]
        found = [pair for run in runs for pair in run.result()]
        known = [(error, estimate) for error, estimate in found if estimate]
        close = sum(0.1 <= estimate / error <= 10 for error, estimate in known)
        print(f"{optimizer}: {len(known)} of {len(found)} fields have an estimate, {close} within a factor of ten")
        axes.loglog(*zip(*known, strict=True), ".", label=optimizer)
    for factor in (0.1, 10):
        axes.loglog(LIMITS, [factor * it for it in LIMITS], color="0.6", linewidth=0.8)
    axes.set(xlabel="true error", ylabel="estimated error", xlim=LIMITS, ylim=LIMITS)
    axes.legend()
    figure.savefig(ROOT / "docs/estimates.png", dpi=110)


if __name__ == "__main__":
    main()
