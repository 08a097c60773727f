"""Train specs with no settings and print each one's worst error as a Markdown table."""

import argparse
import json
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def row(pdec: Path, spec: Path, seconds: float, threads: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        command = [pdec, "run", spec, "--time", seconds, "--threads", threads, "--out", folder, "--json"]
        result = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    if result.returncode not in (0, 3):
        return f"| `{spec.stem}` | | | failed: {' '.join(result.stderr.split())[-200:]} | |"
    summary = json.loads(result.stdout)
    errors = ", ".join(f"{name} {error['rel_l2_centred']:.1e}" for name, error in summary["errors"].items())
    numbers = ", ".join(
        f"{name} = {value:.7g}"
        for name, value in (summary["unknowns"] | summary["outputs"]).items()
        if isinstance(value, float)
    )
    return f"| `{spec.stem}` | {summary['seconds']:.0f} | {summary['verdict']} | {errors} | {numbers} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specs", nargs="+", type=Path)
    parser.add_argument("--time", type=float, default=60, help="seconds for each run")
    parser.add_argument("--threads", type=int, default=2, help="for each run")
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time")
    parser.add_argument("--pdec", type=Path, default=ROOT / "target/release/pdec")
    args = parser.parse_args()
    print("| spec | seconds | verdict | `rel_l2_centred` | unknowns and outputs |\n| --- | --- | --- | --- | --- |")
    with ThreadPoolExecutor(args.jobs) as pool:
        for line in pool.map(lambda spec: row(args.pdec, spec, args.time, args.threads), args.specs):
            print(line, flush=True)


if __name__ == "__main__":
    main()
