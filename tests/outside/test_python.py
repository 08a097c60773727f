"""The Python package, as installed from its wheel."""

import contextlib
import json
import math
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import unittest
import warnings
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import onnxruntime
import pandas as pd

import pdec

ROOT = Path(__file__).resolve().parents[2]
HEAT = """
    const k = 1
    time t in [0, 1]
    space x in [0, 1]
    field u
    equation u_t = k*u_xx
    initial u = sin(pi*x)
    boundary u = 0
    output left = integral(u(t = 1))
"""
DECAY = """
    time t in [0, 1]
    unknown k = 1
    field y
    equation y_t = -k*y
    initial y = 1
    observe y from "y.csv" OPTIONS
"""
TIMES = np.linspace(0, 1, 21)


class Package(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        cls.heat = pdec.solve(HEAT, set={"k": np.float64(0.1)}, tolerance=1e-7)

    def setUp(self) -> None:
        self.enterContext(contextlib.chdir(self.enterContext(tempfile.TemporaryDirectory())))
        self.enterContext(warnings.catch_warnings(action="error"))

    def test_arguments_broadcast_and_values_have_their_shape(self) -> None:
        t, x = np.array([[0.0], [0.5]]), np.linspace(0, 1, 9)[::2]
        truth = np.pi * np.cos(np.pi * x) * np.exp(-0.1 * np.pi**2 * t)
        np.testing.assert_allclose(self.heat("u_x", t=t, x=x), truth, atol=1e-4)
        self.assertIsInstance(self.heat("u", t=0, x=0.5), float)
        self.assertTrue(math.isnan(self.heat("u", t=0, x=2)))
        self.assertEqual(self.heat("u", t=0, x=[]).shape, (0,))
        self.assertAlmostEqual(self.heat("left"), 2 / np.pi * np.exp(-0.1 * np.pi**2), 6)
        self.assertEqual(self.heat("x + 2*im", x=0.5), 0.5 + 2j)
        np.testing.assert_array_equal(self.heat("[x, 2*im*x]", x=x), [x, 2j * x])
        np.testing.assert_array_equal(self.heat("[[1, x], [3, 4]]", x=0.5), [[1, 0.5], [3, 4]])
        self.assertRaisesRegex(pdec.Error, "no `x`", self.heat, "u", t=0)
        self.assertRaises(TypeError, self.heat, "u", t=0, x=[1j])

    def test_a_run_is_saved_pickled_and_exported(self) -> None:
        self.heat.save("run")
        self.assertRaises(pdec.Error, self.heat.save, "run")
        value = self.heat("u", t=0.5, x=0.25)
        for run in pdec.load("run"), pdec.load("run/model.safetensors"), pickle.loads(pickle.dumps(self.heat)):
            self.assertEqual((run.verdict, run("u", t=0.5, x=0.25)), ("solved", value))
            self.assertAlmostEqual(run.outputs["left"], self.heat.outputs["left"], 9)
        np.testing.assert_array_equal(pdec.load("run").history["loss"], self.heat.history["loss"])
        command = [Path(sys.executable).with_name("pdec"), "eval", "run", "--fix=t=0.5", "--fix=x=0.25", "--json"]
        self.assertEqual(json.loads(subprocess.check_output(command))["columns"]["u"], [value])
        self.heat.to_onnx("heat.onnx")
        found = onnxruntime.InferenceSession("heat.onnx").run(["u"], {"t": np.array([0.5]), "x": np.array([0.25])})
        self.assertAlmostEqual(found[0].item(), value, 10)

    def test_data_stand_in_for_a_file_and_nothing_is_written(self) -> None:
        y = np.exp(-2 * TIMES)
        dates = pd.Timestamp("2024-03-01") + pd.to_timedelta(TIMES, unit="h")
        clock = "{ clock = { unit = hour } }"
        for options, data in [
            ("", pd.DataFrame({"t": TIMES, "y": y})),
            ("", {"t": list(TIMES), "y": np.ma.masked_greater(np.where(TIMES == 0.5, 9, y), 5)}),
            (clock, pd.Series(y, dates.rename("t"), name="y")),
            (clock, {"t": dates.to_numpy(), "y": y}),
        ]:
            run = pdec.solve(DECAY.replace("OPTIONS", options), data={"y.csv": data}, quiet=True)
            self.assertAlmostEqual(run.unknowns["k"], 2, 6)
        self.assertEqual(os.listdir(), [])
        with self.assertRaisesRegex(pdec.Error, "other.csv"):
            pdec.solve(HEAT, data={"other.csv": {"t": TIMES}})

    def test_a_start_picks_the_branch(self) -> None:
        spec = "space x in [0, 1]\nconst a = 1\nfield u\nequation u_xx + a*exp(u) = 0\nboundary u = 0\n"
        upper = pdec.solve(spec + "guess u = 16*x*(1 - x)", tolerance=1e-6)
        # Bratu's problem at a = 2 peaks at 0.32895 and at 2.89553.
        self.assertAlmostEqual(pdec.solve(spec, set={"a": 2}, start=upper)("u", x=0.5), 2.89553, 4)

    def test_modes(self) -> None:
        spec = "space x in [0, pi]\nfield u\neigenvalue w { count = 2 }\nequation -u_xx = w*u\nboundary u = 0"
        run = pdec.solve(spec)
        np.testing.assert_allclose(run.eigenvalues["w"], [1, 4], rtol=1e-7)
        self.assertAlmostEqual(run.mode(2)("u", x=np.pi / 2), 0, 5)
        self.assertRaises(pdec.Error, run.mode, 3)

    def test_mistakes_show_their_place(self) -> None:
        wrong = HEAT.replace("k*u_xx", "kk*u_xx")
        (found,) = pdec.check(wrong)
        self.assertEqual((found.severity, found.code, found.line), ("error", "unknown-name", 6))
        with self.assertRaisesRegex(pdec.Error, r"u_t = kk\*u_xx") as caught:
            pdec.solve(wrong)
        self.assertEqual(pickle.loads(pickle.dumps(caught.exception)).code, "unknown-name")
        self.assertEqual(pdec.check("burgers", time=2.5, checkpoint_every="5s", config={"seed": 3}), [])
        self.assertRaises(TypeError, pdec.solve, HEAT, tolerence=1)
        self.assertRaises(pdec.Error, pdec.solve, HEAT, optimizer="adamant")
        with warnings.catch_warnings(record=True, action="always") as seen:
            run = pdec.solve(HEAT.replace("initial u = sin(pi*x)", ""), time=1)
        self.assertEqual(run.verdict, "undetermined")
        self.assertEqual((seen[0].category, seen[-1].category), (pdec.SpecWarning, pdec.VerdictWarning))
        self.assertEqual(seen[-1].filename, __file__)

    def test_another_thread_runs_meanwhile_and_ctrl_c_gives_the_run_so_far(self) -> None:
        timer = threading.Timer(1, signal.raise_signal, [signal.SIGINT])
        timer.start()
        warnings.simplefilter("ignore", pdec.VerdictWarning)
        with self.assertWarnsRegex(pdec.SpecWarning, "interrupted"):
            run = pdec.solve(HEAT, optimizer="adam", time="1h")
        self.assertEqual(run.status, "interrupted")
        self.assertTrue(math.isfinite(run("u", t=0, x=0.5)))

    def test_the_notebook_finds_the_best_fin(self) -> None:
        notebook = nbformat.read(ROOT / "examples/fin.ipynb", as_version=4)
        truth = "abs(m - 2) < 3 * fit.standard_errors['m'], abs(best.x - np.arccosh(m / PRICE**0.5) / m) < 1e-3"
        notebook.cells.append(nbformat.v4.new_code_cell(f"print({truth})"))
        with warnings.catch_warnings(action="ignore"):
            nbclient.execute(notebook)
        self.assertEqual(notebook.cells[-1].outputs[0].text, "True True\n")
        self.assertIn("<iframe", notebook.cells[3].outputs[-1].data["text/html"])
