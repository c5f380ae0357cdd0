"""Peers for the width of 90% intervals, in training-target standard deviations, on a folder from splits.py.

python width_peers.py lightgbm|lightgbm-cqr|lightgbm-cv+|exact-ard FOLDER
"""

import math
import time

import lightgbm
import numpy as np
from numpy.typing import NDArray
from peer_timing import serve

Table = NDArray[np.float64]
Bounds = tuple[Table, Table]


def rank(scores: int) -> int:
    """The index of the conformal quantile among that many sorted scores."""
    return math.ceil((scores + 1) * 9 / 10) - 1


def boost(train: Table, trees: int = 0, **objective: object) -> lightgbm.Booster:
    """Unless it is given, picks the number of trees on a tenth of the rows, then refits on all of them."""
    small = len(train) < 2000
    options = {"learning_rate": 0.04, "num_leaves": 15 if small else 63, "min_data_in_leaf": 5 if small else 10}
    options |= {"feature_fraction": 0.8, "bagging_fraction": 0.8, "bagging_freq": 1, "verbose": -1} | objective
    tenth = len(train) // 10
    fit, stop, whole = (lightgbm.Dataset(t[:, :-1], t[:, -1]) for t in (train[tenth:], train[:tenth], train))
    stopping = lightgbm.early_stopping(100, verbose=False)
    trees = trees or lightgbm.train(options, fit, 3000, [stop], callbacks=[stopping]).best_iteration
    return lightgbm.train(options, whole, trees)


def conformalize(low: lightgbm.Booster, high: lightgbm.Booster, calibration: Table, queries: Table) -> Bounds:
    x, y = calibration[:, :-1], calibration[:, -1]
    margin = np.sort(np.maximum(low.predict(x) - y, y - high.predict(x)))[rank(len(y))]
    return low.predict(queries) - margin, high.predict(queries) + margin


def split_conformal(train: Table, calibration: Table, queries: Table) -> Bounds:
    mean = boost(train)
    return conformalize(mean, mean, calibration, queries)


def quantile_regression(train: Table, calibration: Table, queries: Table) -> Bounds:
    low, high = (boost(train, objective="quantile", alpha=level) for level in (0.05, 0.95))
    return conformalize(low, high, calibration, queries)


def cv_plus(train: Table, calibration: Table, queries: Table) -> Bounds:
    """Five folds over training and calibration rows together (Barber, Candès, Ramdas and Tibshirani, 2021)."""
    rows = np.vstack([train, calibration])
    fold = np.arange(len(rows)) % 5
    trees, errors, means = 0, np.empty(len(rows)), []
    for k in range(5):
        model = boost(rows[fold != k], trees)
        trees = model.num_trees()
        errors[fold == k] = np.abs(rows[fold == k, -1] - model.predict(rows[fold == k, :-1]))
        means.append(model.predict(queries))
    k, each_query = rank(len(rows)), np.transpose(means)
    lower, upper = ([sign * np.partition(sign * m[fold] + errors, k)[k] for m in each_query] for sign in (-1, 1))
    return np.array(lower), np.array(upper)


def exact_ard(train: Table, calibration: Table, queries: Table) -> Bounds:
    """GPyTorch's exact Matérn 5/2 GP in f64. L-BFGS sees at most 2,000 rows; it then conditions on all."""
    import gpytorch
    import torch

    class Gp(gpytorch.models.ExactGP):
        def __init__(self, x: torch.Tensor, y: torch.Tensor) -> None:
            floor = gpytorch.constraints.GreaterThan(1e-6)
            super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood(noise_constraint=floor))
            self.mean = gpytorch.means.ConstantMean()
            self.kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.MaternKernel(2.5, ard_num_dims=x.shape[1]))

        def forward(self, x: torch.Tensor) -> gpytorch.distributions.MultivariateNormal:
            return gpytorch.distributions.MultivariateNormal(self.mean(x), self.kernel(x))

    x, y = torch.tensor(train[:, :-1]), torch.tensor(train[:, -1])
    model = Gp(x[:2000], y[:2000]).double()
    likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    optimiser = torch.optim.LBFGS(model.parameters(), max_iter=50, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        value = -likelihood(model(x[:2000]), y[:2000])
        value.backward()
        return value

    with gpytorch.settings.fast_computations(False, False, False):
        optimiser.step(loss)
        model.set_train_data(x, y, strict=False)
        model.eval()
        with torch.no_grad():
            held, new = (model.likelihood(model(torch.tensor(rows))) for rows in (calibration[:, :-1], queries))
            factor = np.sort(np.abs(calibration[:, -1] - held.mean.numpy()) / held.stddev.numpy())[
                rank(len(calibration))
            ]
            return (new.mean - factor * new.stddev).numpy(), (new.mean + factor * new.stddev).numpy()


def run(arguments: list[str]) -> dict[str, float]:
    name, folder = arguments
    peers = {
        "lightgbm": split_conformal,
        "lightgbm-cqr": quantile_regression,
        "lightgbm-cv+": cv_plus,
        "exact-ard": exact_ard,
    }
    parts = [np.loadtxt(f"{folder}/{p}.csv", delimiter=",", skiprows=1) for p in ("train", "calibration", "test")]
    spread = parts[0].std(0)
    train, calibration, test = ((p - parts[0].mean(0)) / np.where(spread > 1e-9, spread, 1) for p in parts)
    start = time.perf_counter()
    lower, upper = peers[name](train, calibration, test[:, :-1])
    covered = (lower <= test[:, -1]) & (test[:, -1] <= upper)
    return {
        "coverage": covered.mean(),
        "width": np.maximum(upper - lower, 0).mean(),
        "seconds": time.perf_counter() - start,
    }


if __name__ == "__main__":
    serve(run)
