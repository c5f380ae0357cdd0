"""Arrays and options, in the forms that the library takes."""

import numbers
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array, check_random_state, column_or_1d

from ._types import Floats, Integers, Path, Seed
from .kernels import Kernel

FLOAT = np.dtype(np.float64)


def with_gaps_as_nan(x: Any) -> Any:
    return np.ma.filled(x.astype(FLOAT), np.nan) if np.ma.isMaskedArray(x) else x


def matrix(x: Any) -> Floats:
    if type(x) is np.ndarray and x.dtype == FLOAT and x.ndim == 2 and x.flags.aligned:
        return x  # which the library reads where it lies
    return np.require(check_array(with_gaps_as_nan(x), dtype=FLOAT, ensure_all_finite=False), FLOAT, "A")


def vector(values: ArrayLike) -> Floats:
    if not (type(values) is np.ndarray and values.ndim == 1 and values.dtype == FLOAT):
        values = column_or_1d(with_gaps_as_nan(values), warn=True).astype(FLOAT)
    return np.require(values, FLOAT, ["C", "A"])


def optional_vector(values: ArrayLike | None) -> Floats | None:
    return None if values is None else vector(values)


def codes_of(labels: ArrayLike, known: dict[str, int]) -> Integers:
    """Each label's number in `known`, which new ones join."""
    if isinstance(labels, str):
        raise TypeError(f"give a label for each row here, not the name {labels!r}")
    values = column_or_1d(np.asarray(labels, dtype=object))
    return np.array([known.setdefault(cell_of(label), len(known)) for label in values], dtype=np.int64)


def cell_of(value: object) -> str:
    """As a file would have it."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict | list | tuple | set | complex | np.ndarray):
        raise TypeError(f"each cell of this argument must be a string, a date or a number, not {type(value).__name__}")
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    text = "" if value is None else str(value)
    return "" if text == "NaT" else text


def seed_of(random_state: Seed) -> int:
    if isinstance(random_state, numbers.Integral):
        if random_state < 0:
            raise ValueError(f"random_state is {random_state}; it cannot be negative")
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


def listed(values: Any) -> list[Any]:
    """One value stands for a list of one."""
    return [] if values is None else [values] if isinstance(values, str) or np.ndim(values) == 0 else list(values)


def existing(path: Path) -> str:
    os.close(os.open(path, os.O_RDONLY))  # for Python's own error
    return os.fspath(path)


def setting_of(given: Any) -> dict[str, Any]:
    fields = dict(given) if isinstance(given, Mapping) else {"value": given}
    return keywords(fields | {"value": listed(fields.get("value"))})


def keywords(options: Mapping[str, Any]) -> dict[str, Any]:
    """With Python's own scalars and lists in place of numpy's, and a kernel as its expression."""
    found = {
        name: value.tolist() if isinstance(value, np.generic | np.ndarray) else value for name, value in options.items()
    }
    if "random_state" in found:
        found["random_state"] = seed_of(found["random_state"])
    if "verbose" in found:
        found["verbose"] = bool(found["verbose"])
    if isinstance(found.get("model"), Kernel):
        raise TypeError("the first argument names a model, such as 'gp'; give a kernel as kernel=...")
    if isinstance(found.get("kernel"), Kernel):
        found["kernel"] = found["kernel"].expression()
    if not isinstance(found.get("kernel"), str | None):
        raise TypeError(f"kernel={found['kernel']!r} is neither from tapegp.kernels nor an expression")
    if found.get("parameters"):
        found["parameters"] = {name: setting_of(given) for name, given in found["parameters"].items()}
    for name in found.keys() & {"quantiles", "above", "not_missing", "lags", "seeds", "models", "shift"}:
        found[name] = listed(found[name])
    return found
