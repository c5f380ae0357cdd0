import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.linear_model import BayesianRidge, LinearRegression
from sklearn.neighbors import KNeighborsRegressor

import tapegp

RANDOM = np.random.default_rng(0)
Y, MEAN, SD = RANDOM.normal(size=99), RANDOM.normal(size=99), RANDOM.uniform(1, 2, 99)


def test_split_takes_the_right_order_statistic():
    for columns, queries, reach in [
        ({"mean": MEAN}, {"mean": [1]}, np.sort(abs(Y - MEAN))[89]),
        ({"mean": MEAN, "sd": SD}, {"mean": [1], "sd": [2]}, 2 * np.sort(abs(Y - MEAN) / SD)[89]),
        ({"lower": MEAN - SD, "upper": MEAN + SD}, {"lower": [0], "upper": [2]}, 1 + np.sort(abs(Y - MEAN) - SD)[89]),
    ]:
        split = pickle.loads(pickle.dumps(tapegp.SplitConformal(Y, **columns)))
        assert_allclose(split.intervals(**queries), [[1 - reach, 1 + reach]])
    split = tapegp.SplitConformal(Y, MEAN)
    assert_allclose(split.p_values([99, 0], [0, 0]), [0.01, 1])
    assert_allclose(split.quantiles([0], levels=0.9), [[np.sort(Y - MEAN)[89]]])


def test_an_unseen_group_has_no_bound():
    split = tapegp.SplitConformal(Y, MEAN, groups=[1, 2, 3] * 33)
    with pytest.warns(tapegp.CoverageWarning, match="7"):
        assert list(np.isfinite(split.intervals([0, 0], groups=[1.0, 7])[:, 0])) == [True, False]


def test_columns_that_do_not_fit_are_refused():
    split = tapegp.SplitConformal(Y, MEAN, SD, weights=SD)
    for call in [
        lambda: tapegp.SplitConformal(Y, MEAN[1:]),
        lambda: tapegp.SplitConformal(Y, MEAN, groups=[1, 2]),
        lambda: tapegp.SplitConformal(Y, MEAN, subjects=[1, 2]),
        lambda: split.intervals(MEAN, weights=SD),
        lambda: split.intervals(MEAN, SD),
        lambda: tapegp.CrossConformal(Y, MEAN, folds=[0, 1]),
        lambda: tapegp.CrossConformal(Y, MEAN, folds=[0, 1, 2] * 33, groups=[0]).intervals([[0]] * 3, groups=[0]),
        lambda: tapegp.CrossConformal(Y, MEAN, folds=[0, 1, 2] * 33).intervals([[0]] * 2),
        lambda: tapegp.OnlineConformal(Y, MEAN, SD).predict(0),
        lambda: tapegp.measure(Y, np.zeros((3, 2))),
    ]:
        with pytest.raises(ValueError):
            call()


def test_cv_plus_is_its_formula():
    folds, means = np.arange(99) % 3, np.array([0.0, 1, 3])
    errors = abs(Y - MEAN)
    expected = [np.sort(means[folds] - errors)[9], np.sort(means[folds] + errors)[89]]
    assert_allclose(tapegp.CrossConformal(Y, MEAN, folds=folds).intervals(means[:, None]), [expected])


def test_online_follows_a_drift_and_resumes(tmp_path):
    y = np.random.default_rng(1).normal(size=3000) * np.linspace(1, 9, 3000)
    online = tapegp.OnlineConformal(Y, 0 * Y)
    online.save(tmp_path / "state")
    ends = online.run(y, 0 * y)
    assert abs(tapegp.measure(y, ends)["coverage"] - 0.9) < 0.02
    by_hand = pickle.loads(pickle.dumps(tapegp.OnlineConformal.load(tmp_path / "state")))
    for target, expected in zip(y[:50], ends, strict=False):
        assert by_hand.predict(0) == tuple(expected)
        by_hand.update(target, 0, given=tuple(expected))


def test_ordered_classes_and_anomalies():
    sets = tapegp.OrdinalConformal([1] * 10 + [2] * 10, [[0.6, 0.3, 0.1]] * 20, [1, 2, 3])
    assert_array_equal(sets.sets([[0.1, 0.4, 0.5]]), [[2, 3]])
    found = tapegp.find_anomalies(abs(Y), [0.1, 50, 0.5])
    assert list(found.flagged) == [False, True, False] and found.p_values[1] == 0.01


class Band(LinearRegression):
    def predict(self, X):
        return super().predict(X)[:, None] + [-1, 1]


@pytest.mark.parametrize(
    ("estimator", "options"),
    [
        (KNeighborsRegressor(), {}),
        (KNeighborsRegressor(), {"conformal": "cv+"}),
        (BayesianRidge(), {"conformal_score": "normalized"}),
        (BayesianRidge(), {"conformal_score": "normalized", "conformal": "cv+"}),
        (Band(), {"conformal_score": "quantile"}),
        (LinearRegression().fit(np.eye(3), [0, 1, 0]), {"conformal": "prefit"}),
    ],
)
def test_any_estimator_gets_its_coverage(smooth, estimator, options):
    model = tapegp.ConformalRegressor(estimator, **options).fit(*smooth(1600, 0))
    x, y = smooth(1000, 1)
    assert 0.86 < tapegp.measure(y, model.predict_interval(x))["coverage"] < 0.94


@pytest.mark.parametrize("conformal", ["split", "cv+"])
def test_an_estimator_that_recalls_rows_is_not_flattered_by_copies_or_subjects(smooth, conformal):
    x, y = (np.concatenate([values] * 4) for values in smooth(800, 0))
    queries, targets = smooth(500, 1)
    model = tapegp.ConformalRegressor(KNeighborsRegressor(1), conformal=conformal)
    assert tapegp.measure(targets, model.fit(x, y).predict_interval(queries))["coverage"] > 0.85
    assert tapegp.measure(targets, model.fit(csr_array(x), y).predict_interval(csr_array(queries)))["coverage"] > 0.85
    model.fit(x + np.random.default_rng(2).normal(0, 1e-3, x.shape), y, subjects=np.arange(3200) % 800)
    assert tapegp.measure(targets, model.predict_interval(queries))["coverage"] > 0.85
