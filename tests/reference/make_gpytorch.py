"""Write gpytorch.json: GPyTorch's loss, gradients, mean and variance for fixed weights, in f64.

python make_gpytorch.py > gpytorch.json
"""

import json
import math

import gpytorch
import torch
from gpytorch import constraints, kernels, variational
from gpytorch.distributions import MultivariateNormal
from torch import Tensor, nn

JITTER = 1e-6  # on the inducing points' covariance: tapegp's value in f64
AS_LOGARITHM = {"transform": torch.exp, "inv_transform": torch.log}


def add_parts(model: nn.Module, columns: int, neural: bool) -> None:
    layers = [nn.Linear(columns, 8), nn.ReLU(), nn.Linear(8, 7), nn.ReLU(), nn.Linear(7, 3)]
    model.mlp = nn.Sequential(*(layers if neural else []))
    model.mean = gpytorch.means.ConstantMean()
    rbf = kernels.RBFKernel(lengthscale_constraint=constraints.Positive(**AS_LOGARITHM))
    model.kernel = kernels.ScaleKernel(rbf, outputscale_constraint=constraints.Positive(**AS_LOGARITHM))


class Exact(gpytorch.models.ExactGP):
    def forward(self, x: Tensor) -> MultivariateNormal:
        z = self.mlp(x)
        return MultivariateNormal(self.mean(z), self.kernel(z))


class Sparse(gpytorch.models.ApproximateGP):
    def __init__(self, points: Tensor) -> None:
        q = variational.CholeskyVariationalDistribution(len(points))
        super().__init__(variational.VariationalStrategy(self, points, q, jitter_val=JITTER))
        self.variational_strategy.variational_params_initialized.fill_(1)
        q.variational_mean.data.normal_()
        q.chol_variational_covar.data.add_(0.2 * torch.randn(len(points), len(points))).tril_()
        self.q = q

    def forward(self, z: Tensor) -> MultivariateNormal:
        return MultivariateNormal(self.mean(z), self.kernel(z))

    def __call__(self, x: Tensor) -> MultivariateNormal:
        return super().__call__(self.mlp(x))


def named_parameters(model: nn.Module, likelihood: nn.Module) -> dict[str, Tensor]:
    named = {
        "rbf.lengthscale": model.kernel.base_kernel.raw_lengthscale,
        "rbf.variance": model.kernel.raw_outputscale,
        "mean": model.mean.raw_constant,
        "noise": likelihood.raw_noise,
    }
    for i, layer in enumerate(model.mlp[::2]):
        named |= {f"mlp.{i}.weights": layer.weight, f"mlp.{i}.bias": layer.bias}
    if isinstance(model, Sparse):
        named["inducing.points"] = model.variational_strategy.inducing_points
        named["inducing.mean"] = model.q.variational_mean
        named["inducing.root"] = model.q.chol_variational_covar
    return named


def flat(values: Tensor) -> list[float]:
    return values.detach().flatten().tolist()


def by_columns(name: str, values: Tensor) -> list[float]:
    """PyTorch already stores a layer's weights transposed."""
    return flat(values.T if values.dim() == 2 and name.startswith("inducing") else values)


def make_case(kind: str, rows: int, columns: int, inducing: int, noise: float) -> dict[str, object]:
    neural, sparse = kind.startswith("ne-"), kind.endswith("svgp")
    x, queries = torch.randn(rows, columns), torch.randn(5, columns)
    x -= x.mean(0)  # as tapegp does
    y = x[:, 0].sin() + math.sqrt(noise) * torch.randn(rows)
    likelihood = gpytorch.likelihoods.GaussianLikelihood(noise_constraint=constraints.Positive(**AS_LOGARITHM))
    points = 0.3 * torch.randn(inducing, 3) if neural else torch.randn(inducing, columns)
    model = Sparse(points) if sparse else Exact(x, y, likelihood)
    add_parts(model, columns, neural)
    likelihood.noise = noise
    model.kernel.outputscale, model.kernel.base_kernel.lengthscale = 1.3, 0.2 if neural else 0.9
    model.mean.constant = 0.1

    # GPyTorch also adds the inducing points' jitter to each predictive variance. That is taken off again.
    extra_variance = JITTER if sparse else 0
    if sparse:
        objective = gpytorch.mlls.VariationalELBO(likelihood, model, rows)
    else:
        objective = gpytorch.mlls.ExactMarginalLogLikelihood(likelihood, model)
    loss = -objective(model(x), y) - extra_variance / (2 * likelihood.noise)
    loss.backward()
    named = named_parameters(model, likelihood)
    f = model.eval()(queries)
    return {
        "name": f"{kind}, {rows} rows, noise {noise}",
        "model": kind,
        "columns": columns,
        "inducing": inducing,
        "x": flat(x),
        "y": flat(y),
        "queries": flat(queries),
        "parameters": {name: by_columns(name, value) for name, value in named.items()},
        "gradients": {name: by_columns(name, value.grad) for name, value in named.items()},
        "loss": flat(loss),
        "mean": flat(f.mean),
        "variance": flat(f.variance - extra_variance),
    }


def main() -> None:
    torch.set_default_dtype(torch.float64)
    torch.manual_seed(0)
    with gpytorch.settings.fast_computations(False, False, False):
        cases = [make_case(kind, 37, 4, 9, 0.1) for kind in ("ne-gp", "ne-svgp", "gp", "svgp")]
        # Ill-conditioned: crowded points in one dimension, with condition numbers near 1e7.
        cases += [make_case("gp", 150, 1, 1, 1e-5), make_case("svgp", 50, 1, 20, 0.01)]
    print(json.dumps({"gpytorch": gpytorch.__version__, "torch": torch.__version__, "cases": cases}))


if __name__ == "__main__":
    main()
