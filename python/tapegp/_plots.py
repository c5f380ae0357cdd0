"""Figures of intervals and of coverage. They need matplotlib."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._convert import vector
from ._metrics import last_step, measure
from ._table import Table, values_of
from ._types import Column, Data
from ._warnings import CoverageWarning

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LEVELS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


def axes(given: Axes | None) -> Axes:
    if given is not None:
        return given
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def plot_intervals(
    model: Any,
    X: Data,
    y: ArrayLike | None = None,
    *,
    along: Column | None = None,
    alpha: float | None = None,
    groups: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draws each row's prediction and interval, and any targets, with those that are missed marked.

    The rows stand `along` a column of X. By default that is its only one, or else they are ranked by prediction.
    """
    table = Table(X)
    y = X[y] if isinstance(y, str) else y
    model, rows = last_step(model, X)
    alpha = model.alpha if alpha is None else alpha
    mean = model.predict(rows)
    lower, upper = model.predict_interval(rows, alpha, groups=groups).T
    if along is None and len(table.names) > 1:
        label, place = "rows, by prediction", np.argsort(np.argsort(mean))
    else:
        label = table.name_of(along or 0)
        place = values_of(table.columns[table.names.index(label)])
    order = np.argsort(place.astype(str) if place.dtype.kind == "O" else place, kind="stable")
    ax = axes(ax)
    band = f"{100 * (1 - alpha):g}% interval"
    if place.dtype.kind in "OUb":  # nothing lies between categories
        place = place.astype(str)
        ax.vlines(place, lower, upper, alpha=0.1, linewidth=8, label=band)
        ax.plot(place, mean, "_", label="prediction")
    else:
        ax.fill_between(place[order], lower[order], upper[order], alpha=0.25, linewidth=0, label=band)
        ax.plot(place[order], mean[order], label="prediction")
    if place.dtype.kind == "M":
        ax.tick_params(axis="x", labelrotation=30)
    if y is not None:
        targets = vector(y)
        missed = (targets < lower) | (targets > upper)
        ax.scatter(place[~missed], targets[~missed], s=8, color="0.3", label=f"covered ({1 - missed.mean():.1%})")
        ax.scatter(place[missed], targets[missed], s=18, color="tab:red", marker="x", label="missed")
    ax.set(xlabel=label, ylabel=getattr(y, "name", None) or "target")
    ax.legend()
    return ax


def plot_coverage(
    model: Any,
    X: Data,
    y: ArrayLike,
    *,
    levels: ArrayLike = LEVELS,
    groups: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draws the coverage that is reached against that which is asked for. Give rows that `fit` never saw."""
    model, rows = last_step(model, X)
    y = X[y] if isinstance(y, str) else y
    asked = np.sort(vector(levels))
    reached = []
    with warnings.catch_warnings():
        warnings.simplefilter("once", CoverageWarning)
        for level in asked:
            reached.append(measure(y, model.predict_interval(rows, 1 - level, groups=groups), 1 - level)["coverage"])
    ax = axes(ax)
    if hasattr(model, "promise_"):
        units = model.promise_["calibration_units"]
        low, high = np.transpose([_core.likely_coverage(units, len(vector(y)), 1 - level) for level in asked])
        ax.fill_between(asked, low, high, color="0.9", label="usual by chance, 9 times in 10")
    ax.plot(asked, asked, color="0.5", linestyle="--", label="as promised")
    ax.plot(asked, reached, marker="o", label="measured")
    ax.set(xlabel="coverage asked for", ylabel="coverage reached")
    ax.legend()
    return ax
