"""Time a short run with some observations, polygon vertices and STL triangles, and with ten times as many."""

import argparse
import math
import os
import random
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
POISSON = "field u\nequation laplacian(u) = -1\nboundary u = 0\n"


def observations(folder: Path, count: int) -> str:
    draw = random.Random(0).random
    places = ((draw(), draw()) for _ in range(count))
    (folder / "u.csv").write_text("x,y,u\n" + "".join(f"{x},{y},{x * y * (1 - x) * (1 - y)}\n" for x, y in places))
    return f'space x, y in [0, 1]\n{POISSON}observe u from "u.csv"\n'


def vertices(_folder: Path, count: int) -> str:
    angles = (2 * math.pi * k / count for k in range(count))
    corners = ", ".join(f"[{math.cos(angle)}, {0.8 * math.sin(angle)}]" for angle in angles)
    return f"space x, y in [-1.1, 1.1]\ndomain polygon([{corners}])\n{POISSON}"


def triangles(folder: Path, count: int) -> str:
    """A torus."""
    side = round(math.sqrt(count / 2))

    def node(i: int, j: int) -> tuple[float, float, float]:
        around, across = 2 * math.pi * (i % side) / side, 2 * math.pi * (j % side) / side
        radius = 0.7 + 0.3 * math.cos(across)
        return radius * math.cos(around), radius * math.sin(around), 0.3 * math.sin(across)

    with (folder / "part.stl").open("wb") as file:
        file.write(struct.pack("<80xI", 2 * side * side))
        for i in range(side):
            for j in range(side):
                file.write(struct.pack("<12x9f2x", *node(i, j), *node(i + 1, j), *node(i + 1, j + 1)))
                file.write(struct.pack("<12x9f2x", *node(i, j), *node(i + 1, j + 1), *node(i, j + 1)))
    return f'space x, y, z in [-1.1, 1.1]\ndomain stl("part.stl")\n{POISSON}'


def cost(pdec: Path, write: Callable[[Path, int], str], count: int) -> tuple[float, float]:
    """Seconds and megabytes of a whole run of two steps."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "spec.pde").write_text(write(folder, count))
        command = [str(pdec), "run", "spec.pde", "--steps", "2", "--quiet"]
        start = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            sys.exit(f"the run with {count} {write.__name__} failed")
        return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--pdec", type=Path, default=ROOT / "target/release/pdec")
    args = parser.parse_args()
    print(f"| input | {args.count:,} | {10 * args.count:,} | time ratio | memory ratio |")
    print("| --- | --- | --- | --- | --- |")
    for write in (observations, vertices, triangles):
        few, many = (cost(args.pdec.resolve(), write, count) for count in (args.count, 10 * args.count))
        cells = " | ".join(f"{seconds:.2f} s, {megabytes:.0f} MB" for seconds, megabytes in (few, many))
        print(f"| {write.__name__} | {cells} | {many[0] / few[0]:.1f} | {many[1] / few[1]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
