"""Write likelihoods.json: each likelihood's negative ELBO and its gradients, for fixed parameters, in f64.

GPyTorch gives q(f) and the KL term. The expected log density is by Gauss-Hermite quadrature of PyTorch's distributions,
or for softmax a mean over fixed draws. It also has the sets of MAPIE and crepes, for fixed probabilities.

python make_likelihoods.py > likelihoods.json
"""

import json

import crepes
import gpytorch
import numpy as np
import torch
from crepes.extras import hinge
from gpytorch import constraints, kernels, variational
from mapie.classification import SplitConformalClassifier
from sklearn.linear_model import LogisticRegression
from torch import Tensor, distributions

ROWS, COLUMNS, INDUCING, JITTER, DRAWS = 12, 2, 5, 1e-6, 4
AS_LOGARITHM = {"transform": torch.exp, "inv_transform": torch.log}


class Sparse(gpytorch.models.ApproximateGP):
    def __init__(self, latents: int) -> None:
        q = variational.CholeskyVariationalDistribution(INDUCING, batch_shape=torch.Size([latents]))
        super().__init__(variational.VariationalStrategy(self, torch.randn(INDUCING, COLUMNS), q, jitter_val=JITTER))
        self.variational_strategy.variational_params_initialized.fill_(1)
        q.variational_mean.data.normal_()
        q.chol_variational_covar.data.mul_(0.7).add_(0.1 * torch.randn(latents, INDUCING, INDUCING)).tril_()
        self.q = q
        rbf = kernels.RBFKernel(lengthscale_constraint=constraints.Positive(**AS_LOGARITHM))
        self.kernel = kernels.ScaleKernel(rbf, outputscale_constraint=constraints.Positive(**AS_LOGARITHM))
        self.kernel.outputscale, rbf.lengthscale = 0.6, 1.2

    def forward(self, z: Tensor) -> gpytorch.distributions.MultivariateNormal:
        return gpytorch.distributions.MultivariateNormal(torch.zeros(z.shape[:-1]), self.kernel(z))


def by_quadrature(name: str, own: dict[str, Tensor], y: Tensor, mean: Tensor, variance: Tensor) -> Tensor:
    nodes, weights = map(torch.tensor, np.polynomial.hermite_e.hermegauss(150))
    f = mean + variance.sqrt() * nodes
    value = {key: stored.exp() for key, stored in own.items()}
    density = {
        "student-t": lambda: distributions.StudentT(2 + value["freedom_above_2"], f, value["noise"].sqrt()),
        "poisson": lambda: distributions.Poisson(f.exp()),
        "negative-binomial": lambda: distributions.NegativeBinomial(value["size"], logits=f - own["size"]),
        "gamma": lambda: distributions.Gamma(value["shape"], value["shape"] / f.exp()),
        "bernoulli": lambda: distributions.Bernoulli(logits=f),
    }[name]()
    return density.log_prob(y) @ weights / weights.sum()


def of_outputs(own: dict[str, Tensor], y: Tensor, mean: Tensor, variance: Tensor) -> Tensor:
    root = (own["outputs.noise_slopes"].tril(-1) + torch.eye(3)) * (own["outputs.noise"] / 2).exp()
    rows = []
    for target, centre, spread in zip(y, mean, variance, strict=True):
        has = ~target.isnan()
        mixing, noise = own["outputs.mixing"][has], (root @ root.T + 1e-6 * torch.eye(3))[has][:, has]
        at_mean = distributions.MultivariateNormal(mixing @ centre, noise).log_prob(target[has])
        rows.append(at_mean - torch.linalg.solve(noise, mixing * spread @ mixing.T).trace() / 2)
    return torch.stack(rows)


def by_columns(values: Tensor) -> list[float | None]:
    flat = (values.mT if values.dim() > 1 else values).detach().flatten().tolist()
    return [None if np.isnan(value) else value for value in flat]


