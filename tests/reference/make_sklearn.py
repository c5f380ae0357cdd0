"""Write sklearn.json: scikit-learn's kernel matrices, likelihoods and predictions for fixed parameters.

python make_sklearn.py > sklearn.json
"""

import json

import numpy as np
import sklearn
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, DotProduct, ExpSineSquared, Kernel, Matern, RationalQuadratic
from sklearn.gaussian_process.kernels import ConstantKernel as Constant

NOISE = 0.3
ARD = "lengthscale=[2, 30, 0.5], ard"
LENGTHS = [2, 30, 0.5]

# tapegp's expression, scikit-learn's kernel, the columns that it sees, and whether tapegp standardises the inputs.
CASES = [
    ("rbf(lengthscale=9, variance=4)", 4 * RBF(9), [0, 1, 2], False),
    (f"rbf({ARD}, variance=4)", 4 * RBF(LENGTHS), [0, 1, 2], True),
    ("matern12(lengthscale=9, variance=4)", 4 * Matern(9, nu=0.5), [0, 1, 2], False),
    (f"matern12({ARD}, variance=4)", 4 * Matern(LENGTHS, nu=0.5), [0, 1, 2], True),
    (f"matern32({ARD}, variance=4)", 4 * Matern(LENGTHS, nu=1.5), [0, 1, 2], True),
    (f"matern52({ARD}, variance=4)", 4 * Matern(LENGTHS, nu=2.5), [0, 1, 2], True),
    ("matern52(lengthscale=[0.5, 2], ard, variance=4, columns=[3, 1])", 4 * Matern([0.5, 2], nu=2.5), [2, 0], True),
    ("rational_quadratic(lengthscale=9, alpha=0.7, variance=4)", 4 * RationalQuadratic(9, 0.7), [0, 1, 2], False),
    ("periodic(period=7, lengthscale=0.8, variance=4, columns=2)", 4 * ExpSineSquared(0.8, 7), [1], True),
    ("linear(variance=0.01)", 0.01 * DotProduct(0), [0, 1, 2], False),
    ("constant(variance=4)", Constant(4), [0], True),
    (
        "rbf(lengthscale=20, variance=4, columns=2) + periodic(period=7, variance=2, columns=2) "
        "* (matern32(lengthscale=30, columns=2) + constant(variance=0.5))",
        4 * RBF(20) + 2 * ExpSineSquared(1, 7) * (Matern(30, nu=1.5) + 0.5),
        [1],
        True,
    ),
]


def main() -> None:
    draw = np.random.default_rng(0)
    x, queries = (draw.normal([1, 50, -2], [2, 15, 0.4], size=(rows, 3)) for rows in (25, 4))
    y = 10 + 2 * np.sin(x[:, 0]) + x[:, 1] / 15 + draw.normal(size=25) / 2
    known_noise = draw.uniform(size=25)

    def answers(expression: str, kernel: Kernel, columns: list[int], standardise: bool) -> dict[str, object]:
        model = GaussianProcessRegressor(kernel, alpha=NOISE + known_noise, optimizer=None)
        model.fit(x[:, columns], y - y.mean())
        mean, covariance = model.predict(queries[:, columns], return_cov=True)
        return {
            "kernel": expression,
            "standardise_inputs": standardise,
            "matrix": kernel(queries[:, columns]).ravel().tolist(),
            "log_likelihood": [model.log_marginal_likelihood_value_],
            "mean": (mean + y.mean()).tolist(),
            "latent_sd": np.sqrt(np.diag(covariance)).tolist(),
            "covariance": covariance.ravel().tolist(),
        }

    data = {"x": x, "y": y, "known_noise": known_noise, "queries": queries}
    lists = {name: values.ravel().tolist() for name, values in data.items()}
    print(
        json.dumps({"sklearn": sklearn.__version__, "noise": [NOISE], **lists, "cases": [answers(*c) for c in CASES]})
    )


if __name__ == "__main__":
    main()
