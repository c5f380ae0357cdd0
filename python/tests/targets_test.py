"""Classes, other likelihoods and several outputs."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tapegp


def graded(smooth, rows, seed):
    x, y = smooth(rows, seed)
    labels = np.array(["low", "mid, or so", "high"])[
        np.digitize(y + np.random.default_rng(seed).normal(0, 0.4, rows), [-0.7, 0.7])
    ]
    return pd.DataFrame(x, columns=[*"abc"]).assign(grade=labels)


@pytest.mark.parametrize("name", [pytest.param("auto", marks=pytest.mark.slow), "svgp"])
def test_classes_are_the_commands(smooth, command, name):
    rows, new = graded(smooth, 200, 0), graded(smooth, 300, 1)
    rows.to_csv("rows.csv", index=False)
    new.to_csv("new.csv", index=False)
    command("fit", "rows.csv", "--model", name, "--inducing", "16", "-o", "m.tgp")
    model = tapegp.Classifier(name, inducing=16).fit(rows, "grade")
    assert model.score(new, new.grade) > 0.6  # a guess gets 0.37
    for sets in ("smallest", "adaptive", "by-class"):
        expected = command("predict", "m.tgp", "new.csv", "--sets", sets)
        for each in (model, tapegp.load("m.tgp"), pickle.loads(pickle.dumps(model))):
            assert_array_equal(each.predict(new), expected["class"])
            assert_allclose(each.predict_proba(new), expected[[f"p_{label}" for label in each.classes_]], rtol=1e-9)
            found = ["|".join(each.classes_[flags]) for flags in each.predict_set(new, sets=sets)]
            assert found == list(expected["set"].fillna("")) == list(each.predict_table(new, sets=sets)["set"])


@pytest.mark.parametrize("labels", [[False, True], [-1, 10], [2.0, 10.0], ["10", "9x"]], ids=str)
def test_labels_keep_their_type(smooth, labels, tmp_path):
    x, y = smooth(60, 0)
    truth = np.array(labels)[(y > 0).astype(int)]
    model = tapegp.Classifier("svgp", inducing=8, epochs=60).fit(x, truth)
    assert model.predict(x).dtype == truth.dtype and model.score(x, truth) > 0.75
    model.save(tmp_path / "m.tgp")
    assert list(tapegp.load(tmp_path / "m.tgp").predict(x)) == list(model.predict(x))


@pytest.mark.filterwarnings("ignore::tapegp.DataWarning")
def test_targets_of_the_wrong_kind_are_named(smooth):
    x, y = smooth(60, 0)
    for estimator, targets, message in [
        (tapegp.Regressor(), ["a", "b"] * 30, "use tapegp.Classifier"),
        (tapegp.Classifier(), y, "continuous"),
        (tapegp.Classifier(), ["a", None] * 30, "has a gap"),
        (tapegp.Classifier("svgp", epochs=1), ["EU", "NA", "US"] * 20, "'NA' reads as a gap"),
        (tapegp.Regressor(likelihood="poisson"), y, "must be a whole number"),
        (tapegp.Regressor("gp"), x[:, :2], "use svgp"),
    ]:
        with pytest.raises(ValueError, match=message):
            estimator.fit(x, targets)


def test_any_models_probabilities(command):
    random = np.random.default_rng(0)
    p = random.dirichlet([1, 1, 0.05], 150)
    y = np.array([*"abc"])[[random.choice(3, p=row) for row in p]]
    held = pd.DataFrame(p, columns=["p_a", "p_b", "p_c"]).assign(y=y)
    held.to_csv("held.csv", index=False)
    held[:20].to_csv("new.csv", index=False)
    calibrator = pickle.loads(pickle.dumps(tapegp.ClassConformal(y, p, [*"abc"])))
    with pytest.warns(tapegp.CoverageWarning, match="never ruled out: 'c'"):
        flags = calibrator.sets(p[:20], sets="by-class")
        table = tapegp.calibrate(held, held[:20], sets="by-class")
    assert flags[:, 2].all() and not flags.all()
    expected = command("calibrate", "held.csv", "new.csv", "--sets", "by-class")["set"]
    assert ["|".join(np.array([*"abc"])[row]) for row in flags] == list(table["set"]) == list(expected)


@pytest.mark.parametrize("name", [pytest.param("auto", marks=pytest.mark.slow), "svgp"])
def test_several_outputs_are_the_commands(smooth, command, name):
    x, y = smooth(160, 0)
    rows = pd.DataFrame(x, columns=[*"abc"]).assign(u=y, v=np.where(np.arange(160) % 3, np.exp(y), np.nan))
    rows.to_csv("rows.csv", index=False)
    command("fit", "rows.csv", "--target", "u,v", "--model", name, "--inducing", "16", "-o", "m.tgp")
    fitted = tapegp.Regressor(name, inducing=16).fit(rows, ["u", "v"])
    for model in (fitted, tapegp.Regressor(name, inducing=16).fit(x, rows[["u", "v"]].to_numpy())):
        for outputs in ("together", "each"):
            expected = command("predict", "m.tgp", "rows.csv", "--outputs", outputs)
            ends = expected[["lower_u", "upper_u", "lower_v", "upper_v"]].to_numpy().reshape(-1, 2, 2)
            assert_allclose(model.predict_interval(x, outputs=outputs), ends, rtol=1e-9)
            assert_allclose(model.predict(x), expected[["mean_u", "mean_v"]], rtol=1e-9)


def test_studies_of_classes_and_of_outputs(smooth, tmp_path):
    quick = {"models": "svgp", "seeds": [1], "inducing": 8, "epochs": 20, "report": tmp_path / "page.html"}
    (run,) = tapegp.study(graded(smooth, 200, 0), "grade", **quick).runs
    assert run["log_loss"] < run["log_loss_of_shares"] and len(run["by_class"]) == 3
    assert "Coverage by class" in (tmp_path / "page.html").read_text()
    x, y = smooth(200, 0)
    (run,) = tapegp.study(x, np.column_stack([y, 100 * y + x[:, 2]]), **quick).runs
    assert run["rmse_of_y1"] > 50 * run["rmse_of_y0"] > 0
