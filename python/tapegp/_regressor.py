"""The scikit-learn estimator."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import assert_all_finite

from . import _core
from ._convert import existing, keywords, matrix, optional_vector, vector
from ._model import Gradients, Posterior
from ._table import Table, frame_like, values_of
from ._types import Columns, Data, Device, Floats, Intervals, ModelName, Path, PerRow, Range, Score, Seed, Sides
from ._warnings import CoverageWarning, DataWarning, say, warn
from .kernels import Kernel

Self = TypeVar("Self", bound="Regressor")


def add_target(table: Table, y: PerRow | None) -> str:
    """The name of the table's column of targets. Unlike a file, it may lack none."""
    if y is None:
        raise ValueError("fitting requires y to be passed, but the target y is None")
    place = table.names.index(table.role(y, "target"))
    given = table.columns[place]
    table.columns[place] = vector(values_of(given) if isinstance(y, str) else given)
    assert_all_finite(table.columns[place], input_name="y")
    return table.names[place]


class Regressor(Posterior, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A Gaussian-process regressor whose intervals are calibrated by conformal prediction.

    `X` is a matrix, a pandas or polars frame, or a dict of columns. It may hold text, categories, dates and gaps.
    `fit` holds some rows out at random to calibrate on. An option that is None is left to the model.

    Parameters
    ----------
    model : {"auto", "gp", "svgp", "ne-gp", "ne-svgp", "local-gp", "tree-gp"}
        "auto" chooses and combines models by itself. "ne-" puts a network before the kernel.
    kernel : Kernel or str
        From `tapegp.kernels`, or an expression such as "rbf(ard) + linear".
    mean : {"constant", "zero", "linear"}
        The prior mean.
    parameters : dict
        Starting values by name, such as {"noise": 0.25}, or dicts of `value`, `lower`, `upper` and `frozen`.
    alpha : float
        The share of targets that intervals may miss, unless a call gives another.
    conformal : {"split", "full", "cv+"}
        "full" is for gp and ne-gp. None is "split", except that "auto" chooses.
    conformal_score : {"normalized", "absolute", "interval", "quantile"}
    calibration_share : float
        Of the rows, held out to calibrate. "auto" trains on any that it does not need.
    folds : int
        Of "cv+".
    bins : int
        Cover each of this many bins of the prediction by itself.
    regions : bool
        Cover each region of the inputs by itself.
    target_transform : {"none", "sqrt", "log", "learnt"}
        The scale that the target is modelled on. Results are in its own units.
    target_range : (low, high)
        What the target can be. None is no limit, so (None, None) lifts those that "auto" would find.
    ordinal : bool
        The target is one of a few ordered classes, and intervals are sets of them.
    keep_outliers : bool
        Let "auto" and tree-gp train on gross outliers too.
    cycles, warp : bool
        Give each date its yearly, weekly and daily cycles; bend each input by a learnt curve.
    noise_head, local_scale : bool
        Let the noise vary, by a network that trains with the rest, or afterwards from the errors.
    standardise : bool
        Whether the inputs and the target are standardised.
    widths, activation, dropout
        Of the network. The last width is the number of features.
    inducing : int
        Points of the SVGPs.
    neighbours, block_size, blocks, leaf_size : int
        Of local-gp and tree-gp.
    prior_weight, pooling : float
        How firmly parameters are held near their start, and the inputs' lengths near each other.
    optimiser : {"adam", "sgd", "lbfgs", "natural"}
    epochs, patience, batch_size, learning_rate
        Of training.
    text, ignore, input : column or list of columns
        By name, or by position from 0: numbers that are labels, columns to leave out, and columns to use though they
        seem only to number the rows.
    missing, not_missing : list
        Values that mean missing, such as -999, and real values that look as if they might.
    date_format : str
        As for strptime, for dates that are text in an ambiguous form.
    dtype : {"float64", "float32"}
    device : {"cpu", "cuda"}
    threads : int
        None: OMP_NUM_THREADS, or else every core that the process may use.
    random_state : int, RandomState or None
    verbose : bool
        Show a progress bar, and then `notes_`, on stderr.

    Attributes
    ----------
    notes_ : list of str
        How the table was read, what was trained, and what it promises.
    promise_ : dict
        Which rows the coverage is for, and how far it can stray by chance.
    inputs_ : list of str
        The columns that the model uses.
    parameters_, summary_ : dict
    n_features_in_, feature_names_in_
    """

    def __init__(
        self,
        model: ModelName = "auto",
        *,
        kernel: Kernel | str | None = None,
        mean: Literal["constant", "zero", "linear"] = "constant",
        parameters: Mapping[str, Any] | None = None,
        alpha: float = 0.1,
        conformal: Literal["split", "full", "cv+"] | None = None,
        conformal_score: Score = "normalized",
        calibration_share: float | None = None,
        folds: int | None = None,
        bins: int | None = None,
        regions: bool | None = None,
        target_transform: Literal["none", "sqrt", "log", "learnt"] | None = None,
        target_range: Range | None = None,
        ordinal: bool = False,
        keep_outliers: bool = False,
        cycles: bool = False,
        warp: bool = False,
        noise_head: bool = False,
        local_scale: bool = False,
        standardise: bool = True,
        widths: Sequence[int] | None = None,
        activation: Literal["relu", "tanh", "softplus", "sigmoid", "silu"] | None = None,
        dropout: float | None = None,
        inducing: int | None = None,
        neighbours: int | None = None,
        block_size: int | None = None,
        blocks: int | None = None,
        leaf_size: int | None = None,
        prior_weight: float | None = None,
        pooling: float | None = None,
        optimiser: Literal["adam", "sgd", "lbfgs", "natural"] | None = None,
        epochs: int | None = None,
        patience: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        text: Columns | None = None,
        ignore: Columns | None = None,
        input: Columns | None = None,
        missing: Sequence[float | str] | None = None,
        not_missing: Sequence[float] | None = None,
        date_format: str | None = None,
        dtype: Literal["float64", "float32"] = "float64",
        device: Device = "cpu",
        threads: int | None = None,
        random_state: Seed = 42,
        verbose: bool = False,
    ) -> None:
        self.model = model
        self.kernel = kernel
        self.mean = mean
        self.parameters = parameters
        self.alpha = alpha
        self.conformal = conformal
        self.conformal_score = conformal_score
        self.calibration_share = calibration_share
        self.folds = folds
        self.bins = bins
        self.regions = regions
        self.target_transform = target_transform
        self.target_range = target_range
        self.ordinal = ordinal
        self.keep_outliers = keep_outliers
        self.cycles = cycles
        self.warp = warp
        self.noise_head = noise_head
        self.local_scale = local_scale
        self.standardise = standardise
        self.widths = widths
        self.activation = activation
        self.dropout = dropout
        self.inducing = inducing
        self.neighbours = neighbours
        self.block_size = block_size
        self.blocks = blocks
        self.leaf_size = leaf_size
        self.prior_weight = prior_weight
        self.pooling = pooling
        self.optimiser = optimiser
        self.epochs = epochs
        self.patience = patience
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.text = text
        self.ignore = ignore
        self.input = input
        self.missing = missing
        self.not_missing = not_missing
        self.date_format = date_format
        self.dtype = dtype
        self.device = device
        self.threads = threads
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self: Self,
        X: Data,
        y: PerRow,
        *,
        groups: PerRow | None = None,
        subjects: PerRow | None = None,
        noise_variances: ArrayLike | None = None,
        calibration: tuple[Data, PerRow] | None = None,
        shift: Data | None = None,
    ) -> Self:
        """Trains and calibrates. `y`, `groups` and `subjects` are each a value for each row, or a column's name.

        Parameters
        ----------
        groups
            Cover each group by itself. Queries then need their groups too.
        subjects
            Keep each subject's rows on one side of the split, and promise coverage for a new subject.
        noise_variances
            Each row's known noise, which adds to the learnt noise.
        calibration : (X, y)
            Rows to calibrate on, in place of a random share. Give any groups and subjects as columns of both tables.
        shift
            Rows like those to come, with no targets. The calibration is weighted to match them.
        """
        table = Table(X)
        features = [name for name in table.names if not (isinstance(y, str) and name == y)]
        options = table.reading(self.get_params(), add_target(table, y), groups, subjects)
        if len(table.columns[0]) == 1:
            raise ValueError("X has 1 sample, which is too few to train and to calibrate")

        def like_training(data: Data, title: str) -> Table:
            other = Table(data, title)
            other.as_trained(features, table.has_names, type(self).__name__)
            return other

        held_out = None
        if calibration is not None:
            if calibration[0] is X:
                raise ValueError(
                    "the calibration rows must not be the training rows; leave them out, and some are held back"
                )
            rows = like_training(calibration[0], "the calibration table")
            rows.names[rows.names.index(add_target(rows, calibration[1]))] = options["target"]
            held_out = rows.frame()
        shifted = None if shift is None else like_training(shift, "shift").frame()
        unnamed = 0 if table.has_names else len(features)
        fitted, doubts, notes = _core.fit(
            table.frame(), held_out, shifted, optional_vector(noise_variances), unnamed, options
        )
        self._hold(fitted, features, notes)
        if self.verbose:
            say(notes)
        warn(DataWarning, *doubts)
        return self

    def _hold(self, fitted: _core.TableModel, features: list[str], notes: list[str]) -> None:
        self._table_model = fitted
        self._features = features
        self._reads_matrices = fitted.takes_plain_numbers and fitted.inputs == features
        self.inputs_ = fitted.inputs
        self.notes_ = notes
        self.n_features_in_ = len(features)
        if fitted.has_names:
            self.feature_names_in_ = np.array(features, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _fitted(self) -> _core.TableModel:
        if not hasattr(self, "_table_model"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first")
        return self._table_model

    def _frame(self, X: Data, groups: ArrayLike | None, needs_groups: bool) -> _core.Frame:
        fitted = self._fitted()
        table = Table(X)
        table.as_trained(self._features, fitted.has_names, type(self).__name__)
        if groups is not None:
            if fitted.group is None or fitted.group in table.names:
                raise ValueError("groups are not needed: the model was fitted without them, or X holds them")
            table.names.append(fitted.group)
            table.columns.append(groups)
        if not needs_groups or fitted.group is None:
            return table.frame(self.inputs_)
        if fitted.group not in table.names:
            raise ValueError(f"the model covers each group by itself, so give `groups`, or a column '{fitted.group}'")
        return table.frame([*self.inputs_, fitted.group])

    def _queries(self, X: Data, groups: ArrayLike | None = None, needs_groups: bool = False) -> Floats | _core.Frame:
        fitted = self._fitted()
        has_groups = groups is not None or (needs_groups and fitted.group is not None)
        is_numbers = type(X) is np.ndarray and X.dtype.kind in "fiub" and X.shape[1:] == (self.n_features_in_,)
        if is_numbers and self._reads_matrices and not has_groups:
            return matrix(X)
        return self._frame(X, groups, needs_groups)

    def _intervals(self, X: Data, groups: ArrayLike | None, request: dict[str, Any]) -> Intervals:
        request["threads"] = self.threads
        found, flags = self._fitted().intervals(self._queries(X, groups, True), self.date_format or "", request)
        if found[3] or flags:
            warn(CoverageWarning, found[3], flags and f"{flags} `predict_table` names them.")
        return found

    @overload
    def predict(self, X: Data, return_std: Literal[False] = False) -> Floats: ...
    @overload
    def predict(self, X: Data, return_std: Literal[True]) -> tuple[Floats, Floats]: ...
    def predict(self, X: Data, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """Each row's mean, and on request the sd of a new observation, which has no guarantee."""
        mean, sd = self._fitted().predict(self._queries(X), self.date_format or "", self.threads or 0)
        return (mean, sd) if return_std else mean

    def predict_interval(
        self, X: Data, alpha: float | None = None, *, sides: Sides = "both", groups: ArrayLike | None = None
    ) -> Floats:
        """The lower and upper ends, as (rows, 2). On average they miss at most a share `alpha` of new targets.

        With `sides="each"`, each end misses half of that. "lower" and "upper" give one bound alone.
        """
        return self._intervals(X, groups, {"alpha": self.alpha if alpha is None else alpha, "sides": sides})[0]

    def predict_quantiles(self, X: Data, levels: ArrayLike, *, groups: ArrayLike | None = None) -> Floats:
        """Calibrated quantiles, as (rows, levels)."""
        return np.column_stack(self._intervals(X, groups, keywords({"quantiles": levels, "alpha": self.alpha}))[1])

    def predict_table(
        self,
        X: Data,
        alpha: float | None = None,
        *,
        sides: Sides = "both",
        quantiles: ArrayLike = (),
        above: ArrayLike = (),
        groups: ArrayLike | None = None,
    ) -> Data:
        """What the command's `predict` writes: mean, sd, lower, upper, and a `flag` on unusual inputs.

        It adds any `quantiles`, and the probability of a target `above` each threshold. The result is a frame like
        `X`, or for a matrix a dict of arrays.
        """
        request = {"alpha": self.alpha if alpha is None else alpha, "sides": sides, "threads": self.threads}
        request = keywords(request | {"quantiles": quantiles, "above": above})
        columns, warning = self._fitted().columns(self._frame(X, groups, True), self.date_format or "", request)
        warn(CoverageWarning, warning)
        return frame_like(X, columns, same_rows=True)

    def gradients(self, X: Data) -> Gradients:
        """How the mean and the variance change with each of `inputs_`. A date counts in days."""
        names = self._fitted().encoded_names  # an input with gaps has a second column, which marks them
        own = [names.index(name) for name in self.inputs_]
        return Gradients(*(slopes[:, own] for slopes in super().gradients(X)))

    def save(self, path: Path) -> None:
        """Writes a model file, for `tapegp.load`, the command and C++. Every later release opens it."""
        self._fitted().save(os.fspath(path))

    @property
    def promise_(self) -> dict[str, Any]:
        return self._fitted().promise(self.alpha)

    def _trained(self) -> _core.Model:
        return self._fitted().model

    def _encoded(self, X: Data) -> Floats:
        return self._fitted().encode(self._queries(X), self.date_format or "")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def load(path: Path, *, device: Device = "cpu", threads: int | None = None) -> Regressor:
    """Reads a model file from Python, the command or C++.

    A file does not hold the options that it was fitted with, so the result has the default ones.
    """
    fitted = _core.load_table_model(existing(path), keywords({"device": device, "threads": threads}))
    regressor = Regressor(device=device, threads=threads)
    regressor._hold(fitted, fitted.inputs, [])
    return regressor
