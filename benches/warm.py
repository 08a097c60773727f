"""A sweep of ten Rayleigh numbers, each run from the one before, beside ten cold runs.

Run it after `cargo build --release`. It prints a Markdown table.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
RAYLEIGH = [1e5 * 10 ** (step / 9) for step in range(10)]


def run(pdec: Path, rayleigh: float, out: Path, *flags: object) -> dict[str, Any]:
    spec = HERE / "suite/convection.pde"
    command = [pdec, "run", spec, "--set", f"Ra={rayleigh}", "--tolerance", 1e-3, "--out", out, "--json", *flags]
    summary: dict[str, Any] = json.loads(
        subprocess.run(list(map(str, command)), capture_output=True, check=False).stdout
    )
    return summary


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pdec", type=Path, default=HERE.parent / "target/release/pdec")
    pdec, totals = parser.parse_args().pdec, [0.0, 0.0]
    print("| Ra | cold, seconds | its Nu | warm, seconds | its Nu |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        before: list[str] = []
        for step, rayleigh in enumerate(RAYLEIGH):
            cold = run(pdec, rayleigh, Path(folder, f"cold{step}"))
            warm = run(pdec, rayleigh, Path(folder, f"warm{step}"), *before) if before else cold
            before = ["--from", warm["out"]]
            totals = [total + it["seconds"] for total, it in zip(totals, (cold, warm))]
            cells = [f"{it['seconds']:.1f} | {it['outputs']['Nu']:.4f} ({it['verdict']})" for it in (cold, warm)]
            print(f"| {rayleigh:.1e} | {' | '.join(cells)} |", flush=True)
    print(f"\nThe warm sweep takes {totals[1] / totals[0]:.2f} of the time.")


if __name__ == "__main__":
    main()
