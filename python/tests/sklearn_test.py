import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import check_estimator

import tapegp
from tapegp.kernels import RBF, Linear, Matern52


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::tapegp.DataWarning")
@pytest.mark.parametrize(
    "estimator",
    [tapegp.Regressor(), tapegp.Regressor("gp"), tapegp.Classifier(), tapegp.ConformalRegressor(Ridge())],
    ids=repr,
)
def test_every_check_passes(estimator):
    tags = get_tags(estimator)
    assert not (
        tags.non_deterministic
        or tags.no_validation
        or (tags.regressor_tags or tags.classifier_tags).poor_score
        or tags._skip_test
    )
    results = check_estimator(estimator, on_fail=None)
    assert len(results) > 40
    assert [(check["check_name"], check["exception"]) for check in results if check["status"] != "passed"] == []


def test_a_pipeline_is_cross_validated(smooth):
    pipeline = make_pipeline(StandardScaler(), tapegp.Regressor("gp", kernel=RBF(ard=True)))
    assert cross_val_score(pipeline, *smooth(120, 0), cv=3).min() > 0.95
    assert -1 < cross_val_score(pipeline, *smooth(120, 0), cv=3, scoring=tapegp.neg_interval_score).mean() < -0.3


@pytest.mark.slow
def test_a_search_in_other_processes_finds_the_better_kernel(smooth):
    grid = {"kernel": [Linear(), Matern52(ard=True) + Linear()], "epochs": np.array([50])}
    search = GridSearchCV(tapegp.Regressor("gp"), grid, cv=3, n_jobs=2, error_score="raise").fit(*smooth(120, 0))
    assert search.best_params_["kernel"] == Matern52(ard=True) + Linear()
    assert tapegp.neg_interval_score(search, *smooth(200, 1)) > -1


def test_clones_and_pickles_give_the_same_numbers(houses):
    frame = houses(120, 0).drop(columns="id")
    model = tapegp.Regressor("gp", kernel=RBF(columns=["size", 1]) * Linear(), parameters={"noise": 100})
    ends = model.fit(frame, "price").predict_interval(frame)
    np.testing.assert_array_equal(clone(model).fit(frame, "price").predict_interval(frame), ends)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).predict_interval(frame), ends, rtol=1e-12)


def test_repr_shows_what_was_given():
    model = tapegp.Regressor("gp", kernel=(RBF(ard=True) + Linear()) * Matern52(2.0))
    assert (
        " ".join(repr(model).split())
        == "Regressor(kernel=(RBF(ard=True) + Linear()) * Matern52(lengthscale=2.0), model='gp')"
    )
