"""What the regressor and the classifier share."""

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from . import _core
from ._convert import keywords, matrix, optional_vector
from ._model import Gradients, Posterior
from ._table import Table, frame_like
from ._types import Data, Floats, Intervals, Path, PerRow
from ._warnings import CoverageWarning, DataWarning, say, warn


class TableEstimator(Posterior, BaseEstimator):  # type: ignore[misc]
    def _checked(self, table: Table, y: PerRow | None) -> list[str]:
        """Adds the targets to the table, in the form that this estimator takes, and returns their columns."""
        raise NotImplementedError

    def _fit(
        self,
        X: Data,
        y: PerRow,
        groups: PerRow | None,
        subjects: PerRow | None,
        noise_variances: ArrayLike | None,
        calibration: tuple[Data, PerRow] | None,
        shift: Data | None,
        **further: Any,
    ) -> tuple[_core.TableModel, list[str], list[str], Any]:
        """The model, the names of X's other columns, the notes, and the first target's column."""
        table = Table(X)
        given = list(table.names)
        targets = self._checked(table, y)
        features = [name for name in given if name not in targets]
        options = table.reading(self.get_params() | further, targets, groups, subjects)
        if len(table.columns[0]) == 1:
            raise ValueError("X has 1 sample, which is too few to train and to calibrate")

        def like_training(data: Data, title: str) -> Table:
            other = Table(data, title)
            other.as_trained(features, table.has_names, type(self).__name__)
            return other

        held_out = None
        if calibration is not None:
            if not isinstance(calibration, tuple | list) or len(calibration) != 2:
                raise TypeError("calibration is a pair: (X, y)")
            rows = like_training(calibration[0], "the calibration table")
            for own, name in zip(self._checked(rows, calibration[1]), targets, strict=True):
                rows.names[rows.names.index(own)] = own if own in targets else name
            held_out = rows.frame()
        shifted = None if shift is None else like_training(shift, "shift").frame()
        unnamed = 0 if table.has_names else len(features)
        fitted, doubts, notes = _core.fit(
            table.frame(), held_out, shifted, optional_vector(noise_variances), unnamed, options
        )
        if self.verbose:
            say(notes)
        warn(DataWarning, *doubts)
        return fitted, features, notes, table.columns[table.names.index(targets[0])]

    def _hold(self, fitted: _core.TableModel, features: list[str], notes: list[str]) -> None:
        self._table_model = fitted
        self._features = features
        self._reads_matrices = fitted.takes_plain_numbers and fitted.inputs == features
        self.inputs_ = fitted.inputs
        self.notes_ = notes
        self.n_features_in_ = len(features)
        if not fitted.unnamed_inputs:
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
        table.as_trained(self._features, not fitted.unnamed_inputs, type(self).__name__)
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

    def _table(self, X: Data, groups: ArrayLike | None, request: dict[str, Any]) -> Data:
        request = keywords(request | {"threads": self.threads})
        columns, warning = self._fitted().columns(self._frame(X, groups, True), self.date_format or "", request)
        warn(CoverageWarning, warning)
        return frame_like(X, columns, same_rows=True)

    def _moments(self, X: Data) -> tuple[Floats, Floats]:
        return self._fitted().predict(self._queries(X), self.date_format or "", self.threads or 0)

    def _alpha(self, given: float | None) -> float:
        return float(self.alpha if given is None else given)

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
