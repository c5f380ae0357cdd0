"""Public data sets as their publishers saved them, from the folders TAPEGP_RAW (beside mcycle.csv) and TAPEGP_DATA."""

import csv
import json
import os
import statistics
import sys
import unittest
from pathlib import Path

from support import Command

# The options that the publisher's notes call for; then the rows with a target, all rows, and the inputs.
RAW = {
    "winequality-red.csv": ([], 1599, 1599, 11),
    "AirQualityUCI.csv": (["--target=C6H6(GT)", "--missing=-200"], 1959, 2000, 14),
    "ENB2012_data.csv": (["--target=Heating Load", "--ignore=Cooling Load"], 768, 1296, 8),  # 528 are empty
    "airquality.csv": (["--target=Ozone"], 116, 153, 5),
    "diamonds.csv": (["--target=price"], 2500, 2500, 9),
    "auto-mpg.data": (["--target=1"], 398, 398, 8),
    "auto_imports.csv": ([], 201, 201, 25),
    "abalone.csv": ([], 4177, 4177, 8),
    "bike-day.csv": ([], 731, 731, 14),
    "co2_mm_mlo.csv": (["--target=average", "--row-names=no", "--missing=-1,-9.99,-0.99"], 750, 750, 7),
    "GLB.Ts+dSST.csv": (["--target=J-D", "--missing=***"], 140, 141, 18),
}
ORIGINAL = {
    "concrete.txt": ([], 1030, 1030, 8),
    "power-plant.txt": ([], 9568, 9568, 4),
    "naval-propulsion-plant.txt": (["--ignore=18"], 11934, 11934, 16),
}


class PublishedFiles(Command):
    def test_each_is_fitted_and_predicted(self):
        model = str(self.folder / "model.tgp")
        for variable, files in (("TAPEGP_RAW", RAW), ("TAPEGP_DATA", ORIGINAL)):
            for name, (options, labelled, rows, inputs) in files.items():
                with self.subTest(name):
                    path = Path(os.environ[variable]) / name
                    result = self.call("fit", path, "-o", model, "--json", "--model=svgp", "--epochs=1", *options)
                    self.assertEqual(result.returncode, 0, result.stderr)
                    summary = json.loads(result.stdout)
                    self.assertEqual((summary["rows"], len(summary["inputs"])), (labelled, inputs))
                    predicted = self.call("predict", model, path, *(o for o in options if "row-names" in o))
                    self.assertEqual(predicted.stdout.count("\n"), rows + 1, predicted.stderr)

    def test_traps_are_named(self):
        raw, output = Path(os.environ["TAPEGP_RAW"]), ["-o", str(self.folder / "model.tgp"), "--epochs=0"]
        self.refuses(1, "7 names over 8 columns", "fit", raw / "co2_mm_mlo.csv", "--target=average", *output)
        self.refuses(1, "--missing=-200", "fit", raw / "AirQualityUCI.csv", "--target=C6H6(GT)", *output)
        notes = self.call("fit", raw / "bike-day.csv", "--model=svgp", *output).stderr
        for note in ("instant only numbers the rows", "exactly from casual, registered.", "time order, by dteday"):
            self.assertIn(note, notes)

    def test_the_band_widens_after_the_motorcycle_crash(self):
        data, model = Path(os.environ["TAPEGP_RAW"]).parent / "mcycle.csv", str(self.folder / "model.tgp")
        self.call("fit", data, "-o", model)
        widths = {False: [], True: []}
        for row in csv.DictReader(self.call("predict", model, data, "--keep=times").stdout.splitlines()):
            widths[float(row["times"]) > 14].append(float(row["upper"]) - float(row["lower"]))
        self.assertGreater(statistics.mean(widths[True]), 3 * statistics.mean(widths[False]))


if __name__ == "__main__":
    if not (os.environ.get("TAPEGP_RAW") and os.environ.get("TAPEGP_DATA")):
        print("Skipped: TAPEGP_RAW and TAPEGP_DATA do not name the folders of the published files.")
        sys.exit()
    unittest.main()
