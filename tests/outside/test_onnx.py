"""`pdec export --onnx`, checked by `onnx.checker` and by ONNX Runtime against `pdec eval`."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

PDEC = str(Path(os.environ["PDEC"]).resolve())
ROOT = Path(__file__).resolve().parents[2]
BRIEFLY = ["--points", "16", "--threads", "1", "--quiet", "--force"]
ADAM = "train adam { lr = 0.05 }\n"
SMALL = "network mlp { width = 4, depth = 2 }\n"
HEAT = """time t in [0, 2]
space x in [-1, 3]
field u
equation u_t = u_xx
initial u = sin(pi*x)
boundary u = 0
"""

NETWORKS = [
    "mlp { width = 5, depth = 2, activation = gelu, factorize = true }",
    "mlp { width = 5, depth = 2, activation = relu, init = ntk }",
    "mlp { width = 5, depth = 1, sines = { width = 6, scale = 20 } }",
    "modified-mlp { width = 4, depth = 2, activation = swish, fourier = { features = 3, scale = 4 } }",
    "pirate { width = 4, blocks = 2, activation = sin, factorize = true }",
]

EXAMPLES = ["hard", "hot_edge", "complex", "interface", "parameter_2", "inverse_2", "ode", "vector", "shape"]

# Each is the whole of one field, for x in [0.01, 1].
FORMULAS = [
    *(f"{name}(6*x - 3)" for name in ["sin", "cos", "atan", "sinh", "cosh", "tanh", "sech", "exp", "abs", "sign"]),
    *(f"{name}(1.9*x - 0.95)" for name in ["tan", "asin", "acos"]),
    "log(x) + sqrt(x) + x^x + x^-3 + (x - 2)^5",
    "erf(16*x - 8)",
    "erfc(6*x - 2)",
    "1/gamma(7.1*x - 3.3)",
    "diff(gamma(3*x + 0.2), x, 2)",
    "atan2(sin(7*x), cos(7*x))",
    "min(x, 0.4) + max(x^2, 0.2) + mod(7*x - 3, -0.9)",
    "if(x < 0.3 or x >= 0.7 and not x > 0.9, 1, 2)",
    "besselj(0, 120*x - 30) + besselj(3, 90*x)",
    "bessely(2, 70*x + 1)",
    "besseli(1, 30*x)*besselk(1, 30*x)",
    "x*integral(exp(-x^2))",
]
DOUBLE_FORMULAS = [
    "erfc(20*x)*exp(400*x^2)",
    "1/sin(2*pi*x) + 1/cos(1.5*pi*x)",
    # ONNX Runtime takes these numbers for 1 and 0, and drops them.
    "1.00000001*x + x^2/0.99999999",
    "sqrt(1e-60*x + 1e-58)",
]


def pdec(*arguments):
    return subprocess.run([PDEC, *map(str, arguments)], capture_output=True, text=True, check=False)


def session(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


def metadata(path):
    return {entry.key: entry.value for entry in onnx.load(path).metadata_props}


class Export(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.file = self.folder / "model.onnx"

    def succeed(self, *arguments):
        done = pdec(*arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def train(self, spec, *flags, steps=2):
        if isinstance(spec, str):
            (self.folder / "spec.pde").write_text(spec)
            spec = self.folder / "spec.pde"
        self.succeed("run", spec, "--out", self.folder / "run", "--steps", steps, *BRIEFLY, *flags)
        return self.folder / "run"

    def evaluate(self, run):
        """The columns of `pdec eval` at the ends and quarters of each interval, and at random points."""
        stored = metadata(self.file)
        axes, random = json.loads(stored["coordinates"]), np.random.default_rng(1)
        if "\ndomain " in stored["spec"]:
            where = ["--grid", 9]
        else:
            shares = [np.append(random.permutation(np.arange(10) % 5) / 4, random.random(90)) for _ in axes]
            columns = {axis["name"]: (1 - s) * axis["lo"] + s * axis["hi"] for axis, s in zip(axes, shares)}
            where = ["--at", self.folder / "points.npz"]
            np.savez(where[1], **columns)
        columns = json.loads(self.succeed("eval", run, *where, "--json"))["columns"]
        return {name: np.array(column, dtype=float) for name, column in columns.items()}

    def compare(self, run, precision="f64", tolerance=1e-12):
        """Gives the greatest difference from `pdec eval`, as a share of the field's greatest value."""
        result = json.loads(self.succeed("export", run, "--onnx", self.file, "--precision", precision, "--json"))
        self.assertEqual(result["bytes"], self.file.stat().st_size)
        onnx.checker.check_model(str(self.file), full_check=True)
        model, truth, worst = session(self.file), self.evaluate(run), 0.0
        self.assertEqual([entry.name for entry in model.get_inputs()], result["inputs"])
        self.assertEqual(list(truth)[: len(result["inputs"] + result["outputs"])], result["inputs"] + result["outputs"])
        kind = {"f64": np.float64, "f32": np.float32}[precision]
        for rows in [slice(None), slice(3, 4), slice(0)]:
            inputs = {name: truth[name][rows].astype(kind) for name in result["inputs"]}
            for name, found in zip(result["outputs"], model.run(result["outputs"], inputs), strict=True):
                expected = truth[name][rows]
                self.assertEqual((found.shape, found.dtype), (expected.shape, kind))
                # `eval` gives no value outside a field's shape.
                errors = np.abs(found - expected)[~np.isnan(expected)]
                error = errors.max(initial=0) / (np.nanmax(np.abs(truth[name])) or 1)
                self.assertLess(error, tolerance, name)
                worst = max(worst, error)
        return worst

    def refusal(self, run, *flags, status=1):
        done = pdec("export", run, "--onnx", self.file, *flags)
        self.assertEqual(done.returncode, status, done.stderr)
        return " ".join(done.stderr.split())

    def test_networks(self):
        for network in NETWORKS:
            with self.subTest(network):
                run = self.train(f"{HEAT}network {network}\n{ADAM}")
                self.compare(run)
                self.compare(run, "f32", 1e-4)

    def test_examples(self):
        for name in EXAMPLES:
            with self.subTest(name):
                self.compare(self.train(ROOT / f"examples/{name}.pde", "--optimizer", "adam", "--width", 4))

    def test_patches(self):
        for spec in [
            "examples/heat",
            "examples/interface",
            "examples/complex",
            "examples/shape",
            "tests/problems/inclusion",
        ]:
            with self.subTest(spec):
                self.succeed("run", ROOT / f"{spec}.pde", "--steps", 3, "--out", self.folder / "run", "--force")
                self.compare(self.folder / "run", tolerance=1e-9)

    def test_a_singular_point_on_a_periodic_side(self):
        spec = "time t in [0, 1]\nspace x in [-1, 1] periodic\nfield u\nequation u_t = 1e-4*u_xx\ninitial u = x^2\n"
        run = self.train(spec + ADAM, "--width", 4)
        self.compare(run)
        at = ["--fix", "t=0", "--fix", "x=1", "--json"]
        expected = json.loads(self.succeed("eval", run, *at))["columns"]["u"]
        (found,) = session(self.file).run(None, {"t": np.zeros(1), "x": np.ones(1)})
        np.testing.assert_allclose(found, expected, rtol=1e-12)

    def test_outputs_and_shapes_that_vary(self):
        self.succeed("run", ROOT / "examples/design/family.pde", "--out", self.folder / "run")
        self.succeed("export", self.folder / "run", "--onnx", self.file)
        onnx.checker.check_model(str(self.file), full_check=True)
        length, x = np.array([0.7, 1.9, 2.5, 1.0]), np.array([0.3, 1.5, 0.3, -0.1])
        field, heat = session(self.file).run(["T", "heat"], {"x": x, "L": length})
        np.testing.assert_allclose(field[:2], (np.cosh(length - x) / np.cosh(length))[:2], rtol=1e-6)
        np.testing.assert_allclose(heat[:2], np.tanh(length[:2]), rtol=1e-5)
        self.assertTrue(np.isnan(field[2:]).all() and np.isnan(heat[2]))
        slices = [node for node in onnx.load(self.file).graph.node if node.op_type == "Slice"]
        self.assertTrue(all(len(node.input) == 4 for node in slices))

    def test_stored_formats(self):
        self.compare(ROOT / "tests/fixtures/format2.safetensors")

    def test_forms_and_several_networks(self):
        spec = """time t in [0, 1]
space x[2] in [0, 1]
field u
field k(t) { positive, network = small }
field w[2], c
unknown a = 0.3 in [0, 1]
ansatz w = a*erf(net(w)[1])*grad(u) + k*net(w)
ansatz c = 2*a
equation u_t = k*laplacian(u) + div(w) + c
equation w = x
initial u = 1
network small: modified-mlp { width = 3, depth = 1, fourier = { features = 2 } }
network pirate { width = 4, blocks = 1 }
"""
        self.compare(self.train(spec + ADAM))

    def test_windows(self):
        spec = HEAT.replace("sin(pi*x)", "sin(pi*x) { hard }") + SMALL + "train adam { windows = 4 }\n"
        run = self.train(spec, steps=8)
        self.compare(run)
        self.compare(run, "f32", 1e-4)

    def test_functions(self):
        def trained(formulas):
            spec = "space x in [0.01, 1]\nfield u\nequation u = x\n"
            for index, formula in enumerate(formulas):
                spec += f"field f{index}\nansatz f{index} = {formula}\nequation f{index} = u\n"
            return self.train(spec + SMALL + ADAM)

        self.compare(trained(FORMULAS + DOUBLE_FORMULAS))
        self.compare(trained(FORMULAS), "f32", 1e-4)

    def test_tables(self):
        x, y = np.meshgrid(np.linspace(0, 1, 9) ** 2, np.linspace(0, 2, 6), indexing="ij")
        np.savez(self.folder / "k.npz", x=x.ravel(), y=y.ravel(), k=np.sin(3 * x + y).ravel())
        for method, read in [
            ("cubic", "k + k_xxy + k(x = 0.3, y = 1)"),
            ("linear", "k_y + k(y = 1)"),
            ("nearest", "k"),
        ]:
            with self.subTest(method):
                spec = f"""space x in [0, 1]
space y in [0, 2]
table k(x, y) from "k.npz" {{ interpolation = {method} }}
field u
ansatz u = {read} + x*net(u)
equation u = 1
"""
                self.compare(self.train(spec + SMALL + ADAM))
                (found,) = session(self.file).run(None, {"x": np.array([-0.1, 1.1, 1.0]), "y": np.ones(3)})
                self.assertEqual(list(np.isnan(found)), [True, True, False])

    def test_metadata(self):
        spec = "const L = 1\nspace x in [0, L] periodic  # größer\nfield u\nequation u = sin(pi*x)\n" + SMALL + ADAM
        run = self.train(spec, "--set", "L=2")
        self.compare(run)
        stored = metadata(self.file)
        self.assertEqual(stored["spec"], spec)
        self.assertEqual(json.loads(stored["set"]), {"L": "2"})
        self.assertEqual(json.loads(stored["coordinates"]), [{"name": "x", "lo": 0, "hi": 2, "periodic": True}])

    def test_what_cannot_be_exported_is_named_and_nothing_is_lost(self):
        x, y = np.random.default_rng(2).uniform(-0.5, 1.5, (2, 80))
        np.savez(self.folder / "k.npz", x=x, y=y, k=x * y)
        self.file.write_text("earlier")
        for lines, flags, words in [
            ('table k(x, y) from "k.npz"\nansatz u = k*net(u)', [], "the table `k`"),
            ("ansatz u = net(u)*integral(exp(s*x), s in [0, 1])", [], "an integral"),
            ("ansatz u = net(u) + sqrt(1e80*x)/1e40", ["--precision", "f32"], "too large for f32"),
        ]:
            with self.subTest(words):
                run = self.train(f"space x, y in [0, 1]\nfield u\n{lines}\nequation u = 1\n{SMALL}{ADAM}")
                self.assertIn(words, self.refusal(run, *flags))
                self.assertEqual(self.file.read_text(), "earlier")

    def test_the_model_file_is_never_replaced(self):
        self.file = self.folder / "model.safetensors"
        stored = (ROOT / "tests/fixtures/format2.safetensors").read_bytes()
        self.file.write_bytes(stored)
        for run in [self.file, self.folder]:
            self.assertIn("would replace", self.refusal(run, status=2))
        self.assertEqual(self.file.read_bytes(), stored)
        for target in [self.folder, self.folder / "missing/model.onnx"]:
            self.file = target
            self.assertIn("cannot write", self.refusal(self.folder))


if __name__ == "__main__":
    unittest.main()
