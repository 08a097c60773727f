"""Opens `report.html` in headless Chromium. The environment variable PDEC names the binary."""

import json
import math
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

SMALL = "network mlp { width = 8, depth = 1 }\ntrain adam { steps = 3 }\n"
# The pixel of a canvas at a place on its axes, and the place of that pixel on the canvas.
PIXEL = """(canvas, [x, y]) => {
  const [left, top] = [canvas.frame.across(x), canvas.frame.up(y)];
  const copy = new OffscreenCanvas(1, 1).getContext("2d");
  copy.drawImage(canvas, -Math.floor(left), -Math.floor(top));
  return [[...copy.getImageData(0, 0, 1, 1).data], left, top];
}"""
BLANK = [211, 215, 222, 255]
NUMBER = r"[−\d.]+(?:e[−\d]+)?"


class Report(unittest.TestCase):
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        playwright = sync_playwright().start()
        cls.addClassCleanup(playwright.stop)
        cls.browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        cls.addClassCleanup(cls.browser.close)

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def pdec(self, *arguments: str, code: int = 0) -> str:
        binary = Path(os.environ["PDEC"]).resolve()
        done = subprocess.run([binary, *arguments], cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, code, done.stderr)
        return done.stdout

    def train(self, spec: str, name: str = "a.pde", settings: str = SMALL, code: int = 0) -> Page:
        (self.folder / name).write_text(spec + "\n" + settings)
        self.pdec("run", name, "--out", "run", "--threads", "1", "--device", "cpu", code=code)
        return self.open()

    def open(self) -> Page:
        """Whatever the test then does, the page must log nothing and ask for nothing."""
        page = self.browser.new_page(viewport={"width": 1280, "height": 1400})
        file = self.folder / "run/report.html"
        self.assertLess(file.stat().st_size, 3e6)
        seen: list[str] = []
        page.on("console", lambda message: seen.append(message.text))
        page.on("pageerror", lambda error: seen.append(str(error)))
        page.on("request", lambda request: seen.append(request.url))
        page.goto(file.as_uri())
        self.addCleanup(page.close)
        self.addCleanup(self.assertEqual, seen, [file.as_uri()])
        return page

    def read(self, canvas: Locator, x: float, y: float) -> list[float]:
        """The numbers that the page tells of a place: coordinates, then values."""
        _, left, top = canvas.evaluate(PIXEL, [x, y])
        canvas.hover(position={"x": left, "y": top})
        text = canvas.locator("+ output").inner_text()
        return [float(number.replace("−", "-")) for number in re.findall(NUMBER, text)]

    def model(self, expression: str, **place: float) -> float:
        fixes = [f"--fix={name}={value}" for name, value in place.items()]
        found = json.loads(self.pdec("eval", "run", "--json", "--expr", expression, *fixes))
        return float(found["columns"][expression][0])

    def test_a_plate_with_a_hole_shows_its_values_at_each_time(self) -> None:
        page = self.train("""
            time t in [0, 1]
            space x in [0, 2]
            space y in [0, 1]
            domain box - disk([0.5, 0.5], 0.25)
            field u
            equation u_t = u_xx + u_yy + x*y
            initial u = 0
            boundary u = t*x*y
            exact u = t*x*y""")
        model, exact, error = page.locator("#solution canvas").all()
        self.assertAlmostEqual(exact.evaluate("it => it.frame.w / it.frame.h"), 2, delta=0.02)
        self.assertEqual(exact.evaluate(PIXEL, [0.5, 0.5])[0], BLANK)
        self.assertNotEqual(exact.evaluate(PIXEL, [0.5, 0.78])[0], BLANK)
        slider = page.locator("#solution input[name=t]")
        late = exact.evaluate(PIXEL, [1.9, 0.95])[0]
        slider.fill("0")
        self.assertNotEqual(exact.evaluate(PIXEL, [1.9, 0.95])[0], late)

        slider.fill(str(int(slider.get_attribute("max") or 0) * 2 // 5))
        expect(page.locator("#residuals .typed")).to_have_value("0.4")
        x, y, value = self.read(exact, 1.5, 0.7)
        self.assertAlmostEqual(value, 0.4 * x * y, delta=1e-3)
        found = self.model("u", t=0.4, x=x, y=y)
        self.assertAlmostEqual(self.read(model, 1.5, 0.7)[2], found, delta=3e-3)
        self.assertAlmostEqual(self.read(error, 1.5, 0.7)[2], found - value, delta=3e-3)
        x, y, value = self.read(page.locator("#residuals canvas"), 1.5, 0.7)
        self.assertAlmostEqual(value, self.model("u_t - u_xx - u_yy - x*y", t=0.4, x=x, y=y), delta=1e-2)

        equation = page.locator(".term").first
        self.assertEqual(equation.locator("math").count(), 3)
        box = equation.locator("mfrac").first.evaluate("it => [...it.children].map(c => c.getBoundingClientRect().y)")
        self.assertGreater(box[1], box[0] + 10)

    def test_a_radius_and_an_angle_are_drawn_as_a_plane(self) -> None:
        page = self.train("""
            space a in [pi/2, 2*pi]
            space r in [1, 2]
            coordinates polar(r, a)
            field u
            equation laplacian(u) = 0
            boundary u = r*cos(a)
            exact u = r*cos(a)""")
        exact = page.locator("#solution canvas").nth(1)
        for x, y in [(0, 0), (1, 1), (-1.9, -1.9)]:
            self.assertEqual(exact.evaluate(PIXEL, [x, y])[0], BLANK)
        for x, y in [(-1.2, 0.9), (0.9, -1.2)]:
            a, r, value = self.read(exact, x, y)
            self.assertLess(math.dist((r * math.cos(a), r * math.sin(a), value), (x, y, x)), 0.05)

    def test_colours_follow_the_values_of_a_gridded_reference(self) -> None:
        rows = [f"{t / 20},{x / 30},{1000 * x / 30 - 500}" for t in range(21) for x in range(31)]
        (self.folder / "u.csv").write_text("\n".join(["t,x,u", *rows]))
        page = self.train("""
            time t in [0, 1]
            space x in [0, 1]
            field u
            equation u_t = 0
            initial u = x
            reference from "u.csv" """)
        reference, error = page.locator("#solution canvas").all()[1:3]
        for canvas, x, colour in [
            (reference, 0.5, [247, 247, 247]),
            (reference, 0.875, [214, 96, 77]),
            (error, 0.5, [247, 247, 247]),
            (error, 0.125, [214, 96, 77]),
        ]:
            self.assertLess(math.dist(canvas.evaluate(PIXEL, [0.3, x])[0][:3], colour), 12)
        self.assertEqual(page.locator("#solution canvas").count(), 5)

    def test_an_ode_with_measurements_has_curves_and_a_headline(self) -> None:
        (self.folder / "y.csv").write_text("t,y\n0.25,7\n0.5,8\n0.9,9")
        self.train("""
            time t in [0, 1]
            field y
            unknown k = 2
            output last = y(t = 1)
            equation y_t = -k*y
            initial y = 1
            reference from "y.csv" """)
        self.pdec("resume", "run", "--steps", "4")
        page = self.open()
        summary = json.loads((self.folder / "run/summary.json").read_text())
        header = page.locator("header").inner_text().replace("−", "-")
        self.assertIn("7 steps", header)
        for value in summary["unknowns"]["k"], summary["outputs"]["last"]:
            self.assertIn(f"{value:.7g}", header)
        told = self.read(page.locator("#solution canvas").first, 0.5, 5)
        self.assertAlmostEqual(told[1], self.model("y", t=told[0]), delta=1e-3)
        self.assertAlmostEqual(told[-1], 8, delta=1e-3)
        self.assertEqual(page.locator("#training canvas").count(), 2)

    def test_text_stays_text_in_a_narrow_dark_window(self) -> None:
        hostile = "</script></pre><img src=x onerror=alert(1)><!--<script> &amp;"
        name = "<img src=x>&lt;.pde"
        page = self.train(f"space x in [0, 1]\nfield u\nequation u_x = (1 + # {hostile}\n x)\nboundary u = 0", name)
        self.assertEqual((page.locator("img").count(), page.locator("script").count()), (0, 2))
        self.assertEqual(page.locator("h1").inner_text(), name)
        self.assertIn(hostile, page.locator("#spec").inner_text())
        self.assertIn(hostile, page.locator("#equations").inner_text())
        page.set_viewport_size({"width": 360, "height": 700})
        page.emulate_media(color_scheme="dark")
        expect(page.locator("body")).to_have_css("background-color", "rgb(21, 24, 30)")
        self.assertLessEqual(page.evaluate("document.documentElement.scrollWidth"), 360)

    def test_many_fields_and_values_that_are_not_finite(self) -> None:
        page = self.train("""
            space x, y in [0, 1]
            field w[23]
            output root = sqrt(x - y)
            output last = x
            equation w = 0""")
        self.assertEqual(page.locator("#solution canvas").count(), 24)
        self.assertIn("1 more not shown", page.locator("#solution").inner_text())
        self.assertEqual(page.locator("#solution canvas").last.evaluate(PIXEL, [0.2, 0.5])[0], [255, 0, 200, 255])

    def saved(self, canvas: Locator, kind: str) -> bytes:
        with canvas.page.expect_download() as download:
            canvas.locator("..").get_by_role("button", name=kind).click()
        return download.value.path().read_bytes()

    def test_a_vector_has_a_magnitude_arrows_and_overlays_and_is_saved_on_white(self) -> None:
        (self.folder / "a.pde").write_text("""
            const a = 1
            const spare = 2
            space x, y in [0, 1]
            field w[2]
            equation laplacian(w) = 0
            boundary w = a*[exp(x)*cos(y), 0]""")
        self.pdec("run", "a.pde", "--out", "run", "--set", "a=3", "--tolerance", "1e-5")
        page = self.open()
        page.emulate_media(color_scheme="dark")
        self.assertEqual(page.locator("h1").inner_text(), "a.pde, a = 3")
        self.assertIn("spare", page.locator("#warnings").inner_text())
        vector = page.locator("#solution article").first
        canvas = vector.locator("canvas")
        x, y, value = self.read(canvas, 0.5, 0.5)[:3]
        self.assertAlmostEqual(value, 3 * math.exp(x) * math.cos(y), delta=2e-3)
        page.mouse.move(0, 0)
        self.assertNotEqual(canvas.locator("+ output").inner_text(), "")

        svg = ElementTree.fromstring(self.saved(canvas, "SVG"))
        texts = [it.text for it in svg.iterfind(".//{*}text")]
        # The magnitude spans 3 cos 1 to 3e.
        self.assertLessEqual({"a.pde, a = 3: w", "magnitude", "1.62", "8.15"}, set(texts))
        self.assertEqual(svg[0].get("fill"), "#fff")
        strokes = svg.findall("{*}svg/{*}path")[-1].get("d", "").split("M")[1::2]
        shafts = [[float(number) for number in re.split("[ L]", it)] for it in strokes]
        self.assertTrue(len(shafts) > 100 and all(x1 > x0 and abs(y1 - y0) < 0.1 for x0, y0, x1, y1 in shafts))
        self.assertGreater(int.from_bytes(self.saved(canvas, "PNG")[16:20]), 2000)

        for article, label, note in [
            (vector, "deformed outline", "moved by 0.01 times"),
            (vector, "patches", "patch"),
            (page.locator("#solution article").nth(1), "estimated error", "estimated error up to"),
        ]:
            before = article.locator("canvas").evaluate("it => it.toDataURL()")
            article.get_by_label(label, exact=True).check()
            expect(article.locator("figcaption")).to_contain_text(note)
            self.assertNotEqual(article.locator("canvas").evaluate("it => it.toDataURL()"), before)

    def test_a_body_is_sliced_along_any_plane_and_controls_agree_after_back(self) -> None:
        page = self.train("""
            space x, y, z in [0, 1]
            field u
            equation laplacian(u) = 0
            boundary u = x + 2*y + 4*z
            exact u = x + 2*y + 4*z""")
        figure = page.locator("#solution")
        figure.get_by_label("plane").select_option("y, z")
        figure.get_by_label("value of x").fill("0,79")
        figure.get_by_label("value of x").press("Enter")
        expect(figure.get_by_label("value of x")).to_have_value("0.8")
        y, z, value = self.read(figure.locator("canvas").nth(1), 0.3, 0.6)
        self.assertAlmostEqual(value, 0.8 + 2 * y + 4 * z, delta=1e-3)

        later = self.browser.new_page()
        self.addCleanup(later.close)
        later.goto(page.url)
        later.locator("#solution input[name=z]").fill("0")
        later.goto("about:blank")
        later.go_back()
        slider = later.locator("#solution input[name=z]")
        z = int(slider.input_value()) / int(slider.get_attribute("max") or 1)
        x, y, value = self.read(later.locator("#solution canvas").nth(1), 0.3, 0.6)
        self.assertAlmostEqual(value, x + 2 * y + 4 * z, delta=1e-3)

    def test_a_diverged_run_has_a_report(self) -> None:
        settings = "network mlp { width = 8, depth = 1 }\ntrain adam { steps = 50, lr = 1e30 }"
        page = self.train("space x in [0, 1]\nfield u\nequation u_x = exp(u^2)", settings=settings, code=1)
        self.assertEqual(page.locator("#status").inner_text(), "Diverged")


if __name__ == "__main__":
    unittest.main()
