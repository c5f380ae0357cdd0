"""Model files, as estimators."""

from typing import Any

from . import _core
from ._classifier import Classifier
from ._convert import existing, keywords
from ._regressor import Regressor
from ._types import Device, Path


def load(path: Path, *, device: Device = "cpu", threads: int | None = None) -> Any:
    """Reads a model file from Python, the command or C++, as a `Regressor` or a `Classifier`.

    A file does not hold the options that it was fitted with, so the result has the default ones, `alpha` among them.
    """
    fitted = _core.load_table_model(existing(path), keywords({"device": device, "threads": threads}))
    estimator = (Classifier if fitted.classes else Regressor)(device=device, threads=threads)
    # A model of a matrix takes the whole matrix again, with any columns that it left out.
    whole = [f"x{j}" for j in range(fitted.unnamed_inputs)]
    estimator._hold(fitted, whole if set(fitted.inputs) <= set(whole) else fitted.inputs, [])
    return estimator
