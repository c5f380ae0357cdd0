"""Conformal prediction on plain arrays, for any model's predictions."""

import os
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._convert import codes_of, existing, keywords, matrix, optional_vector, seed_of, vector
from ._types import Floats, Intervals, Path, Range, Score, Seed, Sets, Sides
from ._warnings import CoverageWarning, warn


def checked(found: Intervals) -> Intervals:
    warn(CoverageWarning, found[3])
    return found


def usual_score(sd: object, lower: object) -> Score:
    return "quantile" if lower is not None else "absolute" if sd is None else "normalized"


class Calibrator:
    """Holds the calibration rows. The library's calibration is made again from them when it is unpickled."""

    def __init__(
        self,
        y: ArrayLike,
        score: Score,
        groups: ArrayLike | None,
        subjects: ArrayLike | None,
        target_range: Range | None,
        **columns: ArrayLike | None,
    ) -> None:
        self.score = score
        self._y = vector(y).copy()
        self._groups: dict[str, int] = {}
        self._rows: dict[str, Any] = {
            name: vector(values).copy() for name, values in columns.items() if values is not None
        }
        self._rows["target_range"] = target_range
        if groups is not None:
            self._rows |= {"groups": codes_of(groups, self._groups), "group_names": list(self._groups)}
        if subjects is not None:
            self._rows["subjects"] = codes_of(subjects, {})
        self._calibrate()

    def _calibrate(self) -> None:
        raise NotImplementedError

    def _queries(self, groups: ArrayLike | None, count: int = 0, **columns: ArrayLike | None) -> _core.Predictions:
        rows: dict[str, Any] = {name: optional_vector(values) for name, values in columns.items()}
        if groups is not None:
            known = dict(self._groups)
            rows |= {"groups": codes_of(groups, known), "group_names": list(known)}
        count = max([count, *(len(values) for values in map(rows.get, columns) if values is not None)])
        return _core.Predictions(rows | {"new_subjects": count if "subjects" in self._rows else 0})

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_conformal"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._calibrate()

    def __repr__(self) -> str:
        return f"<tapegp.{type(self).__name__}: {len(self._y)} rows, {self.score} score>"


