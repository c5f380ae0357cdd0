"""Gaussian processes whose prediction intervals keep their promise."""

from . import kernels
from ._calibrators import (
    Anomalies,
    ClassConformal,
    CrossConformal,
    OnlineConformal,
    OrdinalConformal,
    SplitConformal,
    find_anomalies,
)
from ._classifier import Classifier
from ._core import __version__
from ._files import load
from ._forecast import forecast
from ._metrics import measure, neg_interval_score
from ._model import Gradients, JointPrediction, Model, Prediction, load_model, train
from ._plots import plot_coverage, plot_intervals
from ._regressor import Regressor
from ._tasks import Study, anomalies, calibrate, study
from ._warnings import CoverageWarning, DataWarning
from ._wrapper import ConformalRegressor

__all__ = [
    "Anomalies",
    "ClassConformal",
    "Classifier",
    "ConformalRegressor",
    "CoverageWarning",
    "CrossConformal",
    "DataWarning",
    "Gradients",
    "JointPrediction",
    "Model",
    "OnlineConformal",
    "OrdinalConformal",
    "Prediction",
    "Regressor",
    "SplitConformal",
    "Study",
    "__version__",
    "anomalies",
    "calibrate",
    "find_anomalies",
    "forecast",
    "kernels",
    "load",
    "load_model",
    "measure",
    "neg_interval_score",
    "plot_coverage",
    "plot_intervals",
    "study",
    "train",
]
