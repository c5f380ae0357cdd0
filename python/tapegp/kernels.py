"""Kernels, which combine with `+` and `*`: `RBF(ard=True) + Periodic(period=1, columns="year") * Matern32()`.

Each number is a starting value, in the data's units, and is learnt from there. With `ard`, a lengthscale, a period or
a linear kernel's variance is learnt for each column. `columns` are names, or positions from 0 among the inputs.
Below, r is the distance between two points, in lengthscales.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np

from ._types import Columns

__all__ = [
    "RBF",
    "Additive",
    "Constant",
    "Coregion",
    "Kernel",
    "Linear",
    "Matern12",
    "Matern32",
    "Matern52",
    "Periodic",
    "RationalQuadratic",
    "SpectralMixture",
]


class Kernel:
    """The base of every kernel."""

    def expression(self) -> str:
        """The same kernel, as the command and the library write it."""
        raise NotImplementedError

    def __add__(self, other: Kernel) -> Kernel:
        return _Combination(self, "+", other) if isinstance(other, Kernel) else NotImplemented

    def __mul__(self, other: Kernel) -> Kernel:
        return _Combination(self, "*", other) if isinstance(other, Kernel) else NotImplemented


@dataclass(frozen=True, repr=False)
class _Combination(Kernel):
    left: Kernel
    sign: str
    right: Kernel

    def _joined(self, *texts: str) -> str:
        is_sum = [isinstance(part, _Combination) and part.sign == "+" for part in (self.left, self.right)]
        parts = [f"({text})" if self.sign == "*" and sums else text for text, sums in zip(texts, is_sum, strict=True)]
        return f" {self.sign} ".join(parts)

    def expression(self) -> str:
        return self._joined(self.left.expression(), self.right.expression())

    def __repr__(self) -> str:
        return self._joined(repr(self.left), repr(self.right))


def _written(key: str, value: object) -> str:
    if key == "ard":
        return key
    if key in ("components", "order", "rank"):
        return f"{key}={value}"
    values = np.atleast_1d(np.array(value, dtype=object)).tolist()
    if key == "columns":  # an expression counts them from 1
        values = [column if isinstance(column, str) else column + 1 for column in values]
    return f"{key}=[{', '.join(map(str, values))}]"


@dataclass(frozen=True, repr=False)
class _Family(Kernel):
    _name: ClassVar[str]

    def _given(self) -> dict[str, object]:
        settings = {field.name: getattr(self, field.name) for field in fields(self)}
        return {key: value for key, value in settings.items() if (value if key == "ard" else value is not None)}

    def expression(self) -> str:
        return f"{self._name}({', '.join(_written(key, value) for key, value in self._given().items())})"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in self._given().items())})"


@dataclass(frozen=True, repr=False)
class _Stationary(_Family):
    lengthscale: float | Sequence[float] | None = None
    variance: float | None = None
    ard: bool = False
    columns: Columns | None = None


class RBF(_Stationary):
    """variance · exp(−r² / 2)"""

    _name = "rbf"


class Matern12(_Stationary):
    """variance · exp(−r)"""

    _name = "matern12"


class Matern32(_Stationary):
    """variance · (1 + √3 r) exp(−√3 r)"""

    _name = "matern32"


class Matern52(_Stationary):
    """variance · (1 + √5 r + 5r² / 3) exp(−√5 r)"""

    _name = "matern52"


@dataclass(frozen=True, repr=False)
class RationalQuadratic(_Stationary):
    """variance · (1 + r² / 2α)^−α"""

    _name = "rational_quadratic"
    alpha: float | None = None


@dataclass(frozen=True, repr=False)
class Periodic(_Stationary):
    """variance · exp(−2 Σ sin²(π (a − b) / period) / lengthscale²), summed over the columns"""

    _name = "periodic"
    period: float | Sequence[float] | None = None


@dataclass(frozen=True, repr=False)
class Linear(_Family):
    """Σ variance · a b, summed over the centred columns"""

    _name = "linear"
    variance: float | Sequence[float] | None = None
    ard: bool = False
    columns: Columns | None = None


@dataclass(frozen=True, repr=False)
class Constant(_Family):
    """variance"""

    _name = "constant"
    variance: float | None = None


@dataclass(frozen=True, repr=False)
class SpectralMixture(_Family):
    """Σ variance · exp(−r² / 2) · cos(2π Σ (a − b) / period). Starting values are one for each component."""

    _name = "spectral_mixture"
    components: int | None = None
    period: float | Sequence[float] | None = None
    lengthscale: float | Sequence[float] | None = None
    variance: float | Sequence[float] | None = None
    columns: Columns | None = None


@dataclass(frozen=True, repr=False)
class Additive(_Family):
    """A sum of RBF kernels on single inputs, and of their products up to that `order`."""

    _name = "additive"
    order: int | None = None
    lengthscale: float | Sequence[float] | None = None
    variance: float | Sequence[float] | None = None
    columns: Columns | None = None


@dataclass(frozen=True, repr=False)
class Coregion(_Family):
    """(W Wᵀ + diag(variance))[a, b] on the levels of one category. Times another kernel, it links tasks."""

    _name = "coregion"
    columns: Columns | None = None
    rank: int | None = None
    variance: float | Sequence[float] | None = None
