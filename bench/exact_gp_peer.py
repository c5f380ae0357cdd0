"""The plain exact GP with an RBF kernel and noise, in scikit-learn or libKriging. Both work in f64 only.

  python exact_gp_peer.py step    --library sklearn    --rows 2048
  python exact_gp_peer.py predict --library libkriging --rows 2048 --queries 10000

`step` is one evaluation of the likelihood and its gradient, `predict` is mean + sd from a fitted model, and
`fit --splits DIR` is scikit-learn's whole fit with a lengthscale for each input.
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from peer_timing import median_ms, serve
from threadpoolctl import threadpool_limits

Array = NDArray[np.float64]
Jobs = tuple[Callable[[], object], Callable[[Array], object]]


def sklearn_jobs(x: Array, y: Array) -> Jobs:
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    kernel = kernels.ConstantKernel() * kernels.RBF(x.shape[1] ** 0.5) + kernels.WhiteKernel(0.1)
    model = GaussianProcessRegressor(kernel, optimizer=None, copy_X_train=False).fit(x, y)
    return (
        lambda: model.log_marginal_likelihood(kernel.theta, eval_gradient=True, clone_kernel=False),
        lambda queries: model.predict(queries, return_std=True),
    )


def libkriging_jobs(x: Array, y: Array) -> Jobs:
    """It has no isotropic kernel, so its gradient has an entry for each input."""
    import pylibkriging

    theta = np.full((1, x.shape[1]), x.shape[1] ** 0.5)
    fixed = {"is_theta_estim": False, "is_sigma2_estim": False, "is_nugget_estim": False}
    model = pylibkriging.Kriging("gauss", "nugget")
    model.fit(y, x, optim="none", parameters={"theta": theta, "sigma2": 1.0, "nugget": 0.1} | fixed)
    return lambda: model.logLikelihoodFun(np.append(theta, 1 / 1.1), True), model.predict


def sklearn_ard_fit(splits: str) -> dict[str, float]:
    """From tapegp's starting values, on the standardised training rows. The loss is per row."""
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    rows = np.loadtxt(f"{splits}/train.csv", delimiter=",", skiprows=1)
    rows = (rows - rows.mean(0)) / rows.std(0)
    x, y = rows[:, :-1], rows[:, -1]
    kernel = kernels.ConstantKernel() * kernels.RBF(np.full(x.shape[1], x.shape[1] ** 0.5)) + kernels.WhiteKernel(0.1)
    start = time.perf_counter()
    model = GaussianProcessRegressor(kernel).fit(x, y)
    return {"seconds": time.perf_counter() - start, "loss": -model.log_marginal_likelihood_value_ / len(y)}


def run(arguments: list[str]) -> dict[str, float]:
    libraries = {"sklearn": sklearn_jobs, "libkriging": libkriging_jobs}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["step", "predict", "fit"])
    parser.add_argument("--splits")
    parser.add_argument("--library", choices=libraries, required=True)
    for name, value in dict(rows=2048, columns=8, queries=10000, chunk=1024, threads=0, seconds=2.0).items():
        parser.add_argument("--" + name, type=type(value), default=value)
    args = parser.parse_args(arguments)
    if args.job == "fit":
        with threadpool_limits(args.threads or None):
            return sklearn_ard_fit(args.splits)
    draw = np.random.default_rng(42)
    x, queries = draw.normal(size=(args.rows, args.columns)), draw.normal(size=(args.queries, args.columns))
    y = np.sin(x[:, 0]) + x[:, 1] * x[:, 2] / 2 + 0.1 * draw.normal(size=args.rows)
    step, predict = libraries[args.library](x, y)
    chunks = [queries[i : i + args.chunk] for i in range(0, args.queries, args.chunk)]
    with threadpool_limits(args.threads or None):
        return {"ms": median_ms(step if args.job == "step" else lambda: [predict(c) for c in chunks], args.seconds)}


if __name__ == "__main__":
    serve(run)
