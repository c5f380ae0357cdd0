"""The scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets

from . import _core
from ._convert import cell_of
from ._estimator import TableEstimator
from ._table import Table, values_of
from ._types import Columns, Data, Device, Floats, PerRow, Seed, Sets
from .kernels import Kernel

Self = TypeVar("Self", bound="Classifier")


def typed_labels(labels: list[str]) -> NDArray[Any]:
    """A file keeps its labels as text. Whole numbers and truth values get their type back."""
    if labels == ["False", "True"]:
        return np.array([False, True])
    is_whole = all(label.removeprefix("-").isdecimal() and str(int(label)) == label for label in labels)
    return np.array([int(label) for label in labels]) if is_whole else np.array(labels, dtype=object)


class Classifier(ClassifierMixin, TableEstimator):  # type: ignore[misc]
    """A classifier with calibrated probabilities, and with sets of classes that hold the true one as often as asked.

    `X` is as for `Regressor`. `fit` holds some rows out at random to calibrate the sets on.

    Parameters
    ----------
    model : {"auto", "svgp", "ne-svgp"}
        "auto" pools a GP with networks.
    likelihood : {"bernoulli", "softmax"}
        None goes by the count of classes.
    alpha : float
        The share of rows whose set may lack their class, unless a call gives another.
    kernel, mean, parameters, calibration_share, regions, cycles, warp, standardise, widths, activation, dropout
        As for `Regressor`.
    inducing, prior_weight, pooling, optimiser, epochs, patience, batch_size, learning_rate
        Likewise.
    text, ignore, input, missing, not_missing, date_format, dtype, device, threads, random_state, verbose
        Likewise.

    Attributes
    ----------
    classes_ : array
        In the order of the columns of probabilities and of sets.
    notes_, promise_, inputs_, parameters_, summary_, n_features_in_, feature_names_in_
        As for `Regressor`.
    """

    def __init__(
        self,
        model: Literal["auto", "svgp", "ne-svgp"] = "auto",
        *,
        kernel: Kernel | str | None = None,
        likelihood: Literal["bernoulli", "softmax"] | None = None,
        mean: Literal["constant", "zero", "linear"] = "constant",
        parameters: Mapping[str, Any] | None = None,
        alpha: float = 0.1,
        calibration_share: float | None = None,
        regions: bool | None = None,
        cycles: bool = False,
        warp: bool = False,
        standardise: bool = True,
        widths: Sequence[int] | None = None,
        activation: Literal["relu", "tanh", "softplus", "sigmoid", "silu"] | None = None,
        dropout: float | None = None,
        inducing: int | None = None,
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
        self.calibration_share = calibration_share
        self.regions = regions
        self.cycles = cycles
        self.warp = warp
        self.standardise = standardise
        self.widths = widths
        self.activation = activation
        self.dropout = dropout
        self.inducing = inducing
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
        calibration: tuple[Data, PerRow] | None = None,
        shift: Data | None = None,
    ) -> Self:
        """Trains and calibrates. `y` is each row's class, or their column's name. The rest are as for `Regressor`."""
        fitted, features, notes, labels = self._fit(
            X, y, groups, subjects, None, calibration, shift, target_is_class=True
        )
        classes = np.unique(labels)
        cells = [cell_of(label).strip() for label in classes.tolist()]
        if sorted(cells) != sorted(fitted.classes):
            lost = next(
                label
                for label, cell in zip(classes.tolist(), cells, strict=True)
                if cells.count(cell) > 1 or cell not in fitted.classes
            )
            raise ValueError(
                f"the class {lost!r} reads as a gap, or differs from another only in case or spaces; rename it"
            )
        self._hold(fitted, features, notes)
        self.classes_ = classes
        self._order = [fitted.classes.index(cell) for cell in cells]
        return self

    def _hold(self, fitted: _core.TableModel, features: list[str], notes: list[str]) -> None:
        super()._hold(fitted, features, notes)
        self.classes_, order = np.unique(typed_labels(fitted.classes), return_index=True)
        self._order = order.tolist()

    def _checked(self, table: Table, y: PerRow | None) -> list[str]:
        targets = table.add_targets(y, expects_several=False)
        if len(targets) > 1:
            raise ValueError("a classifier takes one target")
        place = table.names.index(targets[0])
        labels = table.columns[place] = values_of(table.columns[place])
        if labels.dtype.kind == "O":
            if any(cell_of(label) in ("", "nan", "<NA>") for label in labels):
                raise ValueError("y has a gap; leave out the rows that have no class")
            labels = table.columns[place] = np.array(labels.tolist()) if not isinstance(labels[0], str) else labels
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
        if len(labels) > 1 and (labels == labels[0]).all() and table.title == "X":
            raise ValueError("y has only one class, so there is nothing to predict")
        return targets

    def predict_proba(self, X: Data) -> Floats:
        """Each class's probability, as (rows, classes). These are estimates; the guarantee is for the sets."""
        return self._moments(X)[1][:, self._order]

    def predict(self, X: Data) -> NDArray[Any]:
        """Each row's likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def predict_set(
        self, X: Data, alpha: float | None = None, *, sets: Sets = "smallest", groups: ArrayLike | None = None
    ) -> NDArray[np.bool_]:
        """Whether each class is in each row's set, as (rows, classes). On average at most `alpha` lack the true one.

        The "smallest" sets are empty where no class is likely enough. "adaptive" ones never are, and are larger for
        doubtful rows. "by-class" covers each class by itself, which a rare one needs.
        """
        flags = self._intervals(X, groups, {"alpha": self._alpha(alpha), "sets": sets})[0]
        return flags.reshape(-1, len(self.classes_))[:, self._order].astype(bool)

    def predict_table(
        self, X: Data, alpha: float | None = None, *, sets: Sets = "smallest", groups: ArrayLike | None = None
    ) -> Data:
        """What the command's `predict` writes: class, set, each p_LABEL, and a `flag` on unusual inputs."""
        return self._table(X, groups, {"alpha": self._alpha(alpha), "sets": sets})
