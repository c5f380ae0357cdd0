"""Time tapegp and its peers in turns, on the same sizes, dtype and threads, and print one table."""

import argparse
import functools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import article
from workloads import APPROXIMATE, HEADLINE, PLAIN, STUDIES, WIDE, Work

BENCH = Path(__file__).resolve().parent
BUILD = BENCH.parent / "build"
GROUPS = {"headline": HEADLINE, "approximate": APPROXIMATE, "plain": PLAIN, "studies": STUDIES, "wide": WIDE}


def peer_python() -> str:
    if given := os.environ.get("TAPEGP_PEERS"):
        return given
    prefix = BUILD / "peers"
    python = prefix / "bin/python"
    if not (prefix / "complete").exists():
        if not shutil.which("micromamba"):
            sys.exit("The peers need micromamba on the PATH, or TAPEGP_PEERS set to a Python that has them.")
        # PyTorch was faster on OpenBLAS than on MKL.
        packages = ["python=3.12", "pip", "pytorch=*=cpu_generic*", "libblas=*=*openblas", "gpytorch", "scikit-learn"]
        create = ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *packages]
        for command in (create, [python, "-m", "pip", "install", "-q", "pylibkriging"]):
            subprocess.run(command, stdout=sys.stderr, check=True)
        (prefix / "complete").touch()
    return str(python)


@functools.cache
def peer_process(peer: str) -> subprocess.Popen[str]:
    script = "gpytorch_peer.py" if peer == "GPyTorch" else "exact_gp_peer.py"
    environment = dict(os.environ)
    if peer == "libKriging":  # it carries an old OpenBLAS, which does not know new processors
        flags = Path("/proc/cpuinfo").read_text()
        best = next((core for flag, core in (("avx512vl", "SkylakeX"), ("avx2", "Haswell")) if flag in flags), None)
        environment = ({"OPENBLAS_CORETYPE": best} if best else {}) | environment
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([peer_python(), BENCH / script, "-"], text=True, env=environment, **pipes)


def ask(peer: str, job: str, options: dict[str, object]) -> float:
    process = peer_process(peer)
    print(job, *(f"--{name}={value}" for name, value in options.items()), file=process.stdin, flush=True)
    answer = json.loads(process.stdout.readline() or sys.exit(f"{peer} failed."))
    time.sleep(0.3)  # until its threads stop spinning
    return answer.get("ms") or 1e3 * answer["seconds"]


def peer_ms(peer: str, work: Work, dtype: str, splits: Path) -> float:
    """The best over the settings that can help a peer: one thread for small work, and longer chunks of queries."""
    options = work.sizes | work.peer_options | {"seconds": 0.5}
    job = "cholesky" if work.job == "call" else work.job
    if peer != "GPyTorch":
        options["library"] = peer.lower().replace("scikit-", "sk")
    else:
        options |= {"dtype": dtype} | ({} if work.job == "call" else {"model": work.model})
    if work.job == "study":
        options |= {"splits": splits, "patience": work.sizes["epochs"]}
    times = [ask(peer, job, options)]
    if times[0] < 100 or work.job == "study":
        times.append(ask(peer, job, options | {"threads": 1}))
    if work.sizes.get("queries", 0) > 1024:
        times.append(ask(peer, job, options | {"chunk": 4096}))
    return min(times)


def our_ms(work: Work, dtype: str) -> float:
    case = "/".join([work.job, work.model, "cpu", dtype, *(f"{k}:{v}" for k, v in work.sizes.items())])
    command = [BUILD / "bench/tapegp_bench", "--benchmark_format=json", case]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["benchmarks"][0]["real_time"]


def our_study_ms(work: Work, dtype: str, splits: Path) -> float:
    """The whole process. The peer's time leaves out starting Python and reading the files."""
    options = {"splits": splits, "model": work.model, "dtype": dtype, "seeds": 42, "patience": 0}
    options |= {"epochs": work.sizes["epochs"], "batch-size": work.sizes["batch"]}
    start = time.perf_counter()
    command = [BUILD / "tapegp", "study", *(f"--{name}={value}" for name, value in options.items())]
    subprocess.run(command, capture_output=True, check=True)
    return 1e3 * (time.perf_counter() - start)


def gemm_flops_per_ms(dtype: str) -> float:
    rows = 3000
    return 2 * rows**3 / our_ms(Work("call", "gemm", {"rows": rows}), dtype)


def compare(work: Work, dtype: str, peers: list[str], rounds: int, folder: Path) -> float:
    """Prints a row, and returns the ratio."""
    study = work.job == "study"
    splits = article.prepare_splits(work.peer_options["splits"], BUILD / "data", folder) / "42" if study else folder
    ours, rates, theirs = [], [], {peer: [] for peer in peers}
    for _ in range(rounds):
        ours.append(our_study_ms(work, dtype, splits) if study else our_ms(work, dtype))
        rates.append(gemm_flops_per_ms(dtype))
        for peer in peers:
            theirs[peer].append(peer_ms(peer, work, dtype, splits))
    ms = statistics.median(ours)
    peer_times = {peer: statistics.median(times) for peer, times in theirs.items()}
    ratio = min(peer_times.values()) / ms
    floor = work.flops() / max(rates)
    cells = [
        work.label() + (f", on {work.peer_options['splits']}" if study else ""),
        dtype,
        f"{ms:.4g}",
        ", ".join(f"{peer} {peer_time:.4g}" for peer, peer_time in peer_times.items()),
        f"{ratio:.1f}",
        f"{work.target}{'' if ratio >= work.target else ' (missed)'}" if work.target else "",
        "" if study else f"{100 * floor / ms:.0f}%",
    ]
    print("| " + " | ".join(cells) + " |", flush=True)
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", default="headline,approximate,plain,studies", help=f"of {','.join(GROUPS)}")
    parser.add_argument("--dtypes", default="f32,f64")
    parser.add_argument("--rounds", type=int, default=3, help="times are medians over this many turns")
    parser.add_argument("--threads", type=int, help="for both sides; by default every core")
    parser.add_argument("--avx2", action="store_true", help="keep both sides off AVX-512")
    args = parser.parse_args()
    if unknown := set(args.groups.split(",")) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # they can halve both sides' speed
        os.environ.pop(name, None)
    if args.threads:
        os.environ["OMP_NUM_THREADS"] = str(args.threads)
    if args.avx2:
        os.environ.update(TAPEGP_SIMD="avx2", OPENBLAS_CORETYPE="Haswell", ATEN_CPU_CAPABILITY="avx2")

    subprocess.run([BUILD / "tapegp", "info"], check=True)
    print(f"gemm: {', '.join(f'{gemm_flops_per_ms(d) / 1e6:.0f} GFLOP/s in {d}' for d in args.dtypes.split(','))}\n")
    print("| Work | dtype | tapegp ms | Peer ms | Ratio | Target | Floor / tapegp |\n|---|---|---|---|---|---|---|")
    ratios = {}
    with tempfile.TemporaryDirectory() as folder:
        for group in args.groups.split(","):
            peers = ["scikit-learn", "libKriging"] if group == "plain" else ["GPyTorch"]
            dtypes = ["f64"] if group == "plain" else args.dtypes.split(",")
            ratios[group] = [compare(w, d, peers, args.rounds, Path(folder)) for w in GROUPS[group] for d in dtypes]
    print()
    for group, values in ratios.items():
        print(f"{group}: geometric mean {statistics.geometric_mean(values):.1f}, least {min(values):.1f}")


if __name__ == "__main__":
    main()
