"""Conformal intervals around any other estimator."""

from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin, clone
from sklearn.utils import _safe_indexing, assert_all_finite, get_tags, indexable
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._calibrators import CrossConformal, SplitConformal
from ._convert import codes_of, seed_of, vector
from ._table import Table
from ._types import Data, Floats, Integers, Range, Seed, Sides

Self = TypeVar("Self", bound="ConformalRegressor")


def rows_to_compare(X: Data, rows: int) -> _core.Frame:
    """What tells a row from its copies."""
    if issparse(X):  # two random projections tell as much as all the columns
        return Table(X @ np.random.default_rng(0).normal(size=(X.shape[1], 2))).frame()
    if (isinstance(X, list) and isinstance(X[0], str | dict)) or np.ndim(X) == 1:
        return Table({"text": np.array([str(cell) for cell in X], dtype=object)}).frame()
    return Table(X if np.ndim(X) == 2 else np.reshape(X, (rows, -1))).frame()


def taken(values: Any, rows: Integers) -> Any:
    return None if values is None else _safe_indexing(values, rows)


class ConformalRegressor(MetaEstimatorMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Gives any scikit-learn regressor intervals with guaranteed coverage.

    Parameters
    ----------
    estimator
        It is cloned, unless it is prefit.
    conformal : {"split", "cv+", "prefit"}
        "split" holds out a random share of the rows. "cv+" fits a model for each fold, and one to all the rows. With
        "prefit", the estimator is fitted already, and `fit` is given rows that it never saw.
    conformal_score : {"absolute", "normalized", "quantile"}
        For "normalized", its `predict` must take `return_std`. For "quantile", that must give a lower and an upper
        quantile, as two columns.
    alpha, calibration_share, folds, target_range, random_state
        As for `Regressor`.

    Attributes
    ----------
    estimator_
        What `predict` asks.
    calibrator_ : SplitConformal or CrossConformal
    """

    def __init__(
        self,
        estimator: Any,
        *,
        conformal: Literal["split", "cv+", "prefit"] = "split",
        conformal_score: Literal["absolute", "normalized", "quantile"] = "absolute",
        alpha: float = 0.1,
        calibration_share: float = 0.25,
        folds: int = 10,
        target_range: Range | None = None,
        random_state: Seed = 42,
    ) -> None:
        self.estimator = estimator
        self.conformal = conformal
        self.conformal_score = conformal_score
        self.alpha = alpha
        self.calibration_share = calibration_share
        self.folds = folds
        self.target_range = target_range
        self.random_state = random_state

    def _ask(self, estimator: Any, X: Data) -> dict[str, Any]:
        if self.conformal_score == "normalized":
            return dict(zip(("mean", "sd"), estimator.predict(X, return_std=True), strict=True))
        found = np.asarray(estimator.predict(X))
        if self.conformal_score == "absolute":
            return {"mean": found}
        if found.shape[1:] != (2,):
            raise ValueError(f"the quantile score needs two columns from predict, which gave the shape {found.shape}")
        return {"lower": found[:, 0], "upper": found[:, 1]}

    def _require_sound_options(self) -> None:
        if self.conformal not in ("split", "cv+", "prefit"):
            raise ValueError(f"conformal={self.conformal!r} is unknown; choose 'split', 'cv+' or 'prefit'")
        if self.conformal_score not in ("absolute", "normalized", "quantile"):
            raise ValueError(
                f"conformal_score={self.conformal_score!r} is unknown; choose 'absolute', 'normalized' or 'quantile'"
            )
        if self.conformal == "cv+" and (self.folds < 2 or self.conformal_score == "quantile"):
            raise ValueError("CV+ needs at least 2 folds, and the absolute or the normalized score")

    def fit(
        self: Self, X: Data, y: ArrayLike, *, groups: ArrayLike | None = None, subjects: ArrayLike | None = None
    ) -> Self:
        """Trains and calibrates. `groups` and `subjects` have a label for each row, and are as for `Regressor`."""
        self._require_sound_options()
        if y is None:
            raise ValueError("fitting requires y to be passed, but the target y is None")
        if isinstance(groups, str) or isinstance(subjects, str):
            raise TypeError("groups and subjects are each a label for each row here, not a column's name")
        X, targets, groups, subjects = indexable(X, vector(y), groups, subjects)
        assert_all_finite(targets, input_name="y")
        if self.conformal == "prefit":
            models, held = [self.estimator], [np.arange(len(targets))]
        else:
            if len(targets) == 1:
                raise ValueError("X has 1 sample, which is too few to train and to calibrate")
            codes = None if subjects is None else codes_of(subjects, {})
            folds = self.folds if self.conformal == "cv+" else 0
            parts = _core.split(
                rows_to_compare(X, len(targets)),
                targets,
                codes,
                self.calibration_share,
                folds,
                seed_of(self.random_state),
            )
            models = [clone(self.estimator).fit(taken(X, rows), targets[rows]) for rows, _ in parts]
            held = [rows for _, rows in parts]
        answers = [self._ask(model, taken(X, rows)) for model, rows in zip(models, held, strict=True)]
        rows = np.concatenate(held)
        known: dict[str, Any] = {name: np.concatenate([answer[name] for answer in answers]) for name in answers[0]}
        known |= {"groups": taken(groups, rows), "subjects": taken(subjects, rows), "target_range": self.target_range}
        self.calibrator_: SplitConformal | CrossConformal
        if self.conformal == "cv+":
            self.calibrator_ = CrossConformal(
                targets[rows], folds=np.repeat(range(len(held)), [len(part) for part in held]), **known
            )
            self.estimator_ = clone(self.estimator).fit(taken(X, rows), targets[rows])
        else:
            self.calibrator_ = SplitConformal(targets[rows], **known)
            self.estimator_ = models[0]
        self._models = models
        return self

    def predict(self, X: Data) -> Floats:
        """The estimator's predictions, or for the quantile score the middle of its two."""
        check_is_fitted(self)
        found = np.asarray(self.estimator_.predict(X))
        return np.asarray(found.mean(axis=1)) if self.conformal_score == "quantile" else found

    def predict_interval(
        self, X: Data, alpha: float | None = None, *, sides: Sides = "both", groups: ArrayLike | None = None
    ) -> Floats:
        """The lower and upper ends, as (rows, 2)."""
        check_is_fitted(self)
        answers = [self._ask(model, X) for model in self._models]
        request: dict[str, Any] = {"alpha": self.alpha if alpha is None else alpha, "sides": sides, "groups": groups}
        if isinstance(self.calibrator_, SplitConformal):
            return self.calibrator_.intervals(**answers[0], **request)
        return self.calibrator_.intervals(*([answer[name] for answer in answers] for name in answers[0]), **request)

    @property
    def n_features_in_(self) -> int:
        return int(self.estimator_.n_features_in_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags
