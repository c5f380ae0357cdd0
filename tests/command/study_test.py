import json
import math
import os
import pty
import re
import subprocess
import unittest
from pathlib import Path

from support import ROWS, TAPEGP, Command, as_csv, make_rows

QUICK = ["--epochs", "3", "--seeds", "1", "--inducing", "8"]


class Study(Command):
    def runs(self, *arguments, **options):
        result = self.call("study", *arguments, "--json", **options)
        self.assertEqual(result.returncode, 0, result.stderr)
        runs = json.loads(result.stdout)["runs"]
        for run in runs:
            self.assertGreater(run.pop("seconds"), 0)
        return runs

    def test_json_has_a_run_for_each_model_and_seed(self):
        runs = self.runs("--model", "gp,ne-svgp", self.file(as_csv(ROWS)), "--seeds", "7,8", "--epochs", "4")
        self.assertEqual(
            [(r["model"], r["seed"]) for r in runs], [("gp", 7), ("gp", 8), ("ne-svgp", 7), ("ne-svgp", 8)]
        )
        self.assertEqual((runs[0]["rows"], runs[0]["epochs"], runs[0]["stopped_by"]), (60, 4, "epoch limit"))
        self.assertGreater(runs[0]["r2"], 0.8)
        self.assertGreater(runs[0]["target_sd"], 5)
        self.assertLessEqual({"raw_coverage", "raw_width", "coverage", "width"}, set(runs[0]))

    def test_table_shows_mean_and_sd(self):
        arguments = [self.file(as_csv(ROWS)), "--seeds", "1,2", "--epochs", "3", "--model", "gp", "--batch-size", "16"]
        first, second = (run["r2"] for run in self.runs(*arguments))
        result = self.call("study", *arguments)
        self.assertIn(f"{(first + second) / 2:.3f} ± {abs(first - second) / math.sqrt(2):.3f}", result.stdout)
        self.assertIn("batches of 16 rows by adam, then conditioned exactly on all 36", result.stdout)
        self.assertEqual(result.stderr, "Predicting y from 2 inputs: a, b.\n")

    def test_each_option_takes_effect(self):
        data = self.file(as_csv(ROWS))
        plain = self.runs(data, *QUICK)
        for option in [
            "--alpha=0.3",
            "--score=absolute",
            "--dtype=f32",
            "--batch-size=9",
            "--learning-rate=0.1",
            "--target=a",
            "--ignore=b",
            "--kernel=matern32(columns=[1,2]) + linear",
            "--mean=linear",
            "--widths=8,2",
            "--activation=tanh",
            "--dropout=0",
            "--optimiser=sgd",
            "--warp",
            "--noise-head",
            "--prior-weight=100",
        ]:
            self.assertNotEqual(self.runs(data, *QUICK, option), plain, option)

    def test_counts_take_effect_and_are_decimal(self):
        data = self.file(as_csv(ROWS))
        run = self.runs(data, "--model=svgp", "--seeds=010", "--epochs=0200", "--patience=0")[0]
        self.assertEqual((run["seed"], run["epochs"]), (10, 200))
        self.assertLess(self.runs(data, "--model=ne-gp", "--seeds=1", "--patience=1")[0]["epochs"], 100)
        few, more = (self.runs(data, "--model=svgp", "--seeds=1", f"--inducing={m}")[0]["r2"] for m in (1, 20))
        self.assertLess(few, more)

    def test_the_same_table_gives_the_same_result_in_another_process(self):
        plain = self.runs(self.file(as_csv(ROWS)), *QUICK)
        for text, *options in [
            ("\ufeff" + as_csv(ROWS, end="\r\n"), "--target", "y"),
            (as_csv(ROWS, end="\r"),),
            (as_csv(ROWS, end="\n\n") + ",,\n",),
            (as_csv(ROWS, '"a","b, too", y', separator=" , ").rstrip(),),
            (as_csv(ROWS, None), "--header", "no"),
            (as_csv(ROWS, "1,2,3"), "--header", "yes"),
            (as_csv([[y, "text", a, b] for a, b, y in ROWS], "y,id,a,b"), "--target", "1", "--ignore", "id"),
        ]:
            self.assertEqual(self.runs(self.file(text), *QUICK, *options), plain, text[:40])
        self.assertEqual(self.runs("-", *QUICK, input=as_csv(ROWS)), plain)
        self.assertEqual(self.runs(self.file(as_csv(ROWS)), *QUICK, "--threads=1"), plain)

    def test_a_kernel_can_name_columns(self):
        data = self.file(as_csv(ROWS))
        by_name, by_number, other = (self.runs(data, *QUICK, "--model=gp", f"--kernel=rbf(columns={c})") for c in "a1b")
        self.assertEqual(by_name, by_number)
        self.assertGreater(by_name[0]["r2"], other[0]["r2"] + 0.5)
        self.refuses(2, "or its name: a, b", "study", data, "--model=gp", "--kernel=rbf(columns=y)")

    def test_splits(self):
        for seed, (name, count) in enumerate([("train", 40), ("calibration", 15), ("test", 7)]):
            self.file(as_csv(make_rows(count, seed)), f"{name}.csv")
        run = self.runs("--splits", str(self.folder), *QUICK)[0]
        self.assertEqual([run[key] for key in ("train_rows", "calibration_rows", "test_rows")], [40, 15, 7])
        self.file(as_csv([row[::-1] for row in make_rows(7, 2)], "y,b,a"), "test.csv")
        self.assertEqual(self.runs("--splits", str(self.folder), *QUICK)[0], run)
        self.file(as_csv(ROWS, "a,c,y"), "test.csv")
        self.refuses(1, "test.csv has no column 'b'", "study", "--splits", str(self.folder))

    def test_bad_data_exits_with_1(self):
        for cause, text in [
            ("line 62, column 2 (b): 'oops'", as_csv([*ROWS, ["1", "oops", "2"]])),
            ("no rows", ""),
            ("no rows", "a,b,y\n"),
            ("need 9 calibration rows", as_csv(ROWS[:30])),
        ]:
            self.refuses(1, cause, "study", self.file(text))
        self.refuses(1, "No such file", "study", str(self.folder / "absent.csv"))
        self.refuses(1, "folder", "study", str(self.folder))
        self.refuses(1, "one of: 'a', 'b', 'y'", "study", self.file(as_csv(ROWS)), "--target", "z")

    def test_bad_usage_exits_with_2(self):
        data = self.file(as_csv(ROWS))
        for cause, option in [
            ("alpha is 1.5", "--alpha=1.5"),
            ("ne-svgp", "--model=forest"),
            ("normalized", "--score=1"),
            ("epochs is -1", "--epochs=-1"),
            ("negative", "--seeds=-1"),
            ("threads", "--threads=-2"),
            ("inducing", "--inducing=0"),
            ("--what", "--what"),
            ("rbf + matern\n        ^", "--kernel=rbf + matern"),
            ("from 1 to 32", "--kernel=rbf(columns=33)"),
        ]:
            self.refuses(2, cause, "study", data, option)
        self.refuses(2, "DATA or --splits", "study")
        self.refuses(2, "study")

    def test_a_terminal_gets_a_progress_bar(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        subprocess.run(
            [TAPEGP, "study", self.file(as_csv(ROWS)), *QUICK, "--threads=1"],
            stdout=subprocess.DEVNULL,
            stderr=theirs,
            check=True,
        )
        os.close(theirs)
        self.assertIn(b"ne-gp, seed 1, epoch 1", os.read(ours, 4096))

    def test_info(self):
        text = self.call("info", env=os.environ | {"OMP_NUM_THREADS": "3"}).stdout
        for expected in ("tapegp 0.", "BLAS kernel: ", "threads: 3", "GPU"):
            self.assertIn(expected, text)

    @unittest.skipUnless("avx2" in Path("/proc/cpuinfo").read_text(), "this processor has no AVX2")
    def test_info_names_the_cure_for_a_slow_blas_kernel(self):
        text = self.call("info", env=os.environ | {"OPENBLAS_CORETYPE": "Prescott"}).stdout
        cure = re.search(r"products are slow; set OPENBLAS_CORETYPE=(\w+)", text)
        self.assertIsNotNone(cure, text)
        self.assertNotIn("slow", self.call("info", env=os.environ | {"OPENBLAS_CORETYPE": cure[1]}).stdout)


if __name__ == "__main__":
    unittest.main()
