"""The interval score of the default model's 90% intervals and of its peers', on the same splits.

Peers' results are kept in build/intervals, and used again; delete that folder to measure them afresh.
"""

import argparse
import csv
import json
import math
import os
import resource
import subprocess
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import fmean, geometric_mean, median, pstdev, quantiles

from compare import BENCH, BUILD, peer_python, use_fast_blas
from splits import SEEDS, write_splits

Result = dict[str, float]
ALPHA = 0.1
FEW_ROWS = 2000  # a table with fewer gets three splits
MOST_ROWS_FOR_A_GP = 8000
FIFTHS = [f"fifth {k}" for k in range(5)]
HEADS = ["Table", "Rows", "Coverage %", "Score", "Best trees", "Ratio", "RMSE ratio", "GPyTorch", "No inputs"]
HEADS += ["Fit s", "CatBoost s", "Rows a second"]


def timed(*arguments: str | Path) -> tuple[str, float]:
    """The output of tapegp on one thread, and its CPU seconds."""

    def seconds() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = seconds()
    done = subprocess.run([BUILD / "tapegp", *arguments, "--threads=1"], capture_output=True, check=True, text=True)
    return done.stdout, seconds() - start


def targets(lines: list[str]) -> list[float]:
    return [float(line.rpartition(",")[2]) for line in lines[1:]]


def interval_score(lower: float, upper: float, y: float) -> float:
    return upper - lower + 2 / ALPHA * max(0, lower - y, y - upper)


def ours(splits: Path) -> Result:
    """As it is used: `fit` gets the peers' training and calibration rows in one table, and splits them itself."""
    training, calibration, test = (
        (splits / f"{part}.csv").read_text().splitlines() for part in ("train", "calibration", "test")
    )
    table, model = splits / "both.csv", splits / "model.tgp"
    table.write_text("\n".join(training + calibration[1:]))
    _, fitting = timed("fit", table, "-o", model)
    output, predicting = timed("predict", model, splits / "test.csv")
    rows = [
        (float(row["mean"]), float(row["lower"]), float(row["upper"]), y)
        for row, y in zip(csv.DictReader(output.splitlines()), targets(test), strict=True)
    ]
    covered = [lower <= y <= upper for _, lower, upper, y in sorted(rows, key=lambda row: row[0])]
    unit, n = pstdev(targets(training)), len(rows)
    lowest, *_, highest = quantiles(targets(training), n=round(2 / ALPHA))
    return {
        "score": fmean(interval_score(*row[1:]) for row in rows) / unit,
        "rmse": math.sqrt(fmean((mean - y) ** 2 for mean, _, _, y in rows)) / unit,
        "coverage": fmean(covered),
        "naive": fmean(interval_score(lowest, highest, row[3]) for row in rows) / unit,
        "seconds": fitting,
        "rate": n / predicting,
    } | {name: fmean(covered[k * n // 5 : (k + 1) * n // 5]) for k, name in enumerate(FIFTHS)}


def theirs(script: str, splits: Path) -> list[dict]:
    kept = BUILD / "intervals" / f"{splits.parent.name}-{splits.name}-{script}.json"
    if not kept.exists():
        command = [peer_python(), BENCH / f"{script}.py", splits]
        done = subprocess.run(command, stdout=subprocess.PIPE, check=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
        kept.parent.mkdir(exist_ok=True)
        kept.write_bytes(done.stdout)
    return [json.loads(line) for line in kept.read_text().splitlines()]


def means(results: list[Result]) -> Result:
    return {key: fmean(result[key] for result in results) for key in results[0]}


def is_numeric(lines: list[str]) -> bool:
    try:
        return all(math.isfinite(float(cell)) for line in lines[1:] for cell in line.split(","))
    except ValueError:
        return False


def compare(source: Path) -> tuple[list[str], Result]:
    """A row of the table, and our results with their ratios to the best of the trees."""
    lines = source.read_text().splitlines()
    rows = len(lines) - 1
    scripts = ["table_peers"] + ["gp_table_peer"] * (0.6 * rows <= MOST_ROWS_FOR_A_GP and is_numeric(lines))
    by_peer = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        write_splits(source, Path(folder))
        folders = [Path(folder, source.stem, str(seed)) for seed in SEEDS[: 3 if rows < FEW_ROWS else 1]]
        auto = means([ours(splits) for splits in folders])
        for result in (result for script in scripts for splits in folders for result in theirs(script, splits)):
            by_peer[result.pop("peer")].append(result)
    peers = {name: means(results) for name, results in by_peer.items() if len(results) == len(folders)}
    gp = peers.pop("gpytorch", None)
    best = {key: min(peer[key] for peer in peers.values()) for key in ("score", "rmse")}
    auto |= {f"{key} ratio": auto[key] / value for key, value in best.items()}
    cells = [
        source.stem,
        f"{rows:,}",
        f"{100 * auto['coverage']:.1f}",
        f"{auto['score']:#.3g}",
        f"{best['score']:#.3g}",
    ]
    cells += [f"**{auto['score ratio']:.2f}**", f"{auto['rmse ratio']:.2f}", f"{gp['score']:#.3g}" if gp else ""]
    cells += [f"{auto['naive']:#.3g}", f"{auto['seconds']:.1f}", f"{peers['catboost']['seconds']:.1f}"]
    return [*cells, f"{round(auto['rate'], -2):,.0f}"], auto


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path, help="CSV files with a header, and the target last")
    parser.add_argument("--not-in-means", default="", help="tables whose ratio would swamp the rest")
    args = parser.parse_args()
    use_fast_blas()
    peer_python()  # installs them once, before the workers start
    sources = [Path(os.environ.get("TAPEGP_CALLER", ".")) / path for path in args.data]
    print("| " + " | ".join(HEADS) + " |\n" + "|---" * len(HEADS) + "|")
    counted = []
    with ProcessPoolExecutor() as pool:
        for cells, result in pool.map(compare, sources):
            print("| " + " | ".join(cells) + " |", flush=True)
            if cells[0] not in args.not_in_means.split(","):
                counted.append(result)
    for key in ("score ratio", "rmse ratio"):
        values = [result[key] for result in counted]
        print(
            f"\n{key}: geometric mean {geometric_mean(values):.3f}, median {median(values):.3f}, most {max(values):.3f}"
        )
    print("\nCoverage of each fifth of the predictions:", *(f"{100 * means(counted)[name]:.1f}" for name in FIFTHS))


if __name__ == "__main__":
    main()
