"""forecast, on tables as people keep them."""

import csv
import datetime
import json
import random
import unittest

from support import Command, as_csv


def months(count, level=100, seed=0):
    draw = random.Random(seed)
    return [
        [f"{2000 + t // 12}-{t % 12 + 1:02}-01", f"{level + t + 3 * (t % 12) + draw.gauss(0, 0.5):.2f}"]
        for t in range(count)
    ]


def monday(week):
    return datetime.date(2020, 10, 5) + datetime.timedelta(weeks=week)  # that year had 53


class Forecast(Command):
    def rows(self, rows, header, *options):
        result = self.call("forecast", self.file(as_csv(rows, header)), *options)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.said = result.stderr
        return list(csv.DictReader(result.stdout.splitlines()))

    def test_the_future_has_dates_and_the_summary_has_baselines(self):
        report = self.folder / "report.html"
        future = self.rows(months(48), "month,<y>", "--horizon", "3", "--report", str(report))
        self.assertEqual(list(future[0]), ["month", "step", "mean", "lower", "upper"])
        self.assertEqual([row["month"] for row in future], ["2004-01-01", "2004-02-01", "2004-03-01"])
        self.assertAlmostEqual(float(future[2]["mean"]), 156, delta=2)
        self.assertRegex(self.said, "for naive .* for seasonal naive")
        self.assertIn("measured, not guaranteed", self.said)
        self.assertNotIn("<y>", report.read_text())

    def test_a_backtest_has_its_actual_values(self):
        table = months(48)
        past = [row for row in self.rows(table, "month,y", "--backtest") if row["actual"]]
        self.assertGreater(len(past), 15)
        for row in past:
            month, y = table[int(row["row"]) - 1]
            self.assertEqual((row["month"], float(row["actual"])), (month, float(y)))
        summary = json.loads(self.call("forecast", self.file(as_csv(table, "month,y")), "--json").stdout)
        self.assertLess(summary["mean_absolute_error"], summary["seasonal_naive_error"] / 3)

    def test_order_copies_and_absent_rows_change_nothing(self):
        table = months(48)
        table[20][1] = ""
        clean = self.rows(table, "month,y", "--horizon", "2")
        untidy = [row for row in table if row[1]] + table[:5]
        random.Random(1).shuffle(untidy)
        self.assertEqual(self.rows(untidy, "month,y", "--horizon", "2"), clean)

    def test_series_are_found_stacked_or_interleaved(self):
        sizes = {"s10": 40, "s2": 30, "new": 2}
        stacked = [[name, *row] for name, count in sizes.items() for row in months(count, 10 * count)]
        found = self.rows(stacked, "shop,month,y")
        self.assertEqual(
            [(row["shop"], row["month"], row["flag"]) for row in found],
            [("new", "2000-03-01", "too few values"), ("s2", "2002-07-01", ""), ("s10", "2003-05-01", "")],
        )
        self.assertEqual(self.rows(sorted(stacked, key=lambda row: row[1]), "shop,month,y", "--series=shop"), found)

    def test_times_in_other_spellings(self):
        values = [str(t + t % 4) for t in range(24)]
        for header, time, after in (
            ("quarter", lambda t: f"{2000 + t // 4} Q{t % 4 + 1}", "2006Q1"),
            ("year,quarter", lambda t: f"{2000 + t // 4},Q{t % 4 + 1}", "2006Q1"),
            ("year,month", lambda t: f"{2000 + t // 12},{t % 12 + 1}", "2002-01"),
            ("Year,Month", lambda t: f"{2000 + t // 12},{datetime.date(2000, t % 12 + 1, 1):%b}", "2002-01"),
            ("date", lambda t: str(20240301 + t), "2024-03-25"),
            ("date", lambda t: f"{2000 + t // 12}-{t % 12 + 1:02}-01 00:00:00+01:00", "2002-01-01"),
            ("date", lambda t: f"{monday(t):%G-W%V}", "2021-03-22"),
            ("date", lambda t: f"{monday(t):%G%V}", "2021-03-22"),
            ("year,week", lambda t: f"{monday(t):%G,%V}", "2021-03-22"),
            ("year", lambda t: str(2000 + t), "2024"),
        ):
            future = self.rows([[time(t), y] for t, y in enumerate(values)], header + ",y")
            self.assertEqual(next(iter(future[0].values())), after)
        self.assertEqual(self.rows([[y] for y in values], "y")[0]["row"], "25")

    def test_rows_with_no_target_bring_the_known_inputs(self):
        draw, start = random.Random(1), datetime.date(2024, 1, 1)
        offers = [draw.random() < 0.3 for _ in range(80)]
        table = [
            [str(start + datetime.timedelta(t)), str(int(offer)), f"{50 + 30 * offer + draw.gauss(0, 1):.1f}"]
            for t, offer in enumerate(offers)
        ]
        future = self.rows([*table, ["2024-03-21", "1", ""], ["2024-03-22", "0", ""]], "day,offer,y", "--horizon=2")
        self.assertEqual([round(float(row["mean"]), -1) for row in future], [80, 50])

    def test_a_large_promotion_that_is_otherwise_blank_counts(self):
        table = [
            [str(monday(t)), "BOGOF" if t in (25, 45) else "", str(400 if t in (25, 45) else 20 + t * t % 7)]
            for t in range(60)
        ]
        ahead = [[str(monday(60)), "", ""], [str(monday(61)), "BOGOF", ""]]
        future = self.rows(table + ahead, "day,offer,y", "--horizon=2")
        self.assertLess(float(future[0]["mean"]), 30)
        self.assertGreater(float(future[1]["mean"]), 300)

    def test_one_late_target_makes_no_input_known(self):
        table = [[shop, month, y, y] for shop in ("007", "010", "7") for month, y in months(30, seed=int(shop))]
        table[-1][-1] = ""
        future = self.rows(table, "shop,month,till,y")
        self.assertEqual(sorted(row["shop"] for row in future), ["007", "010", "7"])
        self.assertIn("Not used: till", self.said)

    def test_refusals_name_the_cause(self):
        def refuses(code, cause, rows, *options):
            self.refuses(code, cause, "forecast", self.file(as_csv(rows, "month,y")), *options)

        refuses(1, "needs 8 values", months(7))
        refuses(1, "give 2000-02-01 two values", [*months(20), ["2000-02-01", "5"]])
        refuses(1, "not evenly spaced", [*months(40), ["2000-02-03", "5"]])
        refuses(1, "not evenly spaced", [[day[:-2] + end, y] for day, y in months(20) for end in ("01", "15")])
        refuses(2, "20 rows cannot show", months(20), "--seasons=120")
        refuses(2, "from 1 to 10000", months(20), "--horizon=10001")
        refuses(2, "takes no --transform", months(20), "--transform=log")


if __name__ == "__main__":
    unittest.main()
