"""Matrices and frames, as the columns that the library reads."""

import sys
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array, column_or_1d

from . import _core
from ._convert import FLOAT, cell_of, keywords, listed, with_gaps_as_nan
from ._types import Column, Data, PerRow

EXACT = 2**53  # whole numbers up to it are floats too
SECOND = np.timedelta64(1, "s")


def library_of(data: Data) -> str | None:
    for name in ("pandas", "polars"):
        if name in sys.modules and isinstance(data, sys.modules[name].DataFrame):
            return name
    return None


def frame_like(data: Data, columns: dict[str, Any], *, same_rows: bool) -> Data:
    """A frame of the same library, or else a dict of arrays."""
    library = library_of(data)
    if library == "pandas":
        return sys.modules[library].DataFrame(columns, index=data.index if same_rows else None)
    if library == "polars":
        return sys.modules[library].DataFrame(columns, nan_to_null=True)
    return {name: np.asarray(values) for name, values in columns.items()}


def values_of(column: Any) -> np.ndarray[Any, Any]:
    if str(getattr(column, "dtype", "")) == "category":
        column = column.astype(object)  # or with a gap, whole numbers would be rounded to floats
    values = np.asarray(column.to_numpy() if hasattr(column, "to_numpy") else with_gaps_as_nan(column))
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"a column needs one value for each row, but has the shape {values.shape}")
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    return values


def shape_of(values: Any) -> tuple[int, ...]:
    return tuple(values.shape if hasattr(values, "shape") else np.asarray(values, dtype=object).shape)


class Table:
    """Named columns, still in their own types."""

    def __init__(self, data: Data, title: str = "X") -> None:
        self.title = title
        library = library_of(data)
        self.is_matrix = library is None and (issparse(data) or not isinstance(data, Mapping))
        if self.is_matrix:
            x = check_array(with_gaps_as_nan(data), dtype=None, ensure_all_finite=False, input_name=title)
            named = list(enumerate((x.astype(FLOAT) if x.dtype.kind == "b" else x).T))
        else:
            named = (
                [(column.name, column) for column in data.get_columns()] if library == "polars" else list(data.items())
            )
        if not named:
            raise ValueError(f"{title} has no columns")
        labels = [name for name, _ in named]
        self.has_names = set(labels) != set(range(len(named)))
        if not self.has_names:
            named.sort(key=lambda entry: entry[0])  # the labels are the columns' positions in training
        self.names = [str(name) if self.has_names else f"x{name}" for name, _ in named]
        self.columns = [column for _, column in named]

    def name_of(self, column: Column) -> str:
        if isinstance(column, str) and column in self.names:
            return column
        if isinstance(column, int | np.integer) and -len(self.names) <= column < len(self.names):
            return self.names[column]
        raise ValueError(f"{self.title} has no column {column!r}; its columns are {', '.join(self.names[:40])}")

    def add(self, name: str, values: Any) -> str:
        """Returns its name, which is changed if another column has it."""
        taken = {known.strip().lower() for known in self.names}
        while name.strip().lower() in taken:
            name += "_"
        self.names.append(name)
        self.columns.append(values)
        return name

    def role(self, given: PerRow, usual_name: str) -> str:
        """The name of the column that is given, or of a new one that holds the given values."""
        if isinstance(given, str):
            return self.name_of(given)
        own_name = getattr(given, "name", None)
        return self.add(own_name if isinstance(own_name, str) and own_name.strip() else usual_name, given)

    def add_targets(self, y: PerRow | None, *, expects_several: bool = True) -> list[str]:
        """The names of the columns of one target, or of several."""
        if y is None:
            raise ValueError("fitting requires y to be passed, but the target y is None")
        if isinstance(y, str) or self.are_names(y):
            return [self.name_of(name) for name in listed(y)]
        if shape_of(y)[1:] == (1,) and not expects_several:
            y = column_or_1d(y, warn=True)
        if len(shape_of(y)) < 2:
            return [self.role(y, "target")]
        several = Table(y, "y")
        names = several.names if several.has_names else [f"y{k}" for k in range(len(several.names))]
        return [self.add(name, column) for name, column in zip(names, several.columns, strict=True)]

    def are_names(self, y: object) -> bool:
        """Whether it is a list of columns, and not a label for each row."""
        is_list = isinstance(y, list | tuple) and len(y) != len(self.columns[0])
        return is_list and all(isinstance(name, str) and name in self.names for name in listed(y))

    def reading(
        self,
        options: Mapping[str, Any],
        targets: list[str],
        groups: PerRow | None = None,
        subjects: PerRow | None = None,
    ) -> dict[str, Any]:
        """The library's keywords for training on this table, which any separate columns join."""
        found = keywords(options)
        for option in ("ignore", "text", "input"):
            found[option] = [self.name_of(column) for column in listed(options.get(option))]
        found["text"] += [name for name, column in zip(self.names, self.columns, strict=True) if is_categorical(column)]
        found["missing"] = [cell_of(value) for value in listed(options.get("missing"))]
        found["is_trusted"] = self.is_matrix
        found["targets"] = targets
        if subjects is not None:
            found["subject"] = self.role(subjects, "subject")
        if groups is not None:
            found["group"] = self.role(groups, "group")
            found["ignore"] += [] if isinstance(groups, str) else [found["group"]]
        return found

    def as_trained(self, names: Sequence[str], by_name: bool, estimator: str) -> None:
        """Names the columns by their positions, unless both they and the training table had names."""
        if by_name and self.has_names:
            return
        if len(self.names) != len(names):
            raise ValueError(
                f"{self.title} has {len(self.names)} features, "
                f"but {estimator} is expecting {len(names)} features as input"
            )
        self.names = list(names)

    def frame(self, needed: Collection[str] = ()) -> _core.Frame:
        """With just the `needed` columns, if it has them all."""
        chosen = set(needed) if needed and set(needed) <= set(self.names) else set(self.names)
        frame = _core.Frame(self.title)
        for name, column in zip(self.names, self.columns, strict=True):
            if name in chosen:
                add_column(frame, name, values_of(column))
        return frame


def is_categorical(column: Any) -> bool:
    return str(getattr(column, "dtype", "")).startswith(("category", "Categorical", "Enum"))


def add_column(frame: _core.Frame, name: str, values: np.ndarray[Any, Any]) -> None:
    kind = values.dtype.kind
    # Larger whole numbers are labels, which must keep every digit.
    if kind == "f" or (kind in "iu" and values.min(initial=0) > -EXACT and values.max(initial=0) < EXACT):
        frame.add_numbers(name, np.require(values, FLOAT, "A"), False)
    elif kind in "Mm":
        since = values.astype("datetime64[us]") - np.datetime64(0, "s") if kind == "M" else values
        frame.add_numbers(name, since / SECOND, kind == "M")
    else:
        cells = values.astype(str).tolist() if kind == "S" else values.tolist()
        frame.add_text(name, tuple([cell if type(cell) is str else cell_of(cell) for cell in cells]))
