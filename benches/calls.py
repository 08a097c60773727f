"""Times the Python package: a call on one point, a million points beside `pdec eval`, and the answer to Ctrl-C.

pip install . && python benches/calls.py
"""

import signal
import subprocess
import sys
import tempfile
import threading
import time
import timeit
import warnings
from functools import partial

import numpy as np

import pdec

SIDE = 1000


def main() -> None:
    warnings.simplefilter("ignore")
    for name, run in [
        ("patches", pdec.solve("burgers", tolerance=1e-6)),
        ("network", pdec.solve("burgers", optimizer="lm", time=2)),
    ]:
        one = min(timeit.repeat(partial(run, "u", t=0.5, x=0.3), number=1000, repeat=5)) * 1e3
        t, x = np.linspace(0, 1, SIDE)[:, None], np.linspace(-1, 1, SIDE)
        many = min(timeit.repeat(partial(run, "u", t=t, x=x), number=1, repeat=3))
        with tempfile.TemporaryDirectory() as folder:
            run.save(folder)
            command = [sys.executable, "-m", "pdec", "eval", folder, "--grid", str(SIDE), "--output", f"{folder}/u.npz"]
            timed = partial(subprocess.run, command, check=True, capture_output=True)
            peer = min(timeit.repeat(timed, number=1, repeat=3))
        print(f"{name}: one point {one:.1f} µs; a million {many:.3f} s, {many / peer:.2f} of `eval`'s time")

    for spec, optimizer in ("allen_cahn", None), ("kolmogorov", None), ("burgers", "lm"), ("burgers", "scaled-muon"):
        threading.Timer(3, signal.raise_signal, [signal.SIGINT]).start()
        start = time.perf_counter()
        pdec.solve(spec, optimizer=optimizer)
        print(f"Ctrl-C in {spec} under {optimizer or 'auto'}: {time.perf_counter() - start - 3:.2f} s")


if __name__ == "__main__":
    main()
