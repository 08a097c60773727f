"""How often a fit's 95% interval holds the true value, over fresh draws of the noise.

Run it after `cargo build --release`. It prints a Markdown table.
"""

import argparse
import json
import math
import random
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OBSERVE = 'observe u from "data.csv"\n'
ROD = """time t in [0, 1]
space x in [0, 1]
unknown k = 0.05
field u
equation u_t = k*u_xx
initial u = sin(pi*x)
boundary u = 0
"""
# Each has the spec, the true value of `k`, the noise, the file's header and its exact rows.
CASES: dict[str, tuple[str, float, float, str, list[tuple[float, ...]]]] = {
    "logistic growth": (
        "time t in [0, 10]\nunknown k = 0.3\nunknown top = 2\nfield u\nequation u_t = k*u*(1 - u/top)\ninitial u = 0.1\n",
        0.8,
        0.03,
        "t,u",
        [(t / 4, 1 / (1 + 9 * math.exp(-0.2 * t))) for t in range(1, 41)],
    ),
    "a cooling rod": (
        ROD,
        0.2,
        0.02,
        "t,x,u",
        [
            (t / 20, x, math.sin(math.pi * x) * math.exp(-0.01 * math.pi**2 * t))
            for t in range(1, 21)
            for x in (0.2, 0.5)
        ],
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--pdec", type=Path, default=ROOT / "target/release/pdec")
    args = parser.parse_args()
    print("| problem | intervals that hold the true value |\n| --- | --- |")
    for name, (spec, truth, noise, header, rows) in CASES.items():
        draws, held = random.Random(0), 0
        for _ in range(args.draws):
            with tempfile.TemporaryDirectory() as folder:
                lines = (",".join(map(str, [*row[:-1], draws.gauss(row[-1], noise)])) for row in rows)
                Path(folder, "data.csv").write_text("\n".join([header, *lines]))
                Path(folder, "a.pde").write_text(spec + OBSERVE)
                command = [args.pdec.resolve(), "run", "a.pde", "--tolerance", "1e-5", "--json"]
                fit = json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)
            held += abs(fit["unknowns"]["k"] - truth) <= 1.96 * fit["standard_errors"]["k"]
        print(f"| {name} | {held} of {args.draws} |", flush=True)


if __name__ == "__main__":
    main()
