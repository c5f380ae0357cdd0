import inspect

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF as TheirRBF

import tapegp
from tapegp import kernels


def misaligned(x):
    shifted = np.ndarray(x.shape, x.dtype, bytearray(x.nbytes + 1), offset=1)
    shifted[:] = x
    return shifted


LAYOUTS = {
    "by column": np.asfortranarray,
    "strided": lambda x: np.repeat(np.repeat(x, 2, 0), 3, 1)[::2, ::3],
    "reversed": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "misaligned": misaligned,
    "big-endian": lambda x: x.astype(">f8"),
    "single": lambda x: x.astype(np.float32),
    "objects": lambda x: x.astype(object),
    "lists": np.ndarray.tolist,
    "frame": pd.DataFrame,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("model", ["gp", "local-gp"])
def test_any_layout_gives_the_same_numbers(smooth, layout, model):
    x, y = smooth(60, 0)
    x = x.astype(np.float32).astype(float)
    plain = tapegp.Regressor(model, epochs=5).fit(x, y)
    other = tapegp.Regressor(model, epochs=5).fit(LAYOUTS[layout](x), list(y))
    assert_array_equal(other.predict_interval(LAYOUTS[layout](x)), plain.predict_interval(x))


def test_masked_values_are_gaps(smooth):
    x, y = smooth(60, 0)
    masked = np.ma.masked_greater(x, 1.5)
    model = tapegp.Regressor("gp", epochs=5).fit(masked, y)
    assert_array_equal(model.predict(masked), model.predict(masked.filled(np.nan)))
    assert model.gradients(x).mean.shape == x.shape


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{"model": name} for name in ("auto", "gp", "svgp", "ne-gp", "ne-svgp", "local-gp", "tree-gp")]
    + [{"model": "gp", "conformal": name} for name in ("full", "cv+")]
    + [{"model": "gp", "conformal_score": name} for name in ("absolute", "interval", "quantile")],
    ids=str,
)
def test_every_model_and_calibration_covers(smooth, options):
    model = tapegp.Regressor(epochs=30, **options).fit(*smooth(500, 0))
    x, y = smooth(2000, 1)
    found = tapegp.measure(y, model.predict_interval(x))
    assert 0.8 < found["coverage"] < 0.98
    assert found["width"] < 2 * y.std()


def test_quantiles_and_sides(smooth):
    model = tapegp.Regressor("gp", alpha=0.2).fit(*smooth(200, 0))
    x, _ = smooth(5, 1)
    assert_array_equal(model.predict_interval(x), model.predict_interval(x, 0.2))
    assert_allclose(model.predict_quantiles(x, np.array([0.1, 0.9])), model.predict_interval(x, sides="each"))
    assert np.all(model.predict_interval(x, sides="lower")[:, 1] == np.inf)


def test_the_posterior_is_scikit_learns(smooth):
    x, y = smooth(40, 0)
    queries, noise = smooth(6, 1)[0], np.linspace(0.01, 0.2, 40)
    settings = {
        "kernel": kernels.RBF(1.5, 1),
        "mean": "zero",
        "parameters": {"noise": 0.1},
        "standardise": False,
        "epochs": 0,
    }
    ours = tapegp.train(x, y, noise_variances=noise, **settings)
    theirs = GaussianProcessRegressor(TheirRBF(1.5), alpha=0.1 + noise, optimizer=None).fit(x, y)
    mean, covariance = theirs.predict(queries, return_cov=True)
    assert_allclose(ours.predict_joint(queries).mean, mean, atol=1e-5)
    assert_allclose(ours.predict_joint(queries).covariance, covariance, atol=1e-5)
    assert_allclose(ours.log_marginal_likelihood(), theirs.log_marginal_likelihood(), atol=1e-3)
    assert_allclose(np.cov(ours.sample(queries, 20_000).T), covariance, atol=0.02)
    slopes = [(theirs.predict(queries + step) - theirs.predict(queries - step)) / 2e-5 for step in 1e-5 * np.eye(3)]
    assert_allclose(ours.gradients(queries).mean, np.transpose(slopes), atol=1e-5)
    assert_allclose(ours.parameters_["noise"], 0.1)
    fewer = tapegp.train(x[:-1], y[:-1], noise_variances=noise[:-1], **settings)
    assert_allclose(ours.leave_one_out().mean[-1], fewer.predict(x[-1:]).mean[0])
    assert_allclose(fewer.with_rows(x[-1:], y[-1:], noise[-1:]).predict(queries).mean, mean, atol=1e-5)


