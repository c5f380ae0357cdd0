"""Hourly bike rentals, an hour ahead, beside a calibrated forecast of the same hour last week."""

import tempfile
from pathlib import Path
from statistics import mean

from tables import Row, check, given_table, parse, read, report_options, tapegp, write


def interval_score(ends: list[Row], targets: list[float]) -> float:
    return mean(
        e["upper"] - e["lower"] + 20 * max(0, e["lower"] - y, y - e["upper"])
        for e, y in zip(ends, targets, strict=True)
    )


def main() -> None:
    path = given_table("the UCI table of hourly bike rentals, with no dates and with cnt last")
    known = ("--known", "hr,weekday,workingday,holiday")
    ours = parse(tapegp("forecast", path, "--backtest", *known, *report_options()).splitlines())
    targets = [row["actual"] for row in ours]
    hits = [row["lower"] <= row["actual"] <= row["upper"] for row in ours]
    worst = min(sum(hits[first : first + 500]) for first in range(len(hits) - 499)) / 500

    # Some hours are absent, so last week's is found by its weekday and hour.
    latest, naive = {}, []
    for row in read(path):
        naive.append({"y": row["cnt"], "mean": latest.get((row["weekday"], row["hr"]), 0)})
        latest[row["weekday"], row["hr"]] = row["cnt"]
    with tempfile.TemporaryDirectory() as folder:
        old = write(Path(folder, "old.csv"), naive[len(naive) // 2 : -len(ours)])
        new = write(Path(folder, "new.csv"), naive[-len(ours) :])
        ways = ([], ["--online", "aci"], ["--online", "pid"])
        theirs = min(interval_score(parse(tapegp("calibrate", old, new, *way).splitlines()), targets) for way in ways)

    score, unbounded = interval_score(ours, targets), mean(row["upper"] == float("inf") for row in ours)
    check(
        {
            f"{mean(hits):.2%} of {len(hits)} hours are covered, which is 90 ± 1%": abs(mean(hits) - 0.9) <= 0.01,
            f"the worst 500 hours have {worst:.1%}, which is at least 85%": worst >= 0.85,
            f"{unbounded:.1%} are unbounded, which is under 1%": unbounded < 0.01,
            f"the interval score is {score:.0f}, at least 30% below last week's best, {theirs:.0f}": score
            <= 0.7 * theirs,
        }
    )


if __name__ == "__main__":
    main()
