"""binding.py BENCH: what one prediction, and many, cost through Python, beside C++ and scikit-learn's own GP."""

import json
import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from sklearn.gaussian_process import GaussianProcessRegressor

import tapegp

ROWS, INPUTS, REPEATS = 400, 5, 7


def microseconds(call: Callable[[], object]) -> float:
    timer = timeit.Timer(call)
    count, _ = timer.autorange()
    return 1e6 * min(timer.repeat(REPEATS, count)) / count


def in_cpp(model: tapegp.Regressor, queries: int) -> float:
    with tempfile.NamedTemporaryFile() as file:
        model.save(file.name)
        command = [sys.argv[1], f"saved/any/cpu/f64/queries:{queries}", "--benchmark_format=json"]
        command += [f"--benchmark_repetitions={REPEATS}", "--benchmark_min_time=0.2"]
        runs = json.loads(subprocess.check_output(command, env=os.environ | {"TAPEGP_BENCH_MODEL": file.name}))
    unit = {"ns": 1e-3, "us": 1, "ms": 1e3}
    return min(
        run["real_time"] * unit[run["time_unit"]] for run in runs["benchmarks"] if run["run_type"] == "iteration"
    )


def main() -> None:
    random = np.random.default_rng(0)
    x = random.random((ROWS, INPUTS))
    y = np.sin(5 * x[:, 0]) + x[:, 1] + 0.1 * random.normal(size=ROWS)
    peer = GaussianProcessRegressor(alpha=0.01).fit(x[: 3 * ROWS // 4], y[: 3 * ROWS // 4])
    print("| Model | Queries | C++ µs | `predict` | `predict_interval` | The same, from pandas | scikit-learn's GP |")
    print("|---|---|---|---|---|---|---|")
    for name, sizes in (("gp", (1, 100_000)), ("auto", (1, 10_000))):
        model = tapegp.Regressor(name).fit(x, y)
        for rows in sizes:
            queries = np.full((rows, INPUTS), 0.5)
            calls = [partial(model.predict, queries), partial(model.predict_interval, queries)]
            calls += [partial(model.predict_interval, pd.DataFrame(queries))]
            calls += [partial(peer.predict, queries, return_std=True)]
            times = [in_cpp(model, rows), *map(microseconds, calls)]
            print(f"| {name} | {rows:,} |", " | ".join(f"{time:,.0f}" for time in times), "|")


if __name__ == "__main__":
    main()
