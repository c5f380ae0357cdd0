"""Time the calibrators beside MAPIE and crepes, and print one table. Run it with the peers' Python."""

import json
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import crepes
import numpy as np
from crepes.martingales import SimpleJumper, semi_online_p_values
from mapie.conformity_scores import AbsoluteConformityScore
from mapie.regression import (
    ConformalizedQuantileRegressor,
    CrossConformalRegressor,
    SplitConformalRegressor,
    TimeSeriesRegressor,
)
from peer_timing import median_ms
from sklearn.base import BaseEstimator, RegressorMixin

BENCH = Path(__file__).resolve().parent.parent / "build/bench/tapegp_bench"
MILLION = 1_000_000
Peers = dict[str, Callable[[], object]]


class Column(RegressorMixin, BaseEstimator):
    """A model that costs nothing: its prediction is a column of its input."""

    def __init__(self, column: int = 0) -> None:
        self.column = column

    def fit(self, x: np.ndarray, _y: np.ndarray) -> "Column":
        self.n_features_in_ = x.shape[1]
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        return x[:, self.column]


def peers(rows: int, queries: int) -> dict[str, Peers]:
    draw = np.random.default_rng(1)

    def output(count: int) -> tuple[np.ndarray, ...]:
        mean, sd = draw.normal(size=count), 0.5 + draw.uniform(size=count)
        x = np.asfortranarray(np.stack([mean, mean - sd, mean + sd], axis=1))
        return mean + sd * draw.normal(size=count), mean, sd, draw.integers(10, size=count), x

    (y, mean, sd, groups, x), (new_y, new_mean, new_sd, new_groups, new_x) = output(rows), output(queries)
    models = [Column(column).fit(x, y) for column in (1, 2, 0)]

    def mapie_split(symmetric: bool) -> object:
        split = SplitConformalRegressor(models[2], conformity_score=AbsoluteConformityScore(sym=symmetric))
        return split.conformalize(x, y).predict_interval(new_x)

    def regressor(bins: np.ndarray | None = None) -> crepes.ConformalRegressor:
        return crepes.ConformalRegressor().fit(y - mean, sd, bins)

    def aci() -> object:
        series = TimeSeriesRegressor(models[2], method="aci", cv="prefit").fit(x, y)
        return series.adapt_conformal_inference(new_x, new_y, gamma=0.005, confidence_level=0.9)

    def quantile() -> object:
        calibrated = ConformalizedQuantileRegressor(models, prefit=True).conformalize(x, y)
        return calibrated.predict_interval(new_x, symmetric_correction=True)

    return {
        "split": {
            "crepes": lambda: crepes.ConformalRegressor().fit(y - mean).predict_int(new_mean),
            "MAPIE": lambda: mapie_split(True),
        },
        "grouped": {"crepes": lambda: regressor(groups).predict_int(new_mean, new_sd, new_groups, confidence=0.9)},
        "tails": {"MAPIE": lambda: mapie_split(False)},
        "quantile": {"MAPIE": quantile},
        "p-values": {"crepes": lambda: regressor().predict_p(new_mean, new_y, new_sd)},
        "aci": {"MAPIE": aci},
        "growing": {"crepes": lambda: regressor().predict_int_online(new_mean, new_y, new_sd, confidence=0.9)},
        "martingale": {"crepes": lambda: SimpleJumper().apply(semi_online_p_values(np.concatenate([y, new_y])))},
        "cv+": {
            "MAPIE": lambda: CrossConformalRegressor(Column(), cv=10).fit_conformalize(x, y).predict_interval(new_x)
        },
    }


def ours_ms(method: str, rows: int, queries: int) -> float:
    case = f"calibrate/{method}/cpu/f64/rows:{rows}/queries:{queries}"
    result = subprocess.run([BENCH, "--benchmark_format=json", case], capture_output=True, check=True)
    return json.loads(result.stdout)["benchmarks"][0]["real_time"]


def once_ms(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    first = time.perf_counter() - start
    return 1e3 * first if first > 1 else median_ms(work, 0.5)


def main() -> None:
    warnings.simplefilter("ignore")
    # Where a peer would take hours over a million queries, both sides also run a size that it finishes.
    smaller = {
        "p-values": (MILLION, 500),
        "aci": (MILLION, 300),
        "growing": (MILLION, 20_000),
        "martingale": (20_000, 20_000),
        "cv+": (2000, 5000),
    }
    print("| Method | Rows | Queries | tapegp ms | Faster peer | Peer ms | Ratio |\n|---|---|---|---|---|---|---|")
    for method in sys.argv[1:] or ["split", "tails", "quantile", "grouped", "weighted", "pid", *smaller]:
        sizes = [(1000, 1000)] if method in ("split", "grouped") else []
        sizes += [smaller[method]] if method in smaller else []
        for size in sizes + ([] if method == "cv+" else [(MILLION, MILLION)]):
            ours = ours_ms(method, *size)
            rivals = {} if method in smaller and size != smaller[method] else peers(*size).get(method, {})
            best, name = min(((once_ms(work), name) for name, work in rivals.items()), default=(0, ""))
            versus = f"{name} | {best:.4g} | {best / ours:.3g}" if name else " | | "
            print(f"| {method} | {size[0]:,} | {size[1]:,} | {ours:.4g} | {versus} |", flush=True)


if __name__ == "__main__":
    main()
