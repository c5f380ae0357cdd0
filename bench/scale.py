"""Millions of GENERATED rows, from CSV to a saved model, and beside the peers. Run it with the peers' Python."""

import argparse
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import generated
import numpy as np
import pandas as pd
from scipy import stats

BENCH = Path(__file__).resolve().parent
TAPEGP = BENCH.parent / "build/tapegp"
FOLDER = BENCH.parent / "build/scale"
MILLION = 1_000_000


def table(rows: int, seed: int = 1) -> Path:
    path = FOLDER / f"{rows}-{seed}.csv"
    if not path.exists():
        generated.write(path.with_suffix(".part"), rows, seed)
        path.with_suffix(".part").rename(path)
    return path


def timed(*command: object, **environment: str) -> tuple[float, float, str]:
    """Seconds, peak GB, and what it printed."""
    usage = FOLDER / "usage"
    measured = map(str, ["time", "-f", "%e %M", "-o", usage, *command])
    output = subprocess.run(list(measured), stdout=subprocess.PIPE, text=True, env=os.environ | environment, check=True)
    seconds, kilobytes = map(float, usage.read_text().split())
    return seconds, kilobytes * 1024 / 1e9, output.stdout


def chance_of_regions(model: Path, hits: pd.Series, counts: pd.Series) -> float:
    """The p-value of the regions' coverages together, given each one's calibration and test rows."""
    with model.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(32)[16:24], "little")))
    rows = np.bincount(header["calibration"]["held_out"]["scoring"]["errors"]["groups"])
    rank = np.ceil((rows + 1) * 9 / 10)
    scores = stats.norm.ppf(stats.betabinom.cdf(hits, counts, rank, rows + 1 - rank))
    return stats.chi2.sf((scores**2).sum(), len(scores))


def ours(rows: int, queries: int, *options: object) -> dict[str, float]:
    model, test = FOLDER / "model.tgp", table(queries, 2)
    seconds, peak, _ = timed(TAPEGP, "fit", table(rows), "-o", model, *options)
    predicting, _, output = timed(TAPEGP, "predict", model, test, "--keep", "y")
    p = pd.read_csv(io.StringIO(output))
    covered = p.y.between(p.lower, p.upper)
    regions = covered.groupby(p.get("region", 0 * p.y))
    by_region = regions.mean()
    return {
        "seconds": seconds,
        "peak": peak,
        "rate": queries / predicting,
        "coverage": covered.mean(),
        "regions": len(by_region),
        "chance": chance_of_regions(model, regions.sum(), regions.size()) if "region" in p else 1,
        "least": by_region.min(),
        "most": by_region.max(),
        "width": (p.upper - p.lower).mean(),
        "rmse": np.sqrt(((p.y - p["mean"]) ** 2).mean()),
    }


def growth(sizes: list[int]) -> None:
    print("| Rows | Seconds | Peak GB | Queries a second | Coverage % | Regions, and their coverage | Width | RMSE |")
    print("|---" * 8 + "|")
    for rows in sizes:
        r = ours(rows, MILLION if rows >= MILLION else 100_000)
        regions = f"{r['regions']}: {100 * r['least']:.1f} to {100 * r['most']:.1f}, p = {r['chance']:.2g}"
        regions *= r["regions"] > 1
        cost = f"{r['seconds']:.1f} | {r['peak']:.2f} | {r['rate']:,.0f}"
        print(
            f"| {rows:,} | {cost} | {100 * r['coverage']:.1f} | {regions} | {r['width']:.3f} | {r['rmse']:.3f} |",
            flush=True,
        )


def peer(name: str, rows: int, seconds: float) -> list[dict[str, float]]:
    """What it reported before its time ran out."""
    command = ["timeout", seconds, sys.executable, "-B", BENCH / "scale_peers.py", name, table(rows), table(20_000, 2)]
    result = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=False)
    return [
        json.loads(line) | {"name": name, "rows": rows} for line in result.stdout.splitlines() if line.startswith("{")
    ]


def race(seconds: float) -> None:
    ladder = [(epochs, ours(MILLION, 20_000, "--epochs", epochs)) for epochs in (5, 20)]
    results = [min(peer("GPyTorch", MILLION, seconds), key=lambda report: report["rmse"])]
    finished = []
    for rows in (10_000, 30_000, 100_000, 300_000, MILLION):
        if not (reports := peer("GPBoost", rows, seconds)):
            break
        finished = reports
    print("| Peer | Rows | Seconds | RMSE | tapegp `--epochs` | Seconds | RMSE | Ratio |\n" + "|---" * 8 + "|")
    for theirs in results + finished:
        epochs, r = next((rung for rung in ladder if rung[1]["rmse"] <= theirs["rmse"]), ladder[-1])
        ratio = f"{theirs['seconds'] / r['seconds']:.1f}" if r["rmse"] <= theirs["rmse"] else "not reached"
        cells = f"{theirs['seconds']:.1f} | {theirs['rmse']:.3f} | {epochs} | {r['seconds']:.1f} | {r['rmse']:.3f}"
        print(f"| {theirs['name']} | {theirs['rows']:,} | {cells} | {ratio} |")


def ranks() -> None:
    fit = [TAPEGP, "fit", table(MILLION), "-o", FOLDER / "model.tgp"]
    launch = ["mpirun", "--allow-run-as-root", "--bind-to", "core", "-n"]
    for _ in range(3):
        one, two = (timed(*launch, count, *fit, OMP_NUM_THREADS="1")[0] for count in (1, 2))
        print(f"One rank: {one:.1f} s. Two: {two:.1f} s, which is {one / two:.2f} times as fast.", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["growth", "race", "lightgbm", "ranks"])
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000, 300_000, MILLION, 10 * MILLION])
    parser.add_argument("--seconds", type=float, default=90, help="that each run of a peer may take")
    args = parser.parse_args()
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    FOLDER.mkdir(exist_ok=True)
    if args.part == "lightgbm":
        for rows in args.rows:
            print(peer("LightGBM", rows, 3600))
    else:
        {"growth": lambda: growth(args.rows), "race": lambda: race(args.seconds), "ranks": ranks}[args.part]()


if __name__ == "__main__":
    main()
