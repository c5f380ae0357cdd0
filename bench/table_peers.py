"""What a practitioner would run on an ordinary table: boosted trees, made conformal.

python table_peers.py DIR/insurance/42

Prints one JSON line for each peer: the test RMSE, and the coverage, mean width and interval score of 90%
intervals, all in training-target standard deviations, with the CPU seconds. The folder is from splits.py.
Dates give days, weekday and season, other text is a category, and the target is last.
"""

import json
import math
import sys
import time
from collections.abc import Callable, Iterator

import catboost
import lightgbm
import numpy as np
import pandas as pd
from numpy.typing import NDArray

ALPHA = 0.1
THREADS = 1
Numbers = NDArray[np.float64]
Predictor = Callable[[pd.DataFrame], Numbers]
Band = Callable[[pd.DataFrame], tuple[Numbers, Numbers, Numbers]]


def read(folder: str) -> list[tuple[pd.DataFrame, Numbers]]:
    parts = [pd.read_csv(f"{folder}/{name}.csv") for name in ("train", "calibration", "test")]
    whole = pd.concat(parts, keys=range(3)).set_axis([f"c{j}" for j in range(parts[0].shape[1])], axis=1)
    for name in whole.columns[:-1]:
        if pd.api.types.is_numeric_dtype(whole[name]):
            continue
        dates = pd.to_datetime(whole[name], format="%Y-%m-%d", errors="coerce")
        if dates.isna().any():
            whole[name] = whole[name].fillna("?").astype(str).astype("category")
            continue
        whole[name] = (dates - dates.min()).dt.days
        whole.insert(0, f"{name}_weekday", dates.dt.weekday)
        whole.insert(0, f"{name}_season", dates.dt.dayofyear)
    return [(whole.loc[i].iloc[:, :-1], whole.loc[i].iloc[:, -1].to_numpy(float)) for i in range(3)]


def light(x: pd.DataFrame, y: Numbers, **objective: object) -> Predictor:
    """Picks the number of trees on a fifth of the rows, then refits on all of them."""
    small, cut = len(y) < 2000, len(y) // 5
    options = dict(
        learning_rate=0.04,
        num_leaves=15 if small else 31,
        min_data_in_leaf=10 if small else 20,
        feature_fraction=0.8,
        bagging_fraction=0.8,
        bagging_freq=1,
        verbose=-1,
        num_threads=THREADS,
        **objective,
    )
    fit = lightgbm.Dataset(x[cut:], y[cut:])
    stop = lightgbm.Dataset(x[:cut], y[:cut], reference=fit)
    trial = lightgbm.train(options, fit, 2000, [stop], callbacks=[lightgbm.early_stopping(100, verbose=False)])
    return lightgbm.train(options, lightgbm.Dataset(x, y), trial.best_iteration).predict


def cat(x: pd.DataFrame, y: Numbers, loss: str) -> Predictor:
    """CatBoost's defaults, stopped early on a fifth of the rows, then refitted on all of them."""
    cut = len(y) // 5
    options = dict(
        loss_function=loss,
        learning_rate=0.05,
        cat_features=list(x.select_dtypes("category")),
        thread_count=THREADS,
        verbose=False,
        allow_writing_files=False,
    )
    trial = catboost.CatBoostRegressor(iterations=1500, early_stopping_rounds=100, **options)
    trial.fit(x[cut:], y[cut:], eval_set=(x[:cut], y[:cut]))
    return catboost.CatBoostRegressor(iterations=trial.best_iteration_ + 1, **options).fit(x, y).predict


def quantile(scores: Numbers) -> float:
    return np.sort(scores)[math.ceil((len(scores) + 1) * (1 - ALPHA) - 1e-9) - 1]


def peers(x: pd.DataFrame, y: Numbers, held: pd.DataFrame, truth: Numbers) -> Iterator[tuple[str, Band]]:
    def around(
        mean: Predictor, scale: Predictor, targets: Numbers, back: Callable[[Numbers], Numbers] = lambda v: v
    ) -> Band:
        q = quantile(abs(targets - mean(held)) / scale(held))
        return lambda new: (back(mean(new)), back(mean(new) - q * scale(new)), back(mean(new) + q * scale(new)))

    def ones(new: pd.DataFrame) -> Numbers:
        return np.ones(len(new))

    mean = light(x, y, objective="l2")
    yield "lightgbm", around(mean, ones, truth)
    low, high = (light(x, y, objective="quantile", alpha=level) for level in (ALPHA / 2, 1 - ALPHA / 2))
    q = quantile(np.maximum(low(held) - truth, truth - high(held)))
    yield "lightgbm-cqr", lambda new: (mean(new), low(new) - q, np.maximum(high(new) + q, low(new) - q))
    yield "catboost", around(cat(x, y, "RMSE"), ones, truth)
    both = cat(x, y, "RMSEWithUncertainty")
    yield "catboost-sd", around(lambda new: both(new)[:, 0], lambda new: np.sqrt(both(new)[:, 1]), truth)
    if y.min() > 0 and truth.min() > 0:
        yield "catboost-log", around(cat(x, np.log(y), "RMSE"), ones, np.log(truth), np.exp)


def main() -> None:
    (x, y), (held, truth), (new, actual) = read(sys.argv[1])
    unit, start = y.std(), time.process_time()
    actual = actual / unit
    for name, band in peers(x, y / unit, held, truth / unit):
        mean, lower, upper = band(new)
        if y.min() >= 0:  # as anyone would clip them
            lower, upper = np.maximum(lower, 0), np.maximum(upper, 0)
        miss = np.maximum(lower - actual, 0) + np.maximum(actual - upper, 0)
        figures = dict(
            rmse=np.sqrt(np.mean((mean - actual) ** 2)),
            coverage=np.mean(miss == 0),
            width=np.mean(upper - lower),
            score=np.mean(upper - lower + 2 / ALPHA * miss),
            seconds=time.process_time() - start,
        )
        print(json.dumps({"peer": name} | {key: float(f"{value:.5g}") for key, value in figures.items()}), flush=True)
        start = time.process_time()


if __name__ == "__main__":
    main()
