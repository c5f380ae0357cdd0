"""The command's other jobs, from frames: the study, anomalies and calibration."""

import json
import os
import pathlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import ArrayLike

from . import _core
from ._convert import keywords
from ._table import Table, frame_like
from ._types import Data, ModelName, Outcome, Path, PerRow, Range, Score, Sets, Sides
from ._warnings import CoverageWarning, DataWarning, say, warn


@dataclass(frozen=True, repr=False)
class Study:
    """Its `runs` have a dict of metrics for each model and seed, so `pandas.DataFrame(study.runs)` is a table."""

    runs: list[dict[str, Any]]
    _text: str

    def __repr__(self) -> str:
        return self._text


def write_report(path: Path | None, page: str) -> None:
    if path is not None:
        pathlib.Path(path).write_text(page, encoding="utf-8")


def require_writable(path: Path | None) -> None:
    """For before long work."""
    if path is not None:
        _core.require_writable(os.fspath(path))


def finish(outcome: Outcome, category: type[Warning], verbose: bool, report: Path | None = None) -> dict[str, Any]:
    columns, doubts, notes, page = outcome
    write_report(report, page)
    if verbose:
        say(notes)
    warn(category, *doubts)
    return columns


def study(
    X: Data,
    y: PerRow,
    *,
    models: ModelName | Sequence[ModelName] = (),
    seeds: Sequence[int] = (42, 43, 44, 45, 46),
    groups: PerRow | None = None,
    subjects: PerRow | None = None,
    report: Path | None = None,
    **options: Any,
) -> Study:
    """Trains, calibrates and tests each model on each seed's random split, of 60%, 20% and 20%.

    `y` is the targets, or their column's name. `report` is an HTML file to write. The options are `Regressor`'s,
    and `sets` or `outputs` as in predicting. The usual models are ne-gp and ne-svgp for a number, and else "auto".
    """
    for one, several in (("model", "models"), ("random_state", "seeds")):
        if one in options:
            raise TypeError(f"a study takes `{several}`, not `{one}`")
    require_writable(report)
    table = Table(X)
    given = table.reading(options | {"models": models, "seeds": seeds}, table.add_targets(y), groups, subjects)
    runs, text, page, doubts = _core.study(table.frame(), given)
    write_report(report, page)
    warn(DataWarning, *doubts)
    return Study(json.loads(runs)["runs"], text)


def anomalies(
    usual: Data,
    new: Data,
    y: str | int = -1,
    *,
    unusual: Literal["target", "inputs", "row"] = "target",
    fdr: float = 0.1,
    false_alarm: float = 0.01,
    report: Path | None = None,
    verbose: bool = False,
    **options: Any,
) -> Data:
    """Judges each `new` row against the `usual` ones. Both hold the target, in the column `y`: by default the last.

    What may be `unusual` is the target given the inputs, the inputs, or the whole row. On average at most a share
    `fdr` of the flags are false. The options are `Regressor`'s for the model.

    The result has `p_value`, `anomaly`, `score`, `log10_martingale` and `flag`. The rows have changed for good once
    that martingale reaches 1 / `false_alarm`.
    """
    require_writable(report)
    table, queries = Table(usual, "usual"), Table(new, "new")
    queries.as_trained(table.names, table.has_names, "anomalies")
    own = {"unusual": unusual, "fdr": fdr, "false_alarm": false_alarm, "verbose": verbose}
    given = table.reading(options | own, [table.name_of(y)])
    columns = finish(_core.anomalies(table.frame(), queries.frame(), given), DataWarning, verbose, report)
    columns["anomaly"] = columns["anomaly"] == 1
    return frame_like(new, columns, same_rows=True)


def calibrate(
    held_out: Data,
    new: Data,
    *,
    y: str = "y",
    mean: str = "mean",
    sd: str | None = None,
    lower: str = "lower",
    upper: str = "upper",
    alpha: float = 0.1,
    sides: Sides = "both",
    sets: Sets | None = None,
    conformal_score: Score | None = None,
    quantiles: ArrayLike = (),
    above: ArrayLike = (),
    groups: str | None = None,
    bins: int | None = None,
    weights: str | None = None,
    shift: str | Sequence[str] = (),
    target_range: Range | None = None,
    not_missing: Sequence[float] = (),
    random_state: int = 42,
    verbose: bool = False,
) -> Data:
    """Intervals for any model's `new` predictions, from those for rows that it never saw. Both are frames.

    The arguments that are text name their columns. A column "sd" is used if there is one, and the quantile score reads
    `lower` and `upper`. `groups` and `bins` are each covered by themselves. `shift` names inputs to learn weights from.
    With no mean, but a column `p_LABEL` for each class, the result has each row's `class` and `set`.
    """
    columns = {
        "y": y,
        "mean": mean,
        "sd": sd,
        "lower": lower,
        "upper": upper,
        "groups": groups,
        "weights": weights,
        "shift": shift,
    }
    request = {
        "alpha": alpha,
        "sides": sides,
        "sets": sets,
        "quantiles": quantiles,
        "above": above,
        "target_range": target_range,
    }
    method = {
        "conformal_score": conformal_score,
        "bins": bins,
        "not_missing": not_missing,
        "random_state": random_state,
    }
    found = _core.calibrate(
        Table(held_out, "held_out").frame(), Table(new, "new").frame(), keywords(columns | request | method)
    )
    return frame_like(new, finish(found, CoverageWarning, verbose), same_rows=True)
