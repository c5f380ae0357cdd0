"""Classes, other likelihoods and several outputs, through the command."""

import csv
import json
import unittest

from support import Command, as_csv, make_rows

QUICK = ("--model=svgp", "--inducing=8", "--epochs=100", "--learning-rate=0.05")


def labelled(count, seed, labels=("FALSE", "TRUE")):
    return [[a, b, labels[float(y) > 50]] for a, b, y in make_rows(count, seed)]


class Targets(Command):
    def fit(self, text, *options):
        self.model = str(self.folder / "model")
        result = self.call("fit", self.file(text), "-o", self.model, "--json", *QUICK, *options)
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(result.stdout)

    def predict(self, text, *options):
        result = self.call("predict", self.model, self.file(text, "new.csv"), *options)
        self.assertEqual(result.returncode, 0, result.stderr)
        return list(csv.DictReader(result.stdout.splitlines())), result.stderr

    def test_truth_values_are_classes_and_a_new_class_is_a_miss(self):
        self.assertEqual(self.fit(as_csv(labelled(120, 0)))["classes"], ["FALSE", "TRUE"])
        rows, notes = self.predict("a,b,y\n-1.5,0,false\n,,\n1.5,0,perhaps\n", "--sets=adaptive")
        self.assertEqual(list(rows[0]), ["class", "set", "p_FALSE", "p_TRUE", "flag"])
        self.assertEqual([(row["class"], row["set"]) for row in rows], [("FALSE",) * 2, ("", ""), ("TRUE",) * 2])
        self.assertIn("50.0% are covered", notes)
        self.assertIn("does not know, which no set can hold and the log loss leaves out: 1", notes)
        self.refuses(2, "no sides", "predict", self.model, self.file("a,b\n1,2\n"), "--sides=each")

    def test_zeros_and_ones_are_classes_on_request(self):
        text = as_csv(labelled(80, 0, "01"))
        self.assertIn("To classify it, give it to --text", " ".join(self.fit(text)["notes"]))
        self.refuses(2, "--sets is for", "predict", self.model, self.file(text), "--sets=adaptive")
        for option in ("--text=y", "--likelihood=bernoulli", "--likelihood=softmax"):
            self.assertEqual(self.fit(text, option)["classes"], ["0", "1"])

    def test_a_label_stays_text(self):
        text = as_csv(labelled(120, 0, ("=1+1", "<b>")))
        page = self.folder / "page.html"
        self.fit(text, "--report", str(page))
        self.assertEqual(self.predict("a,b\n-1.5,0\n")[0][0]["class"], "'=1+1")
        self.assertIn("&#60;b&#62;", page.read_text())

    def test_a_bar_in_a_label_is_escaped(self):
        self.fit(as_csv(labelled(120, 0, ("a|b", "c"))))
        row = self.predict("a,b\n-1.5,0\n", "--alpha", "0.001")[0][0]
        self.assertEqual((row["class"], row["set"]), ("a|b", "a\\|b|c"))

    def test_what_is_no_class_is_refused(self):
        names = self.file(as_csv([[a, b, f"name {a}"] for a, b, _ in make_rows(60)]), "names.csv")
        labels = self.file(as_csv(labelled(60, 0)), "labels.csv")
        self.refuses(1, "so it is no class", "study", names)
        self.refuses(1, "'FALSE' in every row", "fit", self.file(as_csv(labelled(60, 0, ("FALSE",) * 2))), "-o", "m")
        self.refuses(1, "holds labels", "forecast", labels)
        self.refuses(1, "holds labels", "anomalies", labels, self.file(as_csv(labelled(9, 1))))

    def test_several_outputs_with_gaps(self):
        rows = [
            [a, b, y, "" if i % 3 == 0 else f"{2 * float(y) + float(b):.3f}"]
            for i, (a, b, y) in enumerate(make_rows(200))
        ]
        text = as_csv(rows, "a,b,u,v")
        self.assertEqual(self.fit(text, "--target=u,v")["outputs"], ["u", "v"])
        found, notes = self.predict(text)
        self.assertEqual(list(found[0])[:5], ["mean_u", "sd_u", "lower_u", "upper_u", "mean_v"])
        self.assertIn("Of 133 rows with every target", notes)
        self.assertAlmostEqual(float(found[0]["mean_v"]), 2 * float(rows[0][2]), delta=10)
        self.assertEqual(self.predict("b,a\n0,1\n")[1], "")

    def test_counts_stay_at_or_above_0(self):
        text = as_csv([[a, b, str(int(max(0, float(y) - 50)))] for a, b, y in make_rows(100)])
        self.fit(text, "--likelihood=poisson")
        self.assertEqual(min(float(row["lower"]) for row in self.predict(text)[0]), 0)


if __name__ == "__main__":
    unittest.main()
