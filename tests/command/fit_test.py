import csv
import json
import resource
import signal
import subprocess
import unittest
from html.parser import HTMLParser
from pathlib import Path

from support import ROWS, TAPEGP, Command, as_csv, make_rows

SAMPLES = Path(__file__).parent.parent / "samples"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, _attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


class Fit(Command):
    def fit(self, text, *options):
        self.model = str(self.folder / "model.tgp")
        result = self.call(
            "fit",
            self.file(text),
            "-o",
            self.model,
            "--json",
            *(options if "--model=auto" in options else ["--model=gp", *options]),
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(result.stdout)

    def predict(self, text, *options):
        result = self.call("predict", self.model, "-", *options, input=text)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.messages = result.stderr
        return list(csv.DictReader(result.stdout.splitlines(keepends=True)))

    def test_fit_then_predict(self):
        summary = self.fit(as_csv([*make_rows(400), ["1", "2", ""]]))
        self.assertEqual((summary["rows"], summary["inputs"], summary["calibration_rows"]), (400, ["a", "b"], 100))
        self.assertIn("having no target: 1.", " ".join(summary["notes"]))
        self.assertIn("about 84.8% to 94.5%", summary["notes"][-1])  # Beta(91, 10)
        new = make_rows(2000, 1)
        rows = self.predict(as_csv(new))
        covered = sum(
            float(p["lower"]) <= float(y) <= float(p["upper"]) for p, (_, _, y) in zip(rows, new, strict=True)
        )
        self.assertTrue(1650 < covered < 1920, covered)
        self.assertIn(f"Of 2000 rows with a target, {covered / 20:.1f}% are covered", self.messages)
        self.assertEqual(self.predict(as_csv([[b, "x", a] for a, b, _ in new], "B;extra;a", ";")), rows)
        self.assertNotIn("target", self.messages)
        self.assertEqual(self.predict("a,b\n0,0\n", "--alpha=0.001")[0]["lower"], "-inf")
        self.assertIn("need 999 calibration rows", self.messages)
        self.assertEqual(self.predict("a,b\n"), [])
        self.refuses(1, "has no column 'b'", "predict", self.model, self.file("a,y\n1,2\n"))

    def test_a_table_pasted_twice_keeps_its_coverage(self):
        summary = self.fit(as_csv(make_rows(300) * 2), "--model=auto")
        self.assertEqual((summary["train_rows"], summary["calibration_rows"]), (225, 75))
        self.assertIn("sets of 2 identical copies", " ".join(summary["notes"]))
        new = make_rows(500, 1)
        rows = zip(self.predict(as_csv(new)), new, strict=True)
        self.assertGreater(sum(float(p["lower"]) <= float(y) <= float(p["upper"]) for p, (_, _, y) in rows), 400)
        for held in (ROWS, ROWS[:20]):
            calibration = ("--calibration", self.file(as_csv(held), "held.csv"))
            self.refuses(2, "must not be", "fit", self.file(as_csv(ROWS)), *calibration, "-o", self.model)

    def test_one_input(self):
        self.fit(as_csv([[a, y] for a, _, y in ROWS], None, ";").replace(".", ","))
        self.refuses(1, "one with decimal commas", "predict", self.model, self.file("1,5\n0,5\n"))
        self.assertEqual(self.predict("1,125\n", "--separator=;"), self.predict("1.125\n"))
        flags = [row["flag"] for row in self.predict('1\n""\n\n0\n\n')]
        self.assertEqual(flags, ["", "missing value in 1", "empty row", ""])

    def test_a_seed_fixes_the_file(self):
        files = []
        for seed in (1, 1, 2):
            self.fit(as_csv(ROWS), f"--seed={seed}")
            files.append(Path(self.model).read_bytes())
        self.assertEqual(files[0], files[1])
        self.assertNotEqual(files[0], files[2])

    def test_calibration_rows_from_a_file_never_train(self):
        means = []
        for seed in (1, 2):
            summary = self.fit(as_csv(ROWS), "--calibration", self.file(as_csv(make_rows(30, seed)), "held.csv"))
            self.assertEqual((summary["train_rows"], summary["calibration_rows"]), (60, 30))
            means.append(self.predict("a,b\n0,0\n")[0]["mean"])
        self.assertEqual(means[0], means[1])

    def test_flags_and_kept_cells_stay_text(self):
        self.fit(as_csv([["xy"[i % 2], *row] for i, row in enumerate(ROWS)], "c,a,b,y"))
        rows = self.predict('c,a,b,=id,mean\nx,0,0,=1+1,-3\nz,0,99,"two\nlines",@a\ny,,0,,\n', "--keep", "=id,mean")
        self.assertEqual([row["flag"] for row in rows], ["", "new category in c; far value in b", "missing value in a"])
        self.assertEqual([row["'=id"] for row in rows], ["'=1+1", "two\nlines", ""])
        self.assertEqual([row["input_mean"] for row in rows], ["-3", "'@a", ""])

    def test_no_file_is_harmed(self):
        self.fit(as_csv(ROWS))
        before, data = Path(self.model).read_bytes(), self.file(as_csv(make_rows(3000)))
        self.refuses(2, "overwritten", "fit", data, "-o", data)
        self.refuses(2, "is a table", "fit", SAMPLES / "table/plain.csv", "-o", data)
        self.refuses(2, "overwritten", "fit", data, "-o", self.model, "--report", self.model)
        self.refuses(1, "cannot be written", "fit", data, "-o", str(self.folder / "absent/model.tgp"))

        def fill_the_disk():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        result = self.call("fit", data, "-o", self.model, "--model=svgp", "--epochs=0", preexec_fn=fill_the_disk)
        self.assertEqual(result.returncode, 1)
        self.assertIn("cannot be written", result.stderr)

        command = [TAPEGP, "fit", data, "-o", self.model, "--model=ne-gp", "--epochs=1000000", "--patience=0"]
        interruptible = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
        with subprocess.Popen(command, stderr=subprocess.PIPE, **interruptible) as process:
            process.stderr.readline()
            process.send_signal(signal.SIGINT)
            self.assertEqual(process.wait(60), -signal.SIGINT)
        self.assertEqual(Path(self.model).read_bytes(), before)
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["data.csv", "model.tgp"])

    def test_report(self):
        report, name = str(self.folder / "report.html"), "<script>&y"
        table = as_csv([[a, y] for a, _, y in make_rows(200)], f"<img>,{name}")
        self.fit(table)
        without_report = Path(self.model).read_bytes()
        self.fit(table, "--report", report)
        self.assertEqual(Path(self.model).read_bytes(), without_report)
        page = Page(report)
        self.assertEqual(page.tags.count("svg"), 9)
        self.assertFalse({"script", "img", "link"} & set(page.tags))
        self.assertIn(f"predicted {name}", page.text)
        self.assertIn("All 40 test rows", page.text)
        self.call("study", self.file(as_csv(ROWS)), "--model=gp,svgp", "--seeds=1,2", "--epochs=2", "--report", report)
        self.assertEqual(Page(report).tags.count("svg"), 14)

    def test_saved_samples_predict_as_when_they_were_made(self):
        expected = json.loads((SAMPLES / "predictions.json").read_text())
        self.assertEqual(sorted(expected), sorted(path.stem for path in (SAMPLES / "model").iterdir()))
        for name, uppers in expected.items():
            self.model = str(SAMPLES / f"model/{name}.tgp")
            rows = self.predict((SAMPLES / "table/plain.csv").read_text(), "--alpha=0.3")
            for row, upper in zip(rows[:4], uppers, strict=True):
                self.assertAlmostEqual(
                    float(row.get("upper") or row.get("upper_price") or row["p_north"]),
                    upper,
                    4 if name == "tree-gp" else 7,
                    name,
                )  # its trend is f32

    def test_each_command_has_an_example(self):
        for command in ("fit", "predict", "study", "calibrate", "forecast", "anomalies", "info"):
            self.assertIn(f"Example: tapegp {command}", self.call(command, "--help").stdout)


if __name__ == "__main__":
    unittest.main()
