"""The width of 90% intervals from the default model and from its peers, on the same splits.

Peers' results are kept in build/widths, and used again; delete that folder to measure them afresh.
"""

import argparse
import csv
import gzip
import json
import math
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from compare import BENCH, BUILD, peer_python, use_fast_blas
from splits import SEEDS, write_splits

Result = dict[str, float]
# Each peer's script and arguments, and the most training rows that it is given.
PEERS = {
    "lightgbm": (["width_peers.py", "lightgbm"], math.inf),
    "lightgbm-cqr": (["width_peers.py", "lightgbm-cqr"], math.inf),
    "ne-gp": (["gpytorch_peer.py", "study", "--model=ne-gp", "--splits"], 1000),
    "ne-svgp": (["gpytorch_peer.py", "study", "--model=ne-svgp", "--splits"], 50_000),
    "lightgbm-cv+": (["width_peers.py", "lightgbm-cv+"], math.inf),
    "exact-ard": (["width_peers.py", "exact-ard"], 8000),
}
COLUMNS = {
    "LightGBM": ["lightgbm", "lightgbm-cqr"],
    "GPyTorch NE": ["ne-gp", "ne-svgp"],
    "LightGBM CV+": ["lightgbm-cv+"],
    "Exact ARD": ["exact-ard"],
}


def tapegp(*arguments: str | Path) -> str:
    return subprocess.run([BUILD / "tapegp", *arguments], capture_output=True, check=True, text=True).stdout


def targets(lines: list[str]) -> list[float]:
    return [float(line.rpartition(",")[2]) for line in lines[1:]]


def ours(splits: Path) -> Result:
    """As it is used: `fit` gets the peers' training and calibration rows in one table, and splits them itself."""
    training, calibration, test = (
        (splits / f"{part}.csv").read_text().splitlines() for part in ("train", "calibration", "test")
    )
    table, model = splits / "both.csv", splits / "model.tgp"
    table.write_text("\n".join(training + calibration[1:]))
    start = time.perf_counter()
    tapegp("fit", table, "-o", model, "--seed", splits.name)
    rows = list(csv.DictReader(tapegp("predict", model, splits / "test.csv").splitlines()))
    seconds = time.perf_counter() - start
    ends = [(float(row["lower"]), float(row["upper"])) for row in rows]
    return {
        "width": statistics.fmean(upper - lower for lower, upper in ends) / statistics.pstdev(targets(training)),
        "coverage": statistics.fmean(
            lower <= y <= upper for (lower, upper), y in zip(ends, targets(test), strict=True)
        ),
        "seconds": seconds,
    }


def ours_on_their_split(splits: Path) -> Result:
    run = json.loads(tapegp("study", "--model=auto", "--json", "--splits", splits, "--seeds", splits.name))["runs"][0]
    return run | {"width": run["standardised_width"]}


def theirs(peer: str, splits: Path) -> Result:
    kept = BUILD / "widths" / f"{splits.parent.name}-{splits.name}-{peer}.json"
    if not kept.exists():
        script, *arguments = PEERS[peer][0]
        result = subprocess.run([peer_python(), BENCH / script, *arguments, splits], stdout=subprocess.PIPE, check=True)
        kept.parent.mkdir(exist_ok=True)
        kept.write_bytes(result.stdout)
    return json.loads(kept.read_text())


def means(results: list[Result]) -> Result:
    return {key: statistics.mean(result[key] for result in results) for key in ("width", "coverage", "seconds")}


def compare(splits: Path, args: argparse.Namespace) -> tuple[float, float]:
    """Prints a row, and returns our width over the better of the first two peers, and over the best of all."""
    folders = [splits / str(seed) for seed in SEEDS[: args.seeds]]
    rows = len((folders[0] / "train.csv").read_text().splitlines()) - 1
    shared = folders[: args.large_seeds] if rows > 1000 else folders
    peers = {p: means([theirs(p, folder) for folder in shared]) for p, (_, most) in PEERS.items() if rows <= most}
    best = {
        name: min((peers[p]["width"] for p in group if p in peers), default=math.inf) for name, group in COLUMNS.items()
    }
    auto = means([ours(folder) for folder in shared])
    plain = means([ours_on_their_split(folder) for folder in shared])
    ratios = auto["width"] / min(best["LightGBM"], best["GPyTorch NE"]), auto["width"] / min(best.values())
    cells = [
        splits.name,
        f"{rows:,}",
        f"{100 * auto['coverage']:.1f}",
        f"**{auto['width']:#.3g}**",
        f"{plain['width']:#.3g}",
    ]
    cells += [f"{width:#.3g}" if width < math.inf else "" for width in best.values()]
    cells += [f"{ratio:.2f}" for ratio in ratios] + [f"{auto['seconds']:.1f}", f"{peers['lightgbm']['seconds']:.1f}"]
    print("| " + " | ".join(cells) + " |", flush=True)
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path, help="CSV files of numbers, with a header and the target last")
    parser.add_argument("--seeds", type=int, default=len(SEEDS))
    parser.add_argument("--large-seeds", type=int, default=len(SEEDS), help="above 1,000 training rows")
    parser.add_argument("--not-in-means", default="naval", help="sets whose ratio would swamp the rest")
    args = parser.parse_args()
    use_fast_blas()
    heads = ["Data", "Rows", "Coverage %", "auto", "Split", *COLUMNS]
    heads += ["Ratio", "Ratio to all", "Seconds", "LightGBM's"]
    print("| " + " | ".join(heads) + " |\n" + "|---" * len(heads) + "|")
    ratios = {}
    with tempfile.TemporaryDirectory() as folder:
        for path in args.data:
            source = Path(os.environ.get("TAPEGP_CALLER", ".")) / path
            table = Path(folder) / path.name.removesuffix(".gz")
            table.write_bytes(gzip.decompress(source.read_bytes()) if path.suffix == ".gz" else source.read_bytes())
            write_splits(table, Path(folder))
            ratios[table.stem] = compare(Path(folder) / table.stem, args)
    counted = [pair for name, pair in ratios.items() if name not in args.not_in_means.split(",")]
    for label, values in zip(("Ratio", "Ratio to all"), zip(*counted, strict=True), strict=False):
        print(
            f"\n{label}: geometric mean {statistics.geometric_mean(values):.2f}, median {statistics.median(values):.2f}"
        )


if __name__ == "__main__":
    main()
