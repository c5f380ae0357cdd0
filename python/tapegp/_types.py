"""Names for the types that the package takes and gives."""

import os
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
# A matrix, a pandas or polars frame, or a dict of columns. Neither library need be installed, so it has no finer type.
Data: TypeAlias = Any
# A name, or a position from 0.
Column: TypeAlias = str | int
Columns: TypeAlias = Column | Sequence[Column]
# A value for each row, or the name of the column that holds them.
PerRow: TypeAlias = ArrayLike | str
Path: TypeAlias = str | os.PathLike[str]
Seed: TypeAlias = int | np.random.RandomState | None
Range: TypeAlias = tuple[float | None, float | None]
Sides: TypeAlias = Literal["both", "each", "lower", "upper"]
Score: TypeAlias = Literal["normalized", "absolute", "interval", "quantile"]
Sets: TypeAlias = Literal["smallest", "adaptive", "by-class"]
Outputs: TypeAlias = Literal["together", "each"]
Device: TypeAlias = Literal["cpu", "cuda"]
ModelName: TypeAlias = Literal["auto", "gp", "svgp", "ne-gp", "ne-svgp", "local-gp", "tree-gp"]

# What the compiled module gives.
# The ends, any quantiles, any exceedances, and a warning.
Intervals: TypeAlias = tuple[Floats, list[Floats], list[Floats], str]
# Named columns, warnings, notes, and a page.
Outcome: TypeAlias = tuple[dict[str, Any], list[str], list[str], str]
