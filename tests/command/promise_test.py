"""Subjects, outliers, rows that are not data, online states and launchers."""

import csv
import datetime
import json
import os
import random
import subprocess
import unittest

from support import TAPEGP, Command, as_csv, make_rows

FAST = ("--model", "gp", "--epochs", "10")


def visits(subjects, each, seed=0):
    draw = random.Random(seed)
    people = [(str(1000 * seed + i), draw.gauss(0, 3)) for i in range(subjects)]
    doses = [(name, own, draw.random()) for name, own in people for _ in range(each)]
    return as_csv([[name, str(dose), str(own + dose + draw.gauss(0, 0.3))] for name, own, dose in doses], "who,dose,y")


class Promise(Command):
    def run_well(self, *arguments):
        result = self.call(*arguments)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.said = result.stderr
        return result.stdout

    def fit(self, text, *options):
        self.model = str(self.folder / "model.tgp")
        return json.loads(self.run_well("fit", self.file(text), "-o", self.model, "--json", *options))

    def table(self, *arguments):
        return list(csv.DictReader(self.run_well(*arguments).splitlines()))

    def test_a_subject_is_found_or_named(self):
        self.assertIn("new subject (approximately)", self.fit(visits(40, 5))["promise"])
        self.assertIn("share their who", self.said)
        summary = self.fit(visits(40, 5), "--subject", "who", *FAST)
        self.assertEqual((summary["inputs"], summary["calibration_rows"]), (["dose"], 50))
        self.assertIn("With 10 calibration subjects", self.said)
        self.assertEqual(self.table("predict", self.model, self.file("dose\n0.5\n"), "--alpha=0.05")[0]["upper"], "inf")
        self.assertIn("need 19 calibration subjects", self.said)
        study = self.run_well("study", self.file(visits(50, 4)), "--subject=who", "--seeds=1", *FAST)
        self.assertIn("a row of a new subject", study)
        data = self.file(visits(40, 5))
        self.refuses(2, "inform each other", "fit", data, "-o", self.model, "--subject=who", "--conformal=full", *FAST)
        held = self.file(as_csv([["0.5", "1"]] * 3, "dose,y"), "held.csv")
        self.refuses(1, "'who', the subject", "fit", data, "-o", self.model, "--subject=who", "--calibration", held)

    def test_outliers_are_named_by_line(self):
        rows = make_rows(100)
        rows[10][2] = "52000"
        held = ("--calibration", self.file(as_csv(make_rows(20, 1)), "held.csv"))
        self.assertEqual(self.fit(as_csv(rows), *held)["outlier_lines"], [12])
        self.assertIn("12 (52000)", self.said)
        self.assertEqual(self.fit(as_csv(rows), *held, "--keep-outliers")["outlier_lines"], [])

    def test_capped_inducing_points_are_told(self):
        self.fit(as_csv(make_rows(40)), "--model=svgp", "--epochs=1")
        self.assertIn("only 30 distinct points", self.said)

    def test_one_row_in_gives_one_row_out(self):
        rows = make_rows(8, 1)
        clean = self.file(as_csv([[f"r{i}", *row] for i, row in enumerate(rows)], "name,a,b,y"), "clean.csv")
        lines = (self.folder / "clean.csv").read_text().splitlines()
        gappy = self.file("\n".join([*lines[:3], ",,,", *lines[3:], "Total,1,2,400", ""]), "gappy.csv")
        self.fit(as_csv(make_rows(100)), *FAST)
        usual = self.file(as_csv(make_rows(100)))
        for command in (("predict", self.model), ("calibrate", "--mean=a", usual), ("anomalies", *FAST, usual)):
            expected, found = (self.table(*command, new, "--keep=name") for new in (clean, gappy))
            odd = [{key: cell for key, cell in found.pop(place).items() if cell} for place in (9, 2)]
            self.assertEqual(odd, [{"name": "Total", "flag": "total row"}, {"flag": "empty row"}], command)
            self.assertEqual([row | {"flag": ""} for row in found], [row | {"flag": ""} for row in expected], command)

    def test_a_dead_sensor_is_flagged_and_a_clock_is_not(self):
        days = (str(datetime.date(2020, 1, 1) + datetime.timedelta(i)) for i in range(500))
        rows = [[day, str(0.5 * i), *row] for i, (day, row) in enumerate(zip(days, make_rows(500, 2), strict=True))]
        rows[400][4] = "-150"
        usual, new = (
            self.file(as_csv(part, "on,clock,a,b,y"), name) for part, name in ((rows[:300], "a"), (rows[300:], "b"))
        )
        for what in ("target", "row"):
            found = self.table("anomalies", usual, new, "--unusual", what, *FAST)
            self.assertEqual((found[100]["anomaly"], found[100]["flag"]), ("1", "far beyond every calibration score"))
            self.assertIn("not by a p-value: row 101", self.said)
            self.assertIn("no lasting change", self.said)
            self.assertIn("has moved on: on, clock", self.said)

    def online(self, seed, digits, count=40):
        draw = random.Random(seed)
        return [["0", f"{draw.gauss(0, 1 + seed):.{digits}f}"] for _ in range(count)]

    def test_an_online_state_counts_each_row_once(self):
        for digits in (9, 0):
            first = self.file(as_csv(self.online(0, digits), "mean,y"), "first.csv")
            rows, states = self.online(1, digits), []
            for name, days in ((f"once{digits}", [rows]), (f"again{digits}", [rows[:25], rows[:25], rows[10:], rows])):
                state = ("--online", "pid", "--state", str(self.folder / name))
                for day in days:
                    found = self.table("calibrate", first, self.file(as_csv(day, "mean,y")), *state)
                states.append((self.folder / name).read_bytes())
            self.assertEqual(states[0], states[1])
            self.assertEqual([row["flag"] for row in found], ["counted before"] * 40)
            other = self.file(as_csv(self.online(2, digits), "mean,y"))
            self.refuses(1, "another table", "calibrate", other, first, *state)

    def test_online_runs_at_once_lose_no_row(self):
        first = self.file(as_csv(self.online(0, 9), "mean,y"), "first.csv")
        state = ("--online", "pid", "--state", str(self.folder / "state"))
        days = [self.file(as_csv(self.online(day, 9, 3000), "mean,y"), f"{day}.csv") for day in range(1, 7)]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        runs = [subprocess.Popen([TAPEGP, "calibrate", first, day, *state], **quiet) for day in days]
        self.assertEqual([run.wait() for run in runs], [0] * 6)
        self.run_well("calibrate", first, first, *state)
        self.assertIn("after 18000 targets", self.said)

    def test_processes_that_cannot_be_joined_do_not_each_train(self):
        command = ("fit", self.file(as_csv(make_rows(30))), "-o", str(self.folder / "model.tgp"), *FAST)
        for launcher in ({"PMI_SIZE": "4", "PMI_RANK": "0"}, {"SLURM_STEP_NUM_TASKS": "2", "SLURM_PROCID": "0"}):
            result = self.call(*command, env=os.environ | launcher)
            self.assertEqual(result.returncode, 2)
            self.assertIn("each would train alone", result.stderr)
            self.assertFalse((self.folder / "model.tgp").exists())
        self.assertEqual(self.call(*command, "--alone", env=os.environ | launcher).returncode, 0)
        script = {"SLURM_NTASKS": "4", "SLURM_PROCID": "0"}
        self.assertEqual(self.call(*command, env=os.environ | script).returncode, 0)


if __name__ == "__main__":
    unittest.main()
