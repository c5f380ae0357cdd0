"""What the examples on real data share: running tapegp on rows, and checking the figures."""

import csv
import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

TAPEGP = os.environ.get("TAPEGP", Path(__file__).resolve().parent.parent / "build/tapegp")
Row = dict[str, float]


def given_table(what: str) -> Path:
    if len(sys.argv) < 2:
        print(f"Skipped: give {what}, and then a name for the report if you want one.")
        sys.exit(0)
    return Path(sys.argv[1])


def report_options() -> list[str]:
    return ["--report", sys.argv[2]] if len(sys.argv) > 2 else []


def parse(lines: Iterable[str]) -> list[Row]:
    return [
        {name: float(cell) for name, cell in row.items() if cell and name != "flag"} for row in csv.DictReader(lines)
    ]


def read(path: Path) -> list[Row]:
    return parse(path.read_text().splitlines())


def write(path: Path, rows: list[Row]) -> Path:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def tapegp(*arguments: object) -> str:
    result = subprocess.run([TAPEGP, *map(str, arguments)], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(result.stderr)
    return result.stdout


def check(claims: dict[str, bool]) -> None:
    for claim, holds in claims.items():
        print("yes:" if holds else "NO: ", claim)
    sys.exit(0 if all(claims.values()) else 1)
