"""Reads the files of `pdec eval` and `pdec reference` with NumPy and meshio."""

import csv
import io
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

import meshio
import numpy as np

PDEC = str(Path(os.environ["PDEC"]).resolve())
SMALL = "--network mlp --width 4 --depth 1 --points 16 --optimizer adam --steps 1"
SOLVED = "field u\nequation laplacian(u) = 1\nboundary u = 0\n"
SPECS = {
    # The hole's edges lie on a grid of 11 points, and `u` is known at the start.
    "plate": """time t in [1, 3]
space x, y in [0, 1]
shape left = rectangle([0, 0], [0.2, 1])
domain box - rectangle([0.3, 0.3], [0.7, 0.7])
field u, w[2]
field c in left
equation u_t = laplacian(u)
equation w = grad(u)
equation c = u
initial u = sin(x)*y { hard }
boundary dn(u) = 0
""",
    "disk": "space a in [0, 2*pi] periodic\nspace r in [0, 1]\ncoordinates polar(r, a)\n" + SOLVED,
    "pipe": "space r in [1, 2]\nspace z in [0, 3]\nspace a in [0, pi]\ncoordinates cylindrical(r, a, z)\n" + SOLVED,
    "ball": "space r in [1, 2]\nspace a in [0, pi]\nspace b in [0, 2*pi] periodic\ncoordinates spherical(r, a, b)\n"
    + SOLVED,
    "family": "time t in [0, 1]\nspace x, y in [0, 1]\nparameter k in [1, 2]\nfield u\nequation u_t = k*u\n"
    "initial u = x\n",
    "many": "space x[100] in [0, 1]\nfield u\nequation u = x[1]\n",
}
# Six tetrahedra about the diagonal of a hexahedron, in VTK's numbering.
TETRAHEDRA = [(1, 2), (2, 3), (3, 7), (7, 4), (4, 5), (5, 1)]


def sizes(mesh: meshio.Mesh) -> np.ndarray:
    """Each cell's signed length along x, area in the x-y plane, or volume."""
    [block] = mesh.cells
    corners = mesh.points[block.data]
    edges = corners - corners[:, :1]
    if block.type == "line":
        return edges[:, 1, 0]
    if block.type == "quad":
        return np.cross(edges[:, 2], edges[:, 3] - edges[:, 1])[:, 2] / 2
    return np.sum([np.linalg.det(edges[:, [a, b, 6]]) for a, b in TETRAHEDRA], axis=0) / 6