def test_known_noise_follows_its_rows_through_the_split(smooth):
    x, y = smooth(150, 0)
    spoilt = np.arange(150) % 3 == 0
    model = tapegp.Regressor("gp", kernel=kernels.RBF(ard=True)).fit(x, y + 5 * spoilt, noise_variances=1e4 * spoilt)
    assert model.score(*smooth(200, 1)) > 0.95


def test_every_kernel_is_the_librarys(smooth):
    x, y = smooth(30, 0)
    for name in set(kernels.__all__) - {"Kernel", "Coregion"}:
        model = tapegp.train(x, y, kernel=getattr(kernels, name)(variance=2.5), epochs=0)
        variance, *_ = (value for key, value in model.parameters_.items() if ".variance" in key)
        assert_allclose(variance, 2.5)
    last = tapegp.train(x, y, kernel=kernels.RBF(columns=2), epochs=0).gradients(x).mean
    assert not last[:, :2].any() and last[:, 2].all()


def test_every_option_is_documented():
    for estimator in (tapegp.Regressor, tapegp.Classifier, tapegp.ConformalRegressor):
        headings = " ".join(line.split(" : ")[0] for line in inspect.getdoc(estimator).splitlines() if line[:1] != " ")
        assert set(inspect.signature(estimator).parameters) <= set(headings.replace(",", " ").split())


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"model": "forest"}, ValueError, "model='forest' is unknown; choose 'ne-gp'"),
        ({"epochs": "many"}, TypeError, "epochs='many'"),
        ({"kernel": "rbf +"}, ValueError, "expected a kernel"),
        ({"alpha": 90}, ValueError, "alpha"),
        ({"ignore": ["nothing"]}, ValueError, "no column 'nothing'"),
        ({"parameters": {"noise": {"frozn": True}}}, TypeError, "frozn"),
        ({"random_state": -1}, ValueError, "cannot be negative"),
    ],
)
def test_a_bad_option_is_named(smooth, options, error, message):
    with pytest.raises(error, match=message):
        tapegp.Regressor(**options).fit(*smooth(30, 0))


