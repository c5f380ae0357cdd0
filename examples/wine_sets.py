"""Sets of wine grades, beside the grades that rounding a regression interval gives."""

import math
import random
import tempfile
from pathlib import Path
from statistics import mean

from tables import check, given_table, parse, read, report_options, tapegp, write

SEEDS = 5


def main() -> None:
    path = given_table("the UCI table of red wines, with quality last")
    rows = list({tuple(row.values()): row for row in read(path)}.values())  # copies would leak into the test rows
    held = len(rows) // 5
    found = {"ordinal": [], "rounded": [], "within": []}
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "wine.tgp")
        for seed in range(SEEDS):
            random.Random(seed).shuffle(rows)
            train, test = write(Path(folder, "train.csv"), rows[held:]), write(Path(folder, "test.csv"), rows[:held])
            for options, ways in (
                (["--ordinal"], {"ordinal": (int, int)}),
                ([], {"rounded": (round, round), "within": (math.ceil, math.floor)}),
            ):
                tapegp("fit", train, "-o", model, *options)
                for p in parse(tapegp("predict", model, test, "--keep", "quality").splitlines()):
                    for way, (first, last) in ways.items():
                        grades = range(first(p["lower"]), last(p["upper"]) + 1)
                        found[way].append((p["quality"] in grades, len(grades)))
    if report_options():
        tapegp("study", path, "--ordinal", "--model", "auto", *report_options())

    coverage, size = ({way: mean(pair[i] for pair in pairs) for way, pairs in found.items()} for i in (0, 1))
    print(
        f"The grades within a regression interval: {size['within']:.2f} on average, covering {coverage['within']:.1%}."
    )
    chance = 2 * math.sqrt(0.09 * 2 / held / SEEDS)
    check(
        {
            f"the sets cover {coverage['ordinal']:.1%}, which is at least 90% less {chance:.1%}": coverage["ordinal"]
            >= 0.9 - chance,
            f"they hold {size['ordinal']:.2f} grades, no more than rounding's {size['rounded']:.2f}": size["ordinal"]
            <= size["rounded"],
        }
    )


if __name__ == "__main__":
    main()