class Eval(unittest.TestCase):
    folder: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))

    def pdec(self, line: str, *more: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        """Runs a command. The run that `eval` names is trained first, for one step."""
        command, name, *flags = line.split()
        if command == "eval" and not (self.folder / name).exists():
            (self.folder / f"{name}.pde").write_text(SPECS[name])
            self.pdec(f"run {name}.pde {SMALL} --out {name}")
        environment = os.environ | {"XDG_CACHE_HOME": str(self.folder)}
        words = [PDEC, command, name, *flags, *more]
        done = subprocess.run(words, cwd=self.folder, env=environment, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def arrays(self, line: str, *more: str) -> dict[str, np.ndarray]:
        self.pdec(f"{line} --output out.npz", *more)
        with np.load(self.folder / "out.npz") as archive:
            return dict(archive)

    def mesh(self, line: str, *more: str) -> meshio.Mesh:
        self.pdec(f"{line} --output out.vtu", *more)
        return meshio.read(self.folder / "out.vtu")

    def series(self, line: str, name: str) -> list[tuple[float, meshio.Mesh]]:
        self.pdec(line, "--output", name)
        path = self.folder / name
        entries = [entry.attrib for entry in ElementTree.parse(path).findall("Collection/DataSet")]
        return [(float(entry["timestep"]), meshio.read(path.parent / entry["file"])) for entry in entries]

    def test_every_format_holds_the_same_bits_under_the_same_names(self) -> None:
        names = ["u/2", "if(x < 0.5, u_x, c)", "-u", 'u # "a" & <b>', "max(u,\n0)", "2·u"]
        line, flags = "eval plate --grid 19", [f"--expr={name}" for name in names]
        header, *rows = csv.reader(io.StringIO(self.pdec(line, *flags).stdout))
        # Only in CSV could a spreadsheet take a name for a formula.
        self.assertEqual(header, ["t", "x", "y", *(name.replace("-u", "'-u") for name in names)])
        table = np.array(rows, dtype=float)
        self.assertGreater(len(table), 4096)
        printed = json.loads(self.pdec(f"{line} --json", *flags).stdout)
        self.assertEqual(printed["points"], len(table))
        for columns in [printed["columns"], self.arrays(line, *flags), self.mesh(line, *flags).point_data]:
            self.assertEqual(list(columns), ["t", "x", "y", *names])
            np.testing.assert_array_equal(np.array(list(columns.values()), dtype=float).T, table)

    def test_values_are_the_closed_form_and_nan_where_a_field_does_not_live(self) -> None:
        got = self.arrays("eval plate --grid 11 --fix t=1 --expr u --expr u_xy --expr c --expr u-mean(u)")
        x, y = got["x"], got["y"]
        self.assertEqual(x.shape, (121 - 9,))
        np.testing.assert_allclose(got["u"], np.sin(x) * y, atol=1e-14)
        np.testing.assert_allclose(got["u_xy"], np.cos(x), atol=1e-14)
        mean = ((1 - np.cos(1)) / 2 - (np.cos(0.3) - np.cos(0.7)) * 0.2) / 0.84
        np.testing.assert_allclose(got["u-mean(u)"], got["u"] - mean, atol=1e-9)
        np.testing.assert_array_equal(np.isnan(got["c"]), x > 0.25)

    def test_shaped_arrays_are_those_of_meshgrid(self) -> None:
        flat, shaped = (self.arrays(f"eval plate --grid 11 --times 3 {flag}") for flag in ["", "--shaped"])
        line = np.linspace(0, 1, 11)
        for name, expected in zip("txy", np.meshgrid([1, 2, 3], line, line, indexing="ij"), strict=True):
            np.testing.assert_allclose(shaped[name], expected, atol=1e-15)
        inside = ~np.isnan(shaped["u"])
        self.assertFalse(inside[:, 4:7, 4:7].any())
        for name, values in flat.items():
            np.testing.assert_array_equal(shaped[name][inside], values)

    def test_cells_fill_the_domain_and_leave_its_hole(self) -> None:
        for flags, kind, total in [
            ("--fix t=2 --fix y=0.5", "line", 0.6),
            ("--fix t=2", "quad", 0.84),
            ("--times 4", "hexahedron", 2 * 0.84),
        ]:
            mesh = self.mesh(f"eval plate --grid 11 {flags}")
            self.assertEqual(mesh.cells[0].type, kind)
            self.assertGreater(sizes(mesh).min(), 0)
            self.assertAlmostEqual(sizes(mesh).sum(), total)
            centres = mesh.points[mesh.cells[0].data].mean(axis=1)
            self.assertGreater(np.abs(centres[:, :2] - 0.5).max(axis=1).min(), 0.2)
            data = mesh.point_data
            height = data["t"] * (kind == "hexahedron")
            np.testing.assert_array_equal(mesh.points.T, [data["x"], data["y"], height])
            np.testing.assert_array_equal(data["w"].T, [data["w[1]"], data["w[2]"], 0 * height])

    def test_curvilinear_points_and_vectors_are_cartesian(self) -> None:
        # Each `f` is x + 2y + 3z, and the grids' straight edges cut off a little.
        for name, f, slope, total in [
            ("disk", "r*cos(a)+2*r*sin(a)", [1, 2, 0], np.pi),
            ("pipe", "r*cos(a)+2*r*sin(a)+3*z", [1, 2, 3], 4.5 * np.pi),
            ("ball", "r*sin(a)*(cos(b)+2*sin(b))+3*r*cos(a)", [1, 2, 3], 28 / 3 * np.pi),
        ]:
            mesh = self.mesh(f"eval {name} --grid 21 --expr {f} --expr grad({f})")
            np.testing.assert_allclose(mesh.points @ slope, mesh.point_data[f], atol=1e-13)
            off_axis = np.hypot(*mesh.points.T[:2]) > 1e-9
            np.testing.assert_allclose(mesh.point_data[f"grad({f})"][off_axis] - slope, 0, atol=1e-12)
            self.assertGreater(sizes(mesh).min(), 0)
            self.assertAlmostEqual(sizes(mesh).sum() / total, 0.985, delta=0.015)

    def test_a_division_by_zero_on_the_axis_is_nan_with_a_warning(self) -> None:
        done = self.pdec("eval disk --grid 4 --expr u_r --expr laplacian(u)")
        self.assertIn("NaN stands for `laplacian(u)` exactly on the axis", done.stderr)
        _, r, slope, curvature = np.loadtxt(io.StringIO(done.stdout), delimiter=",", skiprows=1).T
        self.assertTrue(np.isfinite(slope).all())
        np.testing.assert_array_equal(np.isnan(curvature), r == 0)

    def test_a_series_has_a_file_for_each_time(self) -> None:
        (self.folder / "movie").mkdir()
        line = "eval plate --grid 41 --times 7"
        series, flat = self.series(line, "movie/a & b.pvd"), self.arrays(line)
        np.testing.assert_allclose([time for time, _ in series], np.linspace(1, 3, 7), rtol=1e-15)
        self.assertEqual(len(list((self.folder / "movie").iterdir())), 8)
        for time, mesh in series:
            self.assertAlmostEqual(sizes(mesh).sum(), 0.84)
            np.testing.assert_array_equal(mesh.point_data["u"], flat["u"][flat["t"] == time])
        self.assertIn("has no time", self.pdec("eval disk --grid 3 --output a.pvd", status=2).stderr)

    def test_listed_points_are_vertices(self) -> None:
        (self.folder / "points.csv").write_text("x,y,t\n0.1,0.2,3\n0.9,0.8,1\n0.2,0.1,3\n")
        mesh = self.mesh("eval plate --at points.csv")
        self.assertEqual((mesh.cells[0].type, mesh.cells[0].data.tolist()), ("vertex", [[0], [1], [2]]))
        self.assertEqual(mesh.points.tolist(), [[0.1, 0.2, 3], [0.9, 0.8, 1], [0.2, 0.1, 3]])
        series = self.series("eval plate --at points.csv", "probes.pvd")
        self.assertEqual([(time, mesh.points[:, 0].tolist()) for time, mesh in series], [(1, [0.9]), (3, [0.1, 0.2])])

    def test_a_large_file_of_points_keeps_its_order_and_its_rows(self) -> None:
        points = np.random.default_rng(0).uniform(0, 0.3, (50_000, 2))
        path, line = self.folder / "large.txt", "eval plate --at large.txt --fix t=1 --expr u"
        np.savetxt(path, points, header="x y")
        got = self.arrays(line)
        np.testing.assert_array_equal([got["x"], got["y"]], points.T)
        np.testing.assert_allclose(got["u"], np.sin(got["x"]) * got["y"], atol=1e-14)
        path.write_text(path.read_text() + "0.5 0.5\n")
        self.assertIn("row 50002 is outside", self.pdec(f"{line} --output out.npz", status=1).stderr)

    def test_too_many_axes_are_refused(self) -> None:
        self.assertIn("--fix k=", self.pdec("eval family --grid 3 --output a.vtu", status=2).stderr)
        for _, mesh in self.series("eval family --grid 3", "family.pvd"):
            np.testing.assert_array_equal(mesh.points[:, 2], mesh.point_data["k"])
            self.assertAlmostEqual(sizes(mesh).sum(), 1)
        self.assertIn("10^100 points is past the limit", self.pdec("eval many --grid 10", status=1).stderr)

    def test_reference_writes_a_series(self) -> None:
        spec = "time t in [0, 1]\nspace x in [0, 2*pi] periodic\nfield u\nequation u_t = u_xx\ninitial u = sin(x)\n"
        (self.folder / "heat.pde").write_text(spec)
        series = self.series("reference heat.pde --modes 16 --points 8 --times 3", "heat.pvd")
        self.assertEqual([time for time, _ in series], [0, 0.5, 1])
        for time, mesh in series:
            np.testing.assert_allclose(sizes(mesh), [np.pi / 4] * 7)
            np.testing.assert_allclose(mesh.point_data["u"], np.exp(-time) * np.sin(mesh.points[:, 0]), atol=1e-9)


if __name__ == "__main__":
    unittest.main()
