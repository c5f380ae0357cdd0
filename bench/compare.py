"""Time tapegp and its peers in turns, on the same sizes, dtype and threads, and print one table."""

import argparse
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

BENCH = Path(__file__).resolve().parent
BUILD = BENCH.parent / "build"


class Row(NamedTuple):
    label: str
    job: str
    model: str
    sizes: dict[str, int]
    target: float  # how many times faster than GPyTorch


ROWS = [
    Row("NE-GP step, 2,048 rows", "step", "ne-gp", {"rows": 2048}, 3),
    Row("NE-SVGP step, batch 256, 128 inducing", "step", "ne-svgp", {"batch": 256, "inducing": 128}, 3),
]


def peer_python() -> str:
    if given := os.environ.get("TAPEGP_PEERS"):
        return given
    prefix = BUILD / "peers"
    if not (prefix / "bin/python").exists():
        if not shutil.which("micromamba"):
            sys.exit("The peers need micromamba on the PATH, or TAPEGP_PEERS set to a Python that has them.")
        packages = ["python=3.12", "pytorch=*=cpu_generic*", "libblas=*=*openblas", "gpytorch"]
        subprocess.run(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *packages], check=True)
    return str(prefix / "bin/python")


def output_of(command: list[str]) -> dict:
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout)


def ours_ms(row: Row, dtype: str) -> float:
    case = "/".join([row.job, row.model, "cpu", dtype, *(f"{k}:{v}" for k, v in row.sizes.items())])
    return output_of([str(BUILD / "bench/tapegp_bench"), "--benchmark_format=json", case])["benchmarks"][0]["real_time"]


def peer_ms(row: Row, dtype: str) -> float:
    options = [f"--{k}={v}" for k, v in ({"model": row.model, "dtype": dtype} | row.sizes).items()]
    return output_of([peer_python(), str(BENCH / "gpytorch_peer.py"), row.job, *options])["ms"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # they can halve both sides' speed
        os.environ.pop(name, None)
    print("| Work | dtype | tapegp ms | GPyTorch ms | Ratio | Target |\n|---|---|---|---|---|---|")
    ratios = []
    for row in ROWS:
        for dtype in ("f32", "f64"):
            rounds = [(ours_ms(row, dtype), peer_ms(row, dtype)) for _ in range(args.rounds)]
            ours, peer = (statistics.median(side) for side in zip(*rounds, strict=True))
            ratios.append(peer / ours)
            print(f"| {row.label} | {dtype} | {ours:.3g} | {peer:.3g} | {peer / ours:.1f} | {row.target} |", flush=True)
    print(f"\nGeometric mean: {math.prod(ratios) ** (1 / len(ratios)):.1f}")


if __name__ == "__main__":
    main()
