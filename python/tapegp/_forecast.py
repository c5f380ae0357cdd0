"""Forecasts, from a frame to a frame."""

import json
import sys
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from . import _core
from ._convert import listed
from ._table import Table, frame_like, library_of, values_of
from ._tasks import finish, require_writable
from ._types import Column, Columns, Data, Path, PerRow
from ._warnings import DataWarning

# Any other option is the lag model's, and asks for one.
NOT_OF_THE_LAG_MODEL = {
    *("ignore", "text", "input", "missing", "not_missing", "date_format"),
    *("train_share", "calibration_share", "step", "window", "conformal_score"),
    *("target_range", "keep_outliers", "device", "threads", "random_state"),
}


def as_columns(data: Data) -> Data:
    """A plain list of values is one series. An index of pandas counts if it has a name or holds dates."""
    if "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].Series):
        data = data.to_frame("y" if data.name is None else data.name)
    if library_of(data) == "polars":  # as in a file, times count as their own clock shows them
        polars = sys.modules["polars"]
        return data.with_columns(polars.selectors.datetime(time_zone="*").dt.replace_time_zone(None))
    if library_of(data) != "pandas":
        return {"y": data} if isinstance(data, np.ndarray | list) and np.ndim(data) == 1 else data
    is_unnamed = all(name is None for name in data.index.names)
    if is_unnamed and not str(data.index.dtype).startswith(("datetime", "period")):
        return data
    if any(name in data.columns for name in data.index.names):
        return data
    return (data.rename_axis("date") if is_unnamed and "date" not in data.columns else data).reset_index()


def is_local_midnight(column: Any) -> bool:
    """Whether it holds whole days in a time zone of pandas, which are not all 24 hours long."""
    has_zone = getattr(getattr(column, "dtype", None), "tz", None) is not None
    return has_zone and bool((column.dt.normalize() == column)[column.notna()].all())


def like(column: Any, cells: list[str]) -> Any:
    """Labels or times, in the type of the column that they came from."""
    dtype = getattr(column, "dtype", None)
    if (zone := getattr(dtype, "tz", None)) is not None:
        times = sys.modules["pandas"].DatetimeIndex(cells)
        return times.tz_localize(zone) if is_local_midnight(column) else times.tz_localize("UTC").tz_convert(zone)
    if str(dtype).startswith("period"):
        return sys.modules["pandas"].PeriodIndex(cells, dtype=dtype)
    values = values_of(column)
    try:
        return np.array(cells, dtype=values.dtype) if values.dtype.kind in "Miuf" else cells
    except ValueError:  # numbers such as 20240131, which have become dates
        return cells


def forecast(
    data: Data,
    y: PerRow | None = None,
    horizon: int = 1,
    *,
    series: Columns | None = None,
    time: Column | None = None,
    seasons: float | Sequence[float] = (),
    known: Columns | None = None,
    alpha: float = 0.1,
    backtest: bool = False,
    lags: Sequence[int] | None = None,
    online: Literal["pid", "aci"] | None = None,
    return_summary: bool = False,
    report: Path | None = None,
    verbose: bool = False,
    **options: Any,
) -> Data:
    """Forecasts each evenly spaced series in a frame, `horizon` periods beyond its last target.

    `y` is the target's column: by default the last. The columns of the `time` and of the `series`, and the lengths of
    the `seasons`, are found unless they are given. `known` columns are those whose values are known in advance: give
    those in rows that have no target.

    The result has the series, the time, `step`, `mean`, `lower` and `upper`. With `backtest`, it has the forecasts of
    the later rows instead, with their `row` (from 0), `sd` and `actual`. `return_summary` adds a dict of the backtests'
    errors and coverage, beside the naive forecasts'; `verbose` prints those.

    Further options are `target_range`, `train_share`, `calibration_share`, `step` and `window`. Any of `Regressor`'s
    for the model asks for a lag model, as `lags` does.
    """
    require_writable(report)
    data = as_columns(data)
    table = Table(data, "the series")
    sources = dict(zip(table.names, table.columns, strict=True))
    table.columns = [column.dt.tz_localize(None) if is_local_midnight(column) else column for column in table.columns]
    own = {
        "series": [table.name_of(column) for column in listed(series)],
        "time": None if time is None else table.name_of(time),
        "known": [table.name_of(column) for column in listed(known)],
        "horizon": horizon,
        "seasons": listed(seasons),
        "alpha": alpha,
        "backtest": backtest,
        "lags": lags,
        "online": online,
        "names_lag_model": not options.keys() <= NOT_OF_THE_LAG_MODEL,
        "verbose": verbose,
    }
    given = table.reading(options | own, [] if y is None else table.add_targets(y))
    outcome, summary = _core.forecast(table.frame(), given)
    columns = finish(outcome, DataWarning, verbose, report)
    if "row" in columns:
        columns["row"] = columns["row"] - 1
    for name in sources.keys() & columns.keys() - {"flag"}:
        if isinstance(columns[name], list):
            columns[name] = like(sources[name], columns[name])
    found = frame_like(data, columns, same_rows=False)
    return (found, json.loads(summary)) if return_summary else found
