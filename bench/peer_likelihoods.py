"""GPyTorch's likelihoods beside tapegp's. Those that it lacks are written as its own are."""

import torch
from gpytorch import likelihoods
from torch import Tensor, distributions, nn


class LogLink(likelihoods._OneDimensionalLikelihood):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.name, self.log_shape = name, nn.Parameter(torch.tensor(0.7))

    def forward(self, f: Tensor) -> distributions.Distribution:
        shape = self.log_shape.exp()
        if self.name == "gamma":
            return distributions.Gamma(shape, shape / f.exp(), validate_args=False)
        if self.name == "poisson":
            return distributions.Poisson(f.exp(), validate_args=False)
        return distributions.NegativeBinomial(shape, logits=f - self.log_shape, validate_args=False)


def likelihood_for(name: str, y: Tensor, latents: int) -> tuple[likelihoods.Likelihood, Tensor]:
    """With targets that suit it."""
    if name == "student-t":
        return likelihoods.StudentTLikelihood(), y
    if name == "bernoulli":
        return likelihoods.BernoulliLikelihood(), (2 * y.abs()).floor() % 2
    if name == "softmax":
        softmax = likelihoods.SoftmaxLikelihood(num_classes=latents, mixing_weights=False)
        return softmax, (latents * y.abs()).long() % latents
    if name == "coregional":
        return likelihoods.MultitaskGaussianLikelihood(latents), (y[:, None] * torch.arange(1, latents + 1)).sin()
    return LogLink(name), y.exp() if name == "gamma" else y.exp().floor()
