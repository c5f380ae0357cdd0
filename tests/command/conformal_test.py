"""calibrate and anomalies, and the other calibrations of fit and predict."""

import csv
import json
import math
import random
import unittest
from pathlib import Path

from support import Command, as_csv, make_rows

FAST = ("--model", "gp", "--epochs", "10")


def text_rows(rows):
    return [[str(cell) for cell in row] for row in rows]


class Conformal(Command):
    def table(self, *arguments):
        result = self.call(*arguments)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.said = result.stderr
        return list(csv.DictReader(result.stdout.splitlines()))

    def column(self, name, *arguments):
        return [round(float(row[name]), 6) for row in self.table(*arguments)]

    def counted(self):
        return self.file(as_csv(text_rows((i, 0, 2) for i in range(1, 20)), "y,mean,sd"), "old.csv")

    def test_calibrate_takes_the_score_from_the_columns(self):
        old, new = self.counted(), self.file("id,sd,mean\n=a,1,100\n", "new.csv")
        self.assertEqual(self.column("upper", "calibrate", old, new), [109])
        self.assertEqual(self.column("lower", "calibrate", old, new, "--score", "absolute"), [82])
        self.assertEqual(self.column("lower", "calibrate", old, new, "--sides", "upper"), [-math.inf])
        row = self.table("calibrate", old, new, "--quantiles", "0.9", "--above", "105.2", "--keep", "id")[0]
        self.assertEqual((round(float(row["quantile_0.9"]), 6), row["above_105.2"], row["id"]), (109, "0.475", "'=a"))
        self.refuses(1, "has no column 'sd'", "calibrate", old, self.file("mean\n1\n"))
        self.refuses(1, "row 2 has no 'mean'", "calibrate", old, self.file("mean,sd\n1,1\n,1\n"))
        self.refuses(1, "must be finite, and above 0", "calibrate", old, self.file("mean,sd\n1,0\n"))
        self.refuses(2, "need --online", "calibrate", old, new, "--step", "0.1")

    def test_a_range_is_stated_or_lifted(self):
        old, new = self.counted(), self.file("sd,mean\n1,3\n", "new.csv")
        self.assertEqual(self.column("lower", "calibrate", old, new, "--target-range", "0:"), [0])
        self.assertEqual(self.column("upper", "calibrate", old, new, "--target-range=-5:10"), [12])
        self.assertIn("do not keep to it", self.said)
        self.assertEqual(self.column("lower", "calibrate", old, new, "--target-range=1:", "--online=aci"), [1])
        self.refuses(1, "lies outside --target-range", "calibrate", old, new, "--target-range=2:", "--online=aci")
        for wrong, cause in (
            ("0", "LOW:HIGH"),
            ("a:", "no number"),
            ("3:1", "must come first"),
            ("nan:", "come first"),
        ):
            self.refuses(2, cause, "calibrate", old, new, "--target-range", wrong)
        draw = random.Random(1)
        table = self.file(as_csv(text_rows((draw.random(), abs(draw.gauss(0, 1))) for _ in range(40)), "x,y"))
        model = str(self.folder / "model.tgp")
        for options, stays in (([], True), (["--target-range", ":"], False)):
            said = self.call("fit", table, "-o", model, "--transform=none", *options).stderr
            self.assertEqual("stay at or above 0" in said, stays)
            self.assertEqual(min(self.column("lower", "predict", model, table)) >= 0, stays)

    def test_calibrate_names_tiny_and_unseen_groups(self):
        rows = [("A", i, 0) for i in range(1, 20)] + [("B", i, 0) for i in range(1, 4)]
        old, new = self.file(as_csv(text_rows(rows), "g,y,mean"), "old.csv"), self.file("g,mean\nA,0\nB,0\nC,0\n")
        self.assertEqual(self.column("upper", "calibrate", old, new, "--group", "g"), [18, math.inf, math.inf])
        self.assertRegex(self.said, "'B'.*'C'")

    def test_calibrate_weighs_rows(self):
        rows = [(i, 0, 1 if i < 19 else 21) for i in range(1, 20)]
        old, new = self.file(as_csv(text_rows(rows), "y,mean,w"), "old.csv"), self.file("mean,w\n0,1\n")
        self.assertEqual(self.column("upper", "calibrate", old, new, "--weight", "w", "--alpha", "0.3"), [19])
        self.assertIn("effective sample size of 3", self.said)

    def test_calibrate_learns_a_shift(self):
        draw = random.Random(1)
        old, new = (
            self.file(as_csv(text_rows((x, math.exp(x) * draw.gauss(0, 1), 0) for x in xs), "x,y,mean"), name)
            for name, xs in (
                ("old.csv", [draw.gauss(0, 1) for _ in range(500)]),
                ("new.csv", [draw.gauss(1, 0.5) for _ in range(500)]),
            )
        )
        plain, weighted = (min(self.column("upper", "calibrate", old, new, *way)) for way in ([], ["--shift", "x"]))
        self.assertGreater(weighted, 1.4 * plain)

    def test_an_online_calibration_resumes(self):
        online = ("--online", "aci", "--step", "0.05", "--score", "absolute", "--state", str(self.folder / "state"))
        old, days = self.counted(), ["y,mean\n1,0\n30,0\n", "y,mean\n30,0\n,0\n"]
        ends = [end for day in days for end in self.column("upper", "calibrate", old, self.file(day), *online)]
        self.assertEqual(ends, [18, 18, 19, math.inf])
        self.refuses(2, "was made with", "calibrate", old, self.file(days[0]), *online, "--alpha", "0.2")

    def test_fit_keeps_groups_that_are_no_input(self):
        rows = [["1.0" if i % 2 else "2", *row] for i, row in enumerate(make_rows(160))]
        model = str(self.folder / "model")
        self.table("fit", self.file(as_csv(rows, "g,a,b,y")), "-o", model, "--group", "g", "--ignore", "g", *FAST)
        ends = self.column("upper", "predict", model, self.file("a,b,g\n0,0,1\n0,0,2\n0,0,3\n"))
        self.assertEqual([math.isfinite(end) for end in ends], [True, True, False])
        self.assertIn("'3'", self.said)
        self.refuses(1, "each row's group", "predict", model, self.file("a,b\n0,0\n"))

    def test_ordinal_predictions_have_class_probabilities(self):
        data = self.file(as_csv([[a, b, str(round(float(y) / 8))] for a, b, y in make_rows(100)]))
        model = str(self.folder / "model")
        self.table("fit", data, "-o", model, "--ordinal", "--inducing", "8", "--epochs", "20")
        row = self.table("predict", model, data)[0]
        self.assertAlmostEqual(sum(float(row[name]) for name in row if name.startswith("p_")), 1)
        self.assertIn(f"p_{row['lower']}", row)

    def test_a_study_has_diagnostics(self):
        data = self.file(as_csv(make_rows(200)))
        run = json.loads(
            self.call("study", data, "--seeds", "1", "--conformal", "cv+", "--folds", "3", "--json", *FAST).stdout
        )["runs"][0]
        self.assertEqual(
            (run["rows"], run["calibration_rows"], sum(part["rows"] for part in run["by_width"])), (200, 160, 40)
        )
        self.assertGreaterEqual(run["interval_score"], run["width"])
        self.assertLess(run["chance_lowest"], 0.9)

    def test_rounded_rows_that_repeat_raise_no_false_alarm(self):
        usual, new = (
            self.file(
                as_csv(
                    [
                        [f"{float(cell) / scale:.0f}" for cell, scale in zip(row, (0.3, 0.3, 20), strict=True)]
                        for row in make_rows(600, seed)
                    ]
                ),
                name,
            )
            for seed, name in ((1, "usual.csv"), (2, "new.csv"))
        )
        self.table("anomalies", usual, new, "--unusual", "inputs")
        self.assertIn("no lasting change", self.said)

    def test_anomalies(self):
        usual, rows, report = (
            self.file(as_csv(make_rows(400)), "usual.csv"),
            make_rows(10, 1),
            str(self.folder / "report.html"),
        )
        rows[3][2], rows[7][0] = "90", "9"
        new = self.file(as_csv(rows))
        for what, expected in (("inputs", 7), ("target", 3)):
            flags = self.column(
                "anomaly", "anomalies", usual, new, "--unusual", what, "--fdr", "0.15", "--report", report, *FAST
            )
            self.assertEqual([row for row, flag in enumerate(flags) if flag], [expected])
        self.assertIn("Flagged 1 of 10", Path(report).read_text())
        moved = self.file(as_csv([[a, b, str(float(y) + 4)] for a, b, y in make_rows(60, 2)]))
        self.table("anomalies", usual, moved, *FAST)
        self.assertIn("stopped resembling", self.said)
        self.refuses(1, "no new row has a 'y'", "anomalies", usual, self.file("a,b\n0,0\n"))


if __name__ == "__main__":
    unittest.main()
