"""A GP's own beliefs, with no calibration."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from . import _core
from ._convert import existing, keywords, matrix, optional_vector, seed_of, vector
from ._table import library_of
from ._types import Data, Device, Floats, Path, Seed


class Prediction(NamedTuple):
    """For each row: the mean, the sd of a new observation, and that of the underlying function."""

    mean: Floats
    sd: Floats
    latent_sd: Floats


class JointPrediction(NamedTuple):
    """The underlying function at all the rows together, without noise."""

    mean: Floats
    covariance: Floats


class Gradients(NamedTuple):
    """The slopes of the mean and of the variance, with a row for each query and a column for each input."""

    mean: Floats
    variance: Floats


class Posterior:
    """What a trained GP answers. All but `parameters_` and `summary_` need gp, ne-gp, svgp or ne-svgp."""

    def _trained(self) -> _core.Model:
        raise NotImplementedError

    def _encoded(self, X: Data) -> Floats:
        raise NotImplementedError

    @property
    def parameters_(self) -> dict[str, Floats]:
        """The learnt values, by name and in the data's units."""
        return self._trained().parameters()

    @property
    def summary_(self) -> dict[str, Any]:
        """What was trained and how: such as `choice`, `rows`, `noise_sd`, `losses` and `outlier_rows`."""
        return self._trained().summary()

    def predict_joint(self, X: Data, *, prior: bool = False) -> JointPrediction:
        """The mean and the covariance of the underlying function, given the training rows or under the `prior`."""
        return JointPrediction(*self._trained().predict_jointly(self._encoded(X), prior))

    def sample(self, X: Data, count: int = 1, *, prior: bool = False, random_state: Seed = 42) -> Floats:
        """The values of random functions, without noise, in an array of the shape (count, rows)."""
        return self._trained().sample(self._encoded(X), count, prior, seed_of(random_state))

    def gradients(self, X: Data) -> Gradients:
        """How the mean and the variance change with each input."""
        return Gradients(*self._trained().gradients(self._encoded(X)))

    def log_marginal_likelihood(self) -> float:
        """log p(y) of the training rows, for an exact GP."""
        return self._trained().log_marginal_likelihood()


class Model(Posterior):
    """A GP from `train` or `load_model`. It takes complete numbers, and never changes."""

    def __init__(self, trained: _core.Model, names: Sequence[Any] = ()) -> None:
        self._model = trained
        self._names = list(names)

    def _trained(self) -> _core.Model:
        return self._model

    def _encoded(self, X: Data) -> Floats:
        return matrix(X[self._names] if self._names and library_of(X) else X)

    def predict(self, X: Data) -> Prediction:
        """What the model believes. It has no guarantee; for that, use `Regressor` or `SplitConformal`."""
        return Prediction(*self._model.predict(self._encoded(X)))

    def predict_proba(self, X: Data) -> Floats:
        """Each class's probability, as (rows, classes), for bernoulli, softmax or an ordinal target."""
        return self._model.probabilities(self._encoded(X))

    def leave_one_out(self) -> Prediction:
        """Each training row, in order, predicted from all the others. For gp, ne-gp and local-gp."""
        return Prediction(*self._model.leave_one_out())

    def with_rows(self, X: Data, y: ArrayLike, noise_variances: ArrayLike | None = None) -> "Model":
        """An exact GP given these rows too, with the same parameters."""
        return Model(self._model.with_rows(self._encoded(X), vector(y), optional_vector(noise_variances)), self._names)

    def save(self, path: Path) -> None:
        """Writes a model file, for `load_model` in Python or in C++."""
        self._model.save(os.fspath(path))

    def __repr__(self) -> str:
        summary = self.summary_
        return f"<tapegp.Model {summary['model']}: {summary['rows']} rows, {summary['columns']} inputs>"


def train(X: Data, y: ArrayLike, *, noise_variances: ArrayLike | None = None, **options: Any) -> Model:
    """Trains on all the rows, and calibrates nothing.

    The options are `Regressor`'s for the model and its training, but the model is "gp" unless another is named.
    """
    names = list(X.columns) if library_of(X) else []
    given = keywords({"model": "gp"} | options)
    return Model(
        _core.train(matrix(X), vector(y), optional_vector(noise_variances), list(map(str, names)), given), names
    )


def load_model(path: Path, *, device: Device = "cpu", threads: int | None = None) -> Model:
    """Reads a model file, without any calibration or encoding that it holds."""
    return Model(_core.load_model(existing(path), keywords({"device": device, "threads": threads})))
