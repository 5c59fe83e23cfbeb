"""Opens the HTML report in Chromium: html_test.py GRAPH_OPTIMIZE [unittest's arguments].

If SCREENSHOTS names a folder, each test leaves a picture of its page there.
"""

import os
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from browser import Browser

FLOAT = 'attr { key: "T" value { type: DT_FLOAT } }'


def quoted(text: str) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in text.encode()) + '"'


def node(name: str, op: str, *inputs: str, attrs: str = FLOAT) -> str:
    edges = " ".join(f"input: {quoted(source)}" for source in inputs)
    return f"node {{ name: {quoted(name)} op: {quoted(op)} {edges} {attrs} }}\n"


def placeholder(name: str) -> str:
    shape = 'attr { key: "shape" value { shape { dim { size: -1 } dim { size: 3 } } } }'
    return node(name, "Placeholder", attrs=f"{FLOAT.replace('T', 'dtype', 1)} {shape}")


SMALL = [
    placeholder("x"),
    node("copy", "Identity", "x"),
    node("minus", "Neg", "copy"),
    node("plus", "Neg", "minus"),
    node("unused", "Tanh", "x"),
    node("y", "Relu", "plus"),
]


class HtmlReportTest(unittest.TestCase):
    program: str
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def show(self, nodes: list[str], *flags: str, name: str = "graph.pbtxt") -> float:
        """Returns the seconds that the page took to open."""
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / name).write_text("".join(nodes))
        command = [self.program, name, "--output=out.pb", "--report=report.html", *flags]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.page = folder / "report.html"
        start = time.monotonic()
        self.browser.open(self.page)
        return time.monotonic() - start

    def tearDown(self) -> None:
        if folder := os.environ.get("SCREENSHOTS"):
            self.browser.screenshot(Path(folder) / f"{self._testMethodName}.png")
        self.assertEqual(self.browser.problems, [])
        self.assertEqual(self.browser.requests, [self.page.as_uri()])

    def rows(self, table: str) -> list[list[str]]:
        rows = f"[...document.querySelectorAll('#{table} tbody tr')]"
        return list(self.browser.evaluate(f"{rows}.map(row => [...row.cells].map(cell => cell.textContent))"))

    def choose(self, name: str) -> None:
        self.browser.type("#search", name)
        self.browser.click("#nodes .link")

    def drawn(self, side: str) -> set[str]:
        return set(self.browser.texts(f"#{side} .node .name"))

    def test_summary(self) -> None:
        self.show(SMALL, "--fetch=y")
        self.assertIn("Nodes6 → 2", self.browser.texts("#figures div"))
        self.assertEqual(self.rows("ops")[0], ["Neg", "", "2", "0"])
        self.assertIn(["Relu", "", "1", "1"], self.rows("ops"))
        widths = self.browser.evaluate("[...document.querySelectorAll('.bar')].map(bar => bar.offsetWidth)")
        self.assertGreater(widths[0], 100)
        self.assertEqual(widths[1], 0)
        self.assertAlmostEqual(widths[2], widths[0] / 2, delta=1)
        self.assertIn(["prune", "1"], [row[:2] for row in self.rows("passes")])
        self.assertEqual(self.rows("endpoints"), [["input", "x:0", "x:0"], ["output", "y", "y"]])
        self.assertIn("Copyright (c) 2012-2014 Chris Pettitt", self.page.read_text())

    def test_list(self) -> None:
        self.show(SMALL, "--fetch=y")
        self.assertEqual(
            {row[0]: row[2] for row in self.rows("nodes")},
            {"x": "kept", "copy": "replaced", "minus": "removed", "plus": "replaced", "unused": "removed", "y": "kept"},
        )
        for query, names in [("NEG", ["minus", "plus"]), ("neg plu", ["plus"]), ("prune", ["unused"])]:
            self.browser.type("#search", query)
            self.assertEqual(self.browser.texts("#nodes .link"), names)
        self.browser.type("#search", "neg")
        self.browser.evaluate("fate.value = 'removed'; fate.dispatchEvent(new Event('change'))")
        self.assertEqual(self.browser.texts("#nodes .link"), ["minus"])

    def test_drawing(self) -> None:
        self.show(SMALL, "--fetch=y", "--input_shape=x=batch,3")
        self.choose("copy")
        self.assertRegex(self.browser.texts("#story")[0], "replaced this Identity by 'x'")
        self.assertEqual(self.drawn("before"), {"x", "copy", "minus", "plus", "unused", "y"})
        self.assertEqual(self.drawn("after"), {"x", "y"})
        self.assertEqual(self.browser.texts(".centre .name"), ["copy", "x"])
        self.assertEqual(set(self.browser.texts("svg .shape")), {"float32[batch,3]"})
        self.assertEqual([len(self.browser.texts(f"#{side} .edge")) for side in ("before", "after")], [5, 1])
        x, y = self.browser.evaluate("[...document.querySelectorAll('#after rect')].map(box => box.getBBox().y)")
        self.assertGreater(y, x + 50)
        self.browser.click("#after .node:not(.centre)")
        self.assertEqual(self.browser.texts("#chosen-name"), ["y kept"])
        self.choose("unused")
        self.assertEqual(self.browser.texts("#after figcaption"), ["After: it is not there; nearest is x"])

    def test_names_stay_text(self) -> None:
        shown = {
            "</script><script>leak=1</script>": None,
            "<!--<script>": None,
            "<img src=x onerror=leak=1>": None,
            "\"'`${leak=1}\\&amp;": None,
            "@SCRIPT@ @DATA@": None,
            "__proto__": None,
            "größe/層/🌱": None,
            "a\x00\x1b[2J\n\x7f\x85": "a\\x00\\x1b[2J\\x0a\\x7f\\x85",
            "b\u202e\u2028": "b\\u202e\\u2028",
        }
        names = list(shown)
        nodes = [placeholder("x"), *(node(name, "Identity", "x") for name in names)]
        self.show([*nodes, node("y", "<u>Op</u>", *names, attrs="")], name="<u>&.pbtxt")
        self.assertEqual(self.browser.texts("#title"), ["<u>&.pbtxt"])
        self.assertIn("<u>Op</u>", [row[0] for row in self.rows("ops")])
        for name, spelling in shown.items():
            text = spelling or name
            self.choose(text)
            self.assertTrue(self.browser.texts("#chosen-name")[0].startswith(text + " "), text)
            self.assertTrue(self.browser.texts("#before .centre title")[0].startswith(text + " "), text)
        self.assertEqual(self.browser.texts("img, u"), [])
        self.assertEqual(self.browser.evaluate("[typeof leak, document.scripts.length]"), ["undefined", 2])

    def test_loops_and_control_edges(self) -> None:
        self.show(
            [
                placeholder("x"),
                node("enter", "Enter", "x", attrs=FLOAT + 'attr { key: "frame_name" value { s: "f" } }'),
                node("merge", "Merge", "enter", "next", attrs=FLOAT + 'attr { key: "N" value { i: 2 } }'),
                node("twice", "AddV2", "merge", "merge", "^enter"),
                node("next", "NextIteration", "twice"),
            ],
            "--passes=none",
        )
        self.assertEqual(len(self.browser.texts("#before .edge")), 6)
        self.assertEqual(len(self.browser.texts("#before .edge.control")), 1)

    def test_hundred_thousand_nodes(self) -> None:
        nodes = [placeholder("x"), node("sum0", "Tanh", "x")]
        for i in range(1, 50_000):
            nodes += [node(f"copy{i}", "Identity", f"sum{i - 1}"), node(f"sum{i}", "Atan2", f"copy{i}", "x")]
        opening = self.show(nodes)
        self.assertEqual(self.browser.texts("#count"), ["1–200 of 100,000"])
        self.browser.click("#next")
        self.assertEqual(self.browser.texts("#count"), ["201–400 of 100,000"])
        start = time.monotonic()
        self.choose("copy43210")
        self.assertEqual(self.browser.texts(".centre .name"), ["copy43210", "sum43209"])
        self.choose("x")
        self.assertEqual(self.browser.texts("#before .centre .more"), ["+49989 users"])
        choosing = (time.monotonic() - start) / 2
        print(f"{self.page.stat().st_size / 1e6:.1f} MB, {opening:.2f} s to open, {choosing:.2f} s to find and draw")
        self.assertLess(self.browser.evaluate("document.querySelectorAll('*').length"), 5000)
        # Loose enough for a busy machine; anything quadratic takes minutes.
        self.assertLess(opening, 30)
        self.assertLess(choosing, 15)


if __name__ == "__main__":
    HtmlReportTest.program = str(Path(sys.argv.pop(1)).resolve())
    unittest.main()
