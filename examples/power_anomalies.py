"""Finds faults that were planted in a power plant's output: 5% of new rows, moved by six residual sds."""

import os
import random
import tempfile
from pathlib import Path
from statistics import mean, pstdev

from tables import check, given_table, parse, read, report_options, tapegp, write


def trial(path: Path, seed: int, folder: Path) -> tuple[float, float]:
    """The share of the faults that are found, and of the flags that are false."""
    draw, rows = random.Random(seed), read(path)
    draw.shuffle(rows)
    usual, new = write(folder / "usual.csv", rows[len(rows) // 5 :]), rows[: len(rows) // 5]

    def judge(*options: str) -> list[dict[str, float]]:
        return parse(tapegp("anomalies", usual, write(folder / "new.csv", new), *options).splitlines())

    residual_sd = pstdev(row["PE"] - clean["mean"] for row, clean in zip(new, judge(), strict=True))
    faults = set(draw.sample(range(len(new)), len(new) // 20))
    for row in sorted(faults):
        new[row]["PE"] += draw.choice((-6, 6)) * residual_sd
    flags = {row for row, result in enumerate(judge(*report_options())) if result["anomaly"]}
    return len(flags & faults) / len(faults), len(flags - faults) / max(1, len(flags))


def main() -> None:
    path = given_table("the UCI table of a combined-cycle power plant, with PE last")
    with tempfile.TemporaryDirectory() as folder:
        trials = [trial(path, seed, Path(folder)) for seed in range(int(os.environ.get("TRIALS", "10")))]
    found, false = (mean(shares) for shares in zip(*trials, strict=True))
    chance = 2 * pstdev(share for _, share in trials) / len(trials) ** 0.5
    check(
        {
            f"{found:.1%} of the faults are found, which is at least 80%": found >= 0.8,
            f"{false:.1%} of the flags are false, which is at most 10%, give or take {chance:.1%}": false
            <= 0.1 + chance,
        }
    )


if __name__ == "__main__":
    main()