def test_bad_tables_are_named_in_pythons_terms(houses):
    frame = houses(80, 0).drop(columns="id")
    coded = frame.assign(size=frame["size"].fillna(-999))
    with pytest.raises(ValueError, match=r"`missing=\[-999\]`"):
        tapegp.Regressor("gp").fit(coded, "price")
    model = tapegp.Regressor("gp", epochs=3, missing=[-999]).fit(coded, "price")
    assert_array_equal(model.predict(coded), model.predict(frame))
    assert_array_equal(model.predict(frame[frame.columns[::-1]]), model.predict(frame.drop(columns="price").to_numpy()))
    for spoilt, message in [
        (frame.drop(columns="town"), "no column 'town'"),
        (frame.assign(size=np.inf), "row 0, column 'size': 'inf' is infinite"),
        (frame.assign(size="big"), "row 0, column 'size': 'big' is not a number"),
        (frame.assign(garden=1.0), "'garden'.* where the column held text"),
        (frame.assign(sold=3), "'sold'.* where the column held times"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(spoilt)
    with pytest.raises(ValueError, match="has 79 rows"):
        model.fit(frame, np.arange(79))


def test_a_missing_promise_is_a_warning_at_the_callers_line(smooth):
    x, y = smooth(40, 0)
    model = tapegp.Regressor("gp").fit(x, y)
    with pytest.warns(tapegp.CoverageWarning, match="calibration rows") as caught:
        assert np.isinf(model.predict_interval(x, 0.01)).all()
    assert caught[0].filename == __file__
    with pytest.warns(tapegp.CoverageWarning, match="Flagged rows: 1 of 1"):
        model.predict_interval([[100, 0, 0]])


def test_files_that_cannot_be_used(smooth, tmp_path):
    with pytest.raises(FileNotFoundError):
        tapegp.load(tmp_path / "absent.tgp")
    (tmp_path / "other.tgp").write_bytes(b"\xff" * 100)
    with pytest.raises(ValueError, match="other.tgp"):
        tapegp.load(tmp_path / "other.tgp")
    model = tapegp.train(*smooth(20, 0))
    with pytest.raises(OSError, match="cannot be written"):
        model.save(tmp_path / "absent" / "m.tgp")
    model.save(tmp_path / "m.tgp")
    assert repr(tapegp.load_model(tmp_path / "m.tgp")) == "<tapegp.Model gp: 20 rows, 3 inputs>"


def test_it_speaks_only_on_request(smooth, capfd):
    tapegp.Regressor("gp").fit(*smooth(40, 0))
    assert capfd.readouterr() == ("", "")
    tapegp.Regressor("gp", verbose=True).fit(*smooth(40, 0))
    out, err = capfd.readouterr()
    assert out == "" and "%  gp, epoch" in err and "calibration rows" in err


@pytest.mark.slow
def test_plots_show_the_numbers(smooth):
    model = tapegp.Regressor("gp").fit(*smooth(200, 0))
    x, y = smooth(100, 1)
    coverage = tapegp.measure(y, model.predict_interval(x))["coverage"]
    assert len(tapegp.plot_intervals(model, x, y, along=0).collections[-1].get_offsets()) == round(100 * (1 - coverage))
    assert tapegp.plot_coverage(model, x, y, levels=[0.5, 0.9]).lines[-1].get_ydata()[1] == coverage


def test_labels_keep_every_digit_and_columns_their_names(smooth, tmp_path):
    x, y = smooth(80, 0)
    small = np.arange(80) % 3
    expected = tapegp.Regressor("gp", text="c").fit({"a": x[:, 0], "c": small}, y).predict({"a": x[:, 0], "c": small})
    for labels in (small + 2**60, pd.Categorical(small + 2**60)):
        frame = pd.DataFrame({"a": x[:, 0], "c": labels})
        assert_array_equal(tapegp.Regressor("gp", text="c").fit(frame, y).predict(frame), expected)
    for names in ([0, 1, 2], [10, 20, 30], [*"abc"]):
        frame = pd.DataFrame(x, columns=names)
        for model in (tapegp.Regressor("gp", epochs=3).fit(frame, y), tapegp.train(frame, y, epochs=3)):
            assert_array_equal(model.predict(frame[names[::-1]]), model.predict(frame))
    model = tapegp.Regressor("gp", ignore=0, epochs=3).fit(x, y)
    model.save(tmp_path / "m.tgp")
    assert_allclose(tapegp.load(tmp_path / "m.tgp").predict(x), model.predict(x))
    with pytest.raises(ValueError, match="must not be the training rows"):
        model.fit(x, y, calibration=(x[:30].copy(), y[:30]))


def test_a_coregion_kernel_lets_a_task_with_few_rows_borrow():
    x = np.linspace(0, 6, 160)
    frame = pd.DataFrame({"x": x, "task": np.where((np.arange(160) % 2 == 0) & (x < 3), "b", "a")})
    y = np.where(frame.task == "b", -2, 1) * np.sin(2 * x) + np.random.default_rng(0).normal(0, 0.05, 160)
    model = tapegp.Regressor("gp", kernel=kernels.RBF(columns="x") * kernels.Coregion("task")).fit(frame, y)
    assert model.score(frame.assign(task="b")[x > 3], -2 * np.sin(2 * x[x > 3])) > 0.95
