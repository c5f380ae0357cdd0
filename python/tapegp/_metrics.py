"""How intervals fared."""

from typing import Any

from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from . import _core
from ._convert import matrix, vector
from ._types import Data, Floats


def measure(y: ArrayLike, intervals: ArrayLike, alpha: float = 0.1) -> dict[str, float]:
    """The `coverage`, the mean `width`, the shares `below` and `above`, and the `interval_score`.

    That is the width, plus 2 / alpha times the distance of a miss. Lower is better.
    """
    return _core.measure(vector(y), matrix(intervals), alpha)


def last_step(estimator: Any, X: Data) -> tuple[Any, Data]:
    """What gives the intervals, and X as it gets there. Pipelines and searches pass on only `predict`."""
    if hasattr(estimator, "best_estimator_"):
        return last_step(estimator.best_estimator_, X)
    if isinstance(estimator, Pipeline):
        return last_step(estimator[-1], estimator[:-1].transform(X) if len(estimator) > 1 else X)
    return estimator, X


def neg_interval_score(estimator: Any, X: Data, y: ArrayLike) -> float:
    """For `scoring` in scikit-learn's searches: minus the interval score at the estimator's alpha."""
    model, rows = last_step(estimator, X)
    intervals: Floats = model.predict_interval(rows)
    return -measure(y, intervals, model.alpha)["interval_score"]