def make_case(name: str, y: Tensor, own: dict[str, Tensor]) -> dict[str, object]:
    latents = 3 if name in ("softmax", "coregional") else 1
    model, x, draws = Sparse(latents), torch.randn(ROWS, COLUMNS), torch.randn(DRAWS, ROWS, latents)
    x -= x.mean(0)  # as tapegp does
    level = 0.2 * torch.randn(1, latents)
    for value in (level, *own.values()):
        value.requires_grad_()
    f = model(x)
    mean, variance = f.mean.T + level, f.variance.T - JITTER  # GPyTorch adds the jitter to each variance
    if name == "softmax":
        fit = distributions.Categorical(logits=mean + variance.sqrt() * draws).log_prob(y[:, 0]).mean(0)
    else:
        fit = (
            of_outputs(own, y, mean, variance) if name == "coregional" else by_quadrature(name, own, y, mean, variance)
        )
    loss = model.variational_strategy.kl_divergence().sum() / ROWS - fit.mean()
    loss.backward()
    named = own | {
        "mean": level,
        "rbf.lengthscale": model.kernel.base_kernel.raw_lengthscale,
        "rbf.variance": model.kernel.raw_outputscale,
        "inducing.points": model.variational_strategy.inducing_points,
        "inducing.mean": model.q.variational_mean,
        "inducing.root": model.q.chol_variational_covar,
    }

    def listed(key: str, values: Tensor) -> list[float | None]:
        return by_columns(values.T if key == "inducing.mean" else values)

    return {
        "likelihood": name,
        "x": by_columns(x),
        "y": by_columns(y),
        "draws": by_columns(draws),
        "parameters": {key: listed(key, value) for key, value in named.items()},
        "gradients": {key: listed(key, value.grad) for key, value in named.items()},
        "loss": loss.item(),
    }


def make_sets() -> dict[str, object]:
    draw = np.random.default_rng(0)
    x = draw.normal(size=(400, 4))
    y = (x + draw.gumbel(size=x.shape) - [0, 0, 0.5, 1]).argmax(1)
    model = LogisticRegression().fit(x[:150], y[:150])
    (held, new), truth = np.split(model.predict_proba(x[150:]), [207]), y[150:357]
    mapie = SplitConformalClassifier(model, confidence_level=0.9, conformity_score="lac").conformalize(
        x[150:357], truth
    )

    def likelier(p: np.ndarray) -> np.ndarray:
        return (p[:, None, :] * (p[:, None, :] > p[:, :, None])).sum(2)

    def by_crepes(
        scores: np.ndarray, queries: np.ndarray, bins: np.ndarray | None = None, label: int = 0
    ) -> np.ndarray:
        fitted = crepes.ConformalClassifier().fit(scores[np.arange(len(truth)), truth], bins=bins)
        own = None if bins is None else np.full(len(queries), label)
        return fitted.predict_p(queries, bins=own, smoothing=False) > 0.1

    sets = {
        "mapie": mapie.predict_set(x[357:])[1][:, :, 0],
        "smallest": by_crepes(hinge(held), hinge(new)),
        "adaptive": by_crepes(likelier(held), likelier(new)),
        "by-class": np.transpose([by_crepes(hinge(held), hinge(new), truth, k)[:, k] for k in range(4)]),
    }
    arrays = {"held": held, "new": new, "y": truth} | {name: flags.astype(int) for name, flags in sets.items()}
    return {name: values.ravel().tolist() for name, values in arrays.items()}


def main() -> None:
    torch.set_default_dtype(torch.float64)
    torch.manual_seed(0)
    counts, outputs = torch.poisson(torch.full((ROWS, 1), 2.0)), torch.randn(ROWS, 3)
    gapped = outputs.where(torch.arange(3 * ROWS).view(ROWS, 3) % 4 > 0, torch.nan)

    def joint() -> dict[str, Tensor]:
        return {
            "outputs.mixing": torch.randn(3, 3),
            "outputs.noise": torch.randn(3),
            "outputs.noise_slopes": torch.randn(3, 3),
        }

    with gpytorch.settings.fast_computations(False, False, False):
        cases = [
            make_case(
                "student-t", torch.randn(ROWS, 1), {"noise": torch.tensor(-1.0), "freedom_above_2": torch.tensor(0.5)}
            ),
            make_case("poisson", counts, {}),
            make_case("negative-binomial", counts, {"size": torch.tensor(0.7)}),
            make_case("gamma", torch.rand(ROWS, 1) + 0.2, {"shape": torch.tensor(1.1)}),
            make_case("bernoulli", counts % 2, {}),
            make_case("softmax", torch.arange(ROWS).double()[:, None] % 3, {}),
            make_case("coregional", outputs, joint()),
            make_case("coregional", gapped, joint()),
        ]
    print(json.dumps({"gpytorch": gpytorch.__version__, "cases": cases, "sets": make_sets()}))


if __name__ == "__main__":
    main()
