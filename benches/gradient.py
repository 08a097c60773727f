"""Time pdec's loss and gradient against JAX and DeepXDE, in one run on one machine.

Run it with a Python that has jax, torch and deepxde, after `cargo build --release`.
The status is 1 if a figure misses its target.
"""

import argparse
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
POINTS = 2048
CHANNELS = 3  # u, u_x and u_t - c*u_xx
PEERS = ("jax", "jax-jets", "deepxde")

# Prints the best GFLOP/s of an f32 product; which library reaches it depends on the processor.
# It has its own process, like the peers, so that no idle thread pool spins while something else is timed.
PEAK = """
import timeit, jax.numpy, numpy
def rate(library, n):
    a = library.ones((n, n), "float32")
    times = timeit.repeat(lambda: jax.block_until_ready(a @ a), number=1, repeat=15)
    return 2e-9 * n**3 / min(times)
print(max(rate(library, n) for library in (jax.numpy, numpy) for n in (1024, 2048)))
"""


@dataclass(frozen=True)
class Shape:
    """An MLP, and how many times faster than the fastest peer pdec is to be."""

    depth: int
    width: int
    avx512_target: float
    avx2_target: float

    def product_flops(self) -> int:
        """One product forward and two in reverse, for each hidden matrix."""
        return 3 * 2 * (self.depth - 1) * self.width**2 * CHANNELS * POINTS


SHAPES = (
    Shape(5, 20, 4.0, 3.0),
    Shape(4, 64, 2.5, 1.6),
    Shape(4, 256, 2.5, 1.7),
    Shape(4, 1024, 1.1, 1.3),
)


@dataclass(frozen=True)
class Timing:
    gradient_ms: float
    step_ms: float
    megabytes: float
    algebra_ms: float


@dataclass(frozen=True)
class Bench:
    pdec: Path
    spec: Path
    repeats: int

    def once(self, flags: str) -> Timing:
        command = [str(self.pdec), "bench", str(self.spec), "--json", "--quiet", *flags.split()]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout is not None
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            sys.exit(f"failed: {' '.join(command)}")
        result = json.loads(output)
        unit = 1 if sys.platform == "darwin" else 1024
        megabytes = usage.ru_maxrss * unit / 1e6
        return Timing(result["gradient_ms"], result["step_ms"], megabytes, result.get("algebra_ms", 0.0))

    def time(self, flags: str) -> Timing:
        runs = [self.once(f"--precision f32 {flags}") for _ in range(self.repeats)]
        return Timing(
            min(run.gradient_ms for run in runs),
            min(run.step_ms for run in runs),
            max(run.megabytes for run in runs),
            min(run.algebra_ms for run in runs),
        )

    def mlp(self, depth: int, width: int, points: int) -> Timing:
        shape = f"--depth {depth} --width {width} --points {points}"
        return self.time(f"--network mlp --optimizer adam {shape}")

    def peer_ms(self, peer: str, shape: Shape) -> float:
        script = HERE / "peers" / "gradient_step.py"
        arguments = (str(script), peer, str(shape.width), str(shape.depth), str(POINTS))
        return min(python(*arguments) for _ in range(self.repeats))


def python(*arguments: str) -> float:
    """The number that a Python program prints last."""
    command = [sys.executable, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{result.stderr}\nthis needs numpy, jax, torch and deepxde")
    return float(result.stdout.split()[-1])


def uses_avx512() -> bool:
    if forced := os.environ.get("PDEC_SIMD"):
        return forced == "avx512"
    cpuinfo = Path("/proc/cpuinfo")
    return cpuinfo.exists() and "avx512f" in cpuinfo.read_text().split()


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def mark(met: bool) -> str:
    return "" if met else " MISSED"


def against_peers(bench: Bench) -> bool:
    avx512, peak = uses_avx512(), python("-c", PEAK)
    print(f"Targets for {'AVX-512' if avx512 else 'AVX2'}; times in ms.")
    print(f"Peak, the best f32 matrix product of JAX and NumPy: {peak:.0f} GFLOP/s.")
    header("depth × width", *PEERS, "pdec", "ratio", "target", "share of peak")
    all_met = True
    for shape in SHAPES:
        peers = [bench.peer_ms(peer, shape) for peer in PEERS]
        ours = bench.mlp(shape.depth, shape.width, POINTS).gradient_ms
        ratio = min(peers) / ours
        target = shape.avx512_target if avx512 else shape.avx2_target
        all_met &= ratio >= target
        row(
            f"{shape.depth} × {shape.width}",
            *(f"{ms:.2f}" for ms in (*peers, ours)),
            f"{ratio:.1f}",
            f"{target}{mark(ratio >= target)}",
            f"{shape.product_flops() / (1e6 * ours) / peak:.0%}",
        )
    return all_met


def costs(bench: Bench) -> bool:
    muon = bench.time(f"--network pirate --width 256 --optimizer scaled-muon --points {POINTS}")
    counts = (10_000, 100_000, 1_000_000)
    batches = [bench.mlp(4, 64, count) for count in counts]

    header("figure", "measured", "at most")

    def report(name: str, detail: str, value: float, limit: float) -> bool:
        row(name, f"{detail}{value:.2f}", f"{limit}{mark(value <= limit)}")
        return value <= limit

    def quotient(name: str, above: float, below: float, limit: float) -> bool:
        return report(name, f"{above:.1f} / {below:.1f} ms = ", above / below, limit)

    name = "Scaled Muon step over its gradient, `pirate` of width 256"
    met = quotient(name, muon.step_ms, muon.gradient_ms, 1.5)
    lm = bench.once("--network mlp --depth 5 --width 20 --points 13000 --optimizer lm")
    name = "`lm` step over its bare product and Cholesky, 1,761 weights, 13,000 residuals"
    met &= quotient(name, lm.step_ms, lm.algebra_ms, 1.3)
    for i in range(1, len(counts)):
        name = f"{counts[i]:,} points over {counts[i - 1]:,}, 4 × 64"
        met &= quotient(name, batches[i].gradient_ms, batches[i - 1].gradient_ms, 11)
    name = f"MB of memory for {counts[-1]:,} points, 4 × 64"
    return report(name, "", batches[-1].megabytes, 300) and met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pdec", type=Path, default=HERE / "../target/release/pdec")
    parser.add_argument(
        "--repeats", type=int, default=1, help="keep the fastest of so many runs, of pdec and of each peer"
    )
    parser.add_argument("--no-peers", action="store_true", help="leave out the comparison with peers")
    arguments = parser.parse_args()
    if not arguments.pdec.is_file():
        parser.error(f"no {arguments.pdec}: run `cargo build --release`")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    bench = Bench(arguments.pdec.resolve(), HERE / "speed.pde", arguments.repeats)
    fast = arguments.no_peers or against_peers(bench)
    return 0 if costs(bench) and fast else 1


if __name__ == "__main__":
    sys.exit(main())
