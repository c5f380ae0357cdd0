"""What a GP user would run on a table of numbers. It prints a line as table_peers.py does.

python gp_table_peer.py DIR/concrete/42
"""

import json
import math
import sys
import time

import gpytorch
import numpy as np
import torch
from linear_operator.utils.errors import NotPSDError
from numpy.typing import NDArray

Table = NDArray[np.float64]
Bounds = tuple[Table, Table]
ALPHA = 0.1


def rank(scores: int) -> int:
    """The index of the conformal quantile among that many sorted scores."""
    return math.ceil((scores + 1) * 9 / 10) - 1


def exact_ard(train: Table, calibration: Table, queries: Table) -> Bounds:
    """GPyTorch's exact Matérn 5/2 GP in f64. L-BFGS sees at most 2,000 rows; it then conditions on all."""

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


def main() -> None:
    torch.set_num_threads(1)
    parts = [np.loadtxt(f"{sys.argv[1]}/{p}.csv", delimiter=",", skiprows=1) for p in ("train", "calibration", "test")]
    spread = parts[0].std(0)
    train, calibration, test = ((p - parts[0].mean(0)) / np.where(spread > 1e-9, spread, 1) for p in parts)
    start = time.process_time()
    try:
        lower, upper = exact_ard(train, calibration, test[:, :-1])
    except NotPSDError:
        return  # it has no result on this split
    miss = np.maximum(lower - test[:, -1], 0) + np.maximum(test[:, -1] - upper, 0)
    score = np.mean(upper - lower + 2 / ALPHA * miss)
    print(json.dumps({"peer": "gpytorch", "score": score, "seconds": time.process_time() - start}))


if __name__ == "__main__":
    main()