class SplitConformal(Calibrator):
    """Split conformal prediction, from the targets and the predictions of rows that training never saw.

    Give a `mean`, with or without an `sd`, or else predicted quantiles as `lower` and `upper`. The score follows from
    those unless it is named. With `groups`, each is covered by itself. `weights` say how much likelier each row is
    among new rows. With `subjects`, the promise is for a row of a new subject. Queries need what these rows had.
    """

    def __init__(
        self,
        y: ArrayLike,
        mean: ArrayLike | None = None,
        sd: ArrayLike | None = None,
        *,
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
        score: Score | None = None,
        groups: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        subjects: ArrayLike | None = None,
        target_range: Range | None = None,
    ) -> None:
        columns = {"mean": mean, "sd": sd, "lower": lower, "upper": upper, "weights": weights}
        super().__init__(y, score or usual_score(sd, lower), groups, subjects, target_range, **columns)

    def _calibrate(self) -> None:
        self._conformal = _core.SplitConformal(self._y, _core.Predictions(self._rows), self.score)

    def intervals(
        self,
        mean: ArrayLike | None = None,
        sd: ArrayLike | None = None,
        *,
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
        alpha: float = 0.1,
        sides: Sides = "both",
        groups: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> Floats:
        """The lower and upper ends, as (rows, 2). On average they miss at most a share `alpha` of targets."""
        queries = self._queries(groups, mean=mean, sd=sd, lower=lower, upper=upper, weights=weights)
        return checked(self._conformal.intervals(queries, {"alpha": alpha, "sides": sides}))[0]

    def quantiles(
        self,
        mean: ArrayLike,
        sd: ArrayLike | None = None,
        *,
        levels: ArrayLike,
        groups: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> Floats:
        """Calibrated quantiles, as (rows, levels)."""
        queries = self._queries(groups, mean=mean, sd=sd, weights=weights)
        return np.column_stack(checked(self._conformal.intervals(queries, keywords({"quantiles": levels})))[1])

    def p_values(
        self,
        y: ArrayLike,
        mean: ArrayLike,
        sd: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> Floats:
        """Small where a target is unusually far from its prediction."""
        return self._conformal.p_values(vector(y), self._queries(groups, mean=mean, sd=sd, weights=weights))


class CrossConformal(Calibrator):
    """CV+, from each row's prediction by the model that did not see its fold. `folds` number those from 0.

    The coverage is usually about 1 − α. What is guaranteed is 1 − 2α − √(2 / rows).
    """

    def __init__(
        self,
        y: ArrayLike,
        mean: ArrayLike,
        sd: ArrayLike | None = None,
        *,
        folds: ArrayLike,
        groups: ArrayLike | None = None,
        subjects: ArrayLike | None = None,
        target_range: Range | None = None,
    ) -> None:
        self._folds = np.asarray(folds).astype(np.int64, casting="same_kind")
        super().__init__(y, usual_score(sd, None), groups, subjects, target_range, mean=mean, sd=sd)

    def _calibrate(self) -> None:
        self._conformal = _core.CrossConformal(self._y, _core.Predictions(self._rows), self._folds, self.score)

    def intervals(
        self,
        means: ArrayLike,
        sds: ArrayLike | None = None,
        *,
        alpha: float = 0.1,
        sides: Sides = "both",
        groups: ArrayLike | None = None,
    ) -> Floats:
        """The ends, as (rows, 2), from each fold's model's predictions, as (folds, rows)."""
        centres = matrix(means)
        spreads = [None] * len(centres) if sds is None else matrix(sds)
        by_fold = [self._queries(groups, mean=mean, sd=sd) for mean, sd in zip(centres, spreads, strict=True)]
        return checked(self._conformal.intervals(by_fold, {"alpha": alpha, "sides": sides}))[0]


class OrdinalConformal(Calibrator):
    """Sets of ordered classes, from any model's probabilities, which have a column for each of the rising `classes`."""

    def __init__(self, y: ArrayLike, probabilities: ArrayLike, classes: ArrayLike) -> None:
        self._probabilities = matrix(probabilities).copy()
        super().__init__(y, "normalized", None, None, None, classes=classes)

    def _calibrate(self) -> None:
        self._conformal = _core.OrdinalConformal(self._y, self._rows["classes"], self._probabilities)

    def sets(self, probabilities: ArrayLike, alpha: float = 0.1) -> Floats:
        """Each set's first and last class, as (rows, 2)."""
        return checked(self._conformal.sets(matrix(probabilities), alpha))[0]

    def __repr__(self) -> str:
        return f"<tapegp.OrdinalConformal: {len(self._y)} rows, {len(self._rows['classes'])} classes>"


class ClassConformal(Calibrator):
    """Sets of classes, from any model's probabilities for rows that it never saw. They have a column for each class.

    A label that is not among the `classes` counts as a miss. The rest are as for `SplitConformal`.
    """

    def __init__(
        self,
        y: ArrayLike,
        probabilities: ArrayLike,
        classes: ArrayLike,
        *,
        groups: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        subjects: ArrayLike | None = None,
    ) -> None:
        known: dict[str, int] = {}
        self._probabilities = matrix(probabilities).copy()
        if len(codes_of(classes, known)) != len(known) or len(known) != self._probabilities.shape[1]:
            raise ValueError("give one class for each column of the probabilities, each once")
        self._names = list(known)
        codes = codes_of(y, known)
        super().__init__(
            np.where(codes < len(self._names), codes, -1), "normalized", groups, subjects, None, weights=weights
        )

    def _calibrate(self) -> None:
        self._conformal = _core.ClassConformal(self._y, self._probabilities, _core.Predictions(self._rows))

    def sets(
        self,
        probabilities: ArrayLike,
        alpha: float = 0.1,
        *,
        sets: Sets = "smallest",
        groups: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> NDArray[np.bool_]:
        """Whether each class is in each row's set, as for `Classifier.predict_set`."""
        p = matrix(probabilities)
        found = self._conformal.sets(
            p, self._queries(groups, len(p), weights=weights), self._names, {"alpha": alpha, "sets": sets}
        )
        return checked(found)[0].reshape(p.shape).astype(bool)

    def __repr__(self) -> str:
        return f"<tapegp.ClassConformal: {len(self._y)} rows, {len(self._names)} classes>"


class OnlineConformal:
    """A calibration that follows a series. Whatever the data do, it misses at most `alpha` in the long run.

    It starts from the predictions so far, in time order, of rows that training never saw. The method is conformal PID
    or adaptive conformal inference. `step` is how hard a miss steers, and `window` how many of the latest scores count.
    """

    def __init__(
        self,
        y: ArrayLike,
        mean: ArrayLike,
        sd: ArrayLike | None = None,
        *,
        alpha: float = 0.1,
        method: Literal["pid", "aci"] = "pid",
        step: float | None = None,
        window: int | None = None,
    ) -> None:
        options = {"alpha": alpha, "method": method, "score": usual_score(sd, None), "step": step, "window": window}
        self._conformal = _core.OnlineConformal(vector(y), self._predictions(mean, sd), options)

    @staticmethod
    def _predictions(mean: ArrayLike, sd: ArrayLike | None) -> _core.Predictions:
        return _core.Predictions({"mean": vector(mean), "sd": optional_vector(sd)})

    def predict(self, mean: float, sd: float | None = None) -> tuple[float, float]:
        """The interval for the next row."""
        return self._conformal.predict(mean, sd)

    def update(self, y: float, mean: float, sd: float | None = None, *, given: tuple[float, float]) -> None:
        """When a row's target is known: its prediction, and the interval that was `given` for it."""
        self._conformal.update(y, mean, sd, given)

    def run(self, y: ArrayLike, mean: ArrayLike, sd: ArrayLike | None = None, *, delay: int = 1) -> Floats:
        """Both, for each row in turn. A target is known `delay` rows after its interval is due, or if NaN never."""
        return checked(self._conformal.run(vector(y), self._predictions(mean, sd), delay))[0]

    def save(self, path: Path) -> None:
        """Writes its state, as the command's `calibrate --state` keeps it."""
        self._conformal.save(os.fspath(path))

    @classmethod
    def load(cls, path: Path) -> "OnlineConformal":
        """Goes on from a saved state."""
        loaded = cls.__new__(cls)
        loaded._conformal = _core.load_online_conformal(existing(path))
        return loaded


class Anomalies(NamedTuple):
    """For each new row, its p-value, whether it is flagged, and the evidence of a change so far.

    `change` is the first row by which the rows had stopped resembling the old, if there is one.
    """

    p_values: Floats
    flagged: NDArray[np.bool_]
    log10_martingale: Floats
    change: int | None


def find_anomalies(
    usual: ArrayLike, scores: ArrayLike, *, fdr: float = 0.1, false_alarm: float = 0.01, random_state: Seed = 42
) -> Anomalies:
    """Judges any scores that grow with how unusual a row is, against those of `usual` rows that training never saw.

    On average at most a share `fdr` of the flags are false. A change is falsely reported with chance `false_alarm`.
    """
    p_values, flagged, martingale, change, warning = _core.find_anomalies(
        vector(usual), vector(scores), fdr, false_alarm, seed_of(random_state)
    )
    warn(CoverageWarning, warning)
    return Anomalies(p_values, flagged.astype(bool), martingale, change)
