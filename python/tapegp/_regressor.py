"""The scikit-learn regressor."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import assert_all_finite

from ._convert import keywords, vector
from ._estimator import TableEstimator
from ._table import Table, values_of
from ._types import Columns, Data, Device, Floats, ModelName, Outputs, PerRow, Range, Score, Seed, Sides
from .kernels import Kernel

Self = TypeVar("Self", bound="Regressor")


class Regressor(RegressorMixin, TableEstimator):  # type: ignore[misc]
    """A Gaussian-process regressor whose intervals are calibrated by conformal prediction.

    `X` is a matrix, a pandas or polars frame, or a dict of columns. It may hold text, categories, dates and gaps.
    `fit` holds some rows out at random to calibrate on. An option that is None is left to the model.

    Parameters
    ----------
    model : {"auto", "gp", "svgp", "ne-gp", "ne-svgp", "local-gp", "tree-gp"}
        "auto" chooses and combines models by itself. "ne-" puts a network before the kernel.
    kernel : Kernel or str
        From `tapegp.kernels`, or an expression such as "rbf(ard) + linear".
    likelihood : {"gaussian", "student-t", "poisson", "negative-binomial", "gamma"}
        Any but the first needs svgp, ne-svgp or "auto".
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
        likelihood: Literal["gaussian", "student-t", "poisson", "negative-binomial", "gamma"] = "gaussian",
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
        self.likelihood = likelihood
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

        For several outputs, `y` is a matrix, a frame or a list of names. NaN marks an output that a row lacks.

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
        self._hold(*self._fit(X, y, groups, subjects, noise_variances, calibration, shift)[:3])
        return self

    def _checked(self, table: Table, y: PerRow | None) -> list[str]:
        if str(self.likelihood) in ("bernoulli", "softmax"):
            raise ValueError(f"the {self.likelihood} likelihood is for classes; use tapegp.Classifier")
        targets = table.add_targets(y, expects_several=self.__sklearn_tags__().target_tags.multi_output)
        places = [table.names.index(name) for name in targets]
        for place in places:
            try:
                table.columns[place] = vector(values_of(table.columns[place]))
            except ValueError as error:
                raise ValueError(f"y must be numbers; for classes, use tapegp.Classifier ({error})") from error
            assert_all_finite(table.columns[place], allow_nan=len(places) > 1, input_name="y")
        if len({len(table.columns[place]) for place in [0, *places]}) == 1:
            lacking = np.isnan([table.columns[place] for place in places]).all(axis=0)
            if lacking.any():
                raise ValueError(f"every output of row {lacking.argmax()} of y is NaN; leave such rows out")
        return targets

    @overload
    def predict(self, X: Data, return_std: Literal[False] = False) -> Floats: ...
    @overload
    def predict(self, X: Data, return_std: Literal[True]) -> tuple[Floats, Floats]: ...
    def predict(self, X: Data, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """Each row's mean, and on request the sd of a new observation, which has no guarantee.

        With several outputs, each has a column.
        """
        mean, sd = self._moments(X)
        return (mean, sd) if return_std else mean

    def predict_interval(
        self,
        X: Data,
        alpha: float | None = None,
        *,
        sides: Sides = "both",
        outputs: Outputs | None = None,
        groups: ArrayLike | None = None,
    ) -> Floats:
        """The lower and upper ends, as (rows, 2). On average they miss at most a share `alpha` of new targets.

        With `sides="each"`, each end misses half of that. "lower" and "upper" give one bound alone.

        Several outputs give (rows, outputs, 2). They are covered together, or with `outputs="each"` each by itself.
        """
        ends = self._intervals(X, groups, {"alpha": self._alpha(alpha), "sides": sides, "outputs": outputs})[0]
        return ends if ends.shape[1] == 2 else ends.reshape(-1, ends.shape[1] // 2, 2)

    def predict_quantiles(self, X: Data, levels: ArrayLike, *, groups: ArrayLike | None = None) -> Floats:
        """Calibrated quantiles, as (rows, levels)."""
        return np.column_stack(self._intervals(X, groups, keywords({"quantiles": levels, "alpha": self.alpha}))[1])

    def predict_table(
        self,
        X: Data,
        alpha: float | None = None,
        *,
        sides: Sides = "both",
        outputs: Outputs | None = None,
        quantiles: ArrayLike = (),
        above: ArrayLike = (),
        groups: ArrayLike | None = None,
    ) -> Data:
        """What the command's `predict` writes: mean, sd, lower, upper, and a `flag` on unusual inputs.

        It adds any `quantiles`, and the probability of a target `above` each threshold. The result is a frame like
        `X`, or for a matrix a dict of arrays.
        """
        request = {"alpha": self._alpha(alpha), "sides": sides, "outputs": outputs}
        return self._table(X, groups, request | {"quantiles": quantiles, "above": above})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self.model in ("auto", "svgp", "ne-svgp")
        return tags
