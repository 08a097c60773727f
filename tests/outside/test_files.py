"""Files as Excel's, HDF5's and NetCDF's own libraries write them. Each holds u = 3t + x, or y = 3t."""

import datetime
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import openpyxl
import scipy.io

PDEC = Path(os.environ["PDEC"]).resolve()
KNOTS = np.linspace(0, 1, 12)
GRID = 3 * KNOTS[:, None] + KNOTS
SPEC = """time t in [0, 1]
space x in [0, 1]
field w
equation w_t = 0
initial w = x
"""


class Files(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.file = self.folder / "data"

    def run_with(self, table: str, options: str) -> subprocess.CompletedProcess[str]:
        value = "u(t = 0.5, x = 0.25) - 0.25" if table.startswith("u") else "y(t = 0.5)"
        (self.folder / "a.pde").write_text(f'{SPEC}table {table} from "data" {options}\noutput it = {value}')
        command = [PDEC, "run", "a.pde", "--steps", "1", "--out", "run", "--force", "--json", "--quiet"]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)

    def reads(self, table: str, options: str = "") -> None:
        done = self.run_with(table, options)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertAlmostEqual(json.loads(done.stdout)["outputs"]["it"], 1.5, 6)

    def refuses(self, table: str, options: str, words: str) -> None:
        done = self.run_with(table, options)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertIn(words, " ".join(done.stderr.split()))

    def test_a_workbook_with_a_title_dates_and_other_sheets(self) -> None:
        book = openpyxl.Workbook()
        book.active.append(["Notes on the trial"])
        for name, slope in ("Run 1", 3), ("Run 2", 5):
            sheet = book.create_sheet(name)
            for row in [["Readings"], [], [None, "t", "y (mm)", "remark"]]:
                sheet.append(row)
            for hour in range(0, 25, 3):
                moment = datetime.datetime.fromisoformat("2024-02-29") + datetime.timedelta(hours=hour)
                sheet.append([None, moment, slope * hour / 24, "ok" if hour == 3 else None])
        book.save(self.file)
        self.reads("y(t)", '{ sheet = "run 1", clock = { unit = day } }')
        self.reads("y(t)", '{ sheet = 2, clock = { unit = day, start = "2024-02-29" } }')
        self.refuses("y(t)", "{ clock = { unit = day } }", "could all be meant")
        self.refuses("y(t)", '{ sheet = "Run 3" }', "`Run 2`")
        self.refuses("y(t)", "{ sheet = 2 }", "clock = { unit")

    def test_hdf5_with_the_newest_layout_a_user_block_and_soft_links(self) -> None:
        for chunks, maxshape, block in ((12, 12), None, 0), ((5, 5), None, 512), ((5, 5), (None, 12), 2048):
            with h5py.File(self.file, "w", libver="latest", userblock_size=block) as file:
                file.create_dataset("raw/values", data=GRID, chunks=chunks, maxshape=maxshape, compression="gzip")
                file["t"], file["x"], file["u"] = KNOTS, h5py.SoftLink("/t"), h5py.SoftLink("/raw/values")
            self.reads("u(t, x)", "{ axes = [t, x] }")

    def test_netcdf_names_the_axes_of_a_square_grid(self) -> None:
        for order, values in (("t", "x"), GRID), (("x", "t"), GRID.T):
            with netCDF4.Dataset(self.file, "w") as file:
                for name in "tx":
                    file.createDimension(name, len(KNOTS))
                    file.createVariable(name, "f8", name)[:] = KNOTS
                file.createVariable("u", "f8", order)[:] = values
            self.reads("u(t, x)")

    def test_the_columns_of_a_matrix(self) -> None:
        points = np.stack(np.meshgrid(KNOTS, KNOTS, indexing="ij"), -1).reshape(-1, 2)
        for save in lambda file, arrays: np.savez(file, **arrays), scipy.io.savemat:
            with self.file.open("wb") as file:
                save(file, {"X": points, "u": GRID.ravel()})
            self.reads("u(t, x)", '{ columns = { t = "X[1]", x = "X[2]" } }')
            self.refuses("u(t, x)", '{ columns = { t = "X[1]", x = "X[3]" } }', "there is no `X[3]`")

    def test_other_formats_are_named(self) -> None:
        for content, name in [
            (b"$MeshFormat\n4.1 0 8\n", "Gmsh"),
            (b"ISO-10303-21;\nHEADER;\n", "STEP"),
            (b"PAR1\x15\x04\0\0PAR1", "Parquet"),
            (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 3\n", "Git LFS"),
        ]:
            self.file.write_bytes(content)
            self.refuses("y(t)", "", name)
