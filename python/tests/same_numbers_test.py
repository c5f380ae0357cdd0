"""Python, the command and C++ agree, and open each other's files."""

import json
import os
import subprocess

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tapegp

NUMBERS = ["mean", "sd", "lower", "upper"]


def as_polars(frame):
    return pl.DataFrame(
        {name: column.astype(object).where(column.notna(), None).tolist() for name, column in frame.items()}
    )


@pytest.mark.slow
def test_arrays(smooth, command):
    x, y = smooth(200, 0)
    np.savetxt("rows.csv", np.column_stack([x, y]), delimiter=",")
    model = tapegp.Regressor().fit(x, y)
    ends = model.predict_interval(x)
    model.save("python.tgp")
    command("fit", "rows.csv", "-o", "command.tgp")
    cpp = subprocess.check_output([os.environ["TAPEGP_FIT_ARRAYS"], "rows.csv", "cpp.tgp", "python.tgp"], text=True)
    assert_array_equal(np.loadtxt(cpp.splitlines()), np.hstack([ends, ends]))
    for name in ("python.tgp", "command.tgp", "cpp.tgp"):
        assert_array_equal(command("predict", name, "rows.csv")[["lower", "upper"]], ends)
        assert_array_equal(tapegp.load(name).predict_interval(x), ends)


@pytest.mark.filterwarnings("ignore:some queries are new")
@pytest.mark.parametrize("model", [pytest.param("auto", marks=pytest.mark.slow), "gp"])
@pytest.mark.parametrize("form", ["pandas", "polars", "text"])
def test_frames_with_every_kind_of_column(houses, command, form, model):
    rows, queries = houses(150, 0), houses(40, 1)
    queries.loc[0, "town"] = "Elsewhere"
    rows.to_csv("rows.csv", index=False)
    queries.to_csv("queries.csv", index=False)
    command("fit", "rows.csv", "--text", "grade", "--model", model, "--seed", "7", "-o", "command.tgp")
    expected = command("predict", "command.tgp", "queries.csv", "--quantiles", "0.2", "--above", "300")
    if form == "polars":
        rows, queries = as_polars(rows), as_polars(queries)
    if form == "text":
        rows, queries = (pd.read_csv(name, dtype=str) for name in ("rows.csv", "queries.csv"))
    with pytest.warns(tapegp.DataWarning, match=r"id only numbers the rows.*`input=\[0\]`"):
        fitted = tapegp.Regressor(model, text=None if form == "pandas" else "grade", random_state=7).fit(rows, "price")
    fitted.save("python.tgp")
    pd.testing.assert_frame_equal(
        command("predict", "python.tgp", "queries.csv")[NUMBERS], expected[NUMBERS], check_exact=True
    )
    for each in (fitted, tapegp.load("command.tgp")):
        found = each.predict_table(queries, quantiles=0.2, above=[300])
        assert type(found) is type(queries)
        assert list(found.columns) == list(expected.columns)
        assert list(found["flag"]) == list(expected["flag"].fillna(""))
        for name in [*NUMBERS, "quantile_0.2", "above_300"]:
            assert_array_equal(found[name], expected[name])
        assert_array_equal(each.predict(queries), expected["mean"])


def test_groups_and_subjects_as_columns_or_beside_them(smooth, command):
    x, y = smooth(240, 0)
    rows = pd.DataFrame(x, columns=["a", "b", "c"]).assign(site=["n", "s"] * 120, who=np.arange(240) // 2, y=y)
    rows.to_csv("rows.csv", index=False)
    command(
        "fit", "rows.csv", "--model", "gp", "--group", "site", "--ignore", "site", "--subject", "who", "-o", "m.tgp"
    )
    expected = command("predict", "m.tgp", "rows.csv")
    named = tapegp.Regressor("gp", ignore="site").fit(rows, "y", groups="site", subjects="who")
    assert_array_equal(named.predict_interval(rows), expected[["lower", "upper"]])
    beside = tapegp.Regressor("gp").fit(x, y, groups=list(rows.site), subjects=rows.who.to_numpy())
    assert_array_equal(beside.predict_interval(x, groups=rows.site), expected[["lower", "upper"]])
    assert_array_equal(beside.predict(x), expected["mean"])
    with pytest.raises(ValueError, match="give `groups`"):
        beside.predict_interval(x)


def test_own_calibration_rows_and_a_shift(smooth, command):
    parts = [pd.DataFrame(np.column_stack(smooth(80, seed)), columns=[*"abc", "y"]) for seed in range(3)]
    for name, part in zip(("rows", "held", "new"), parts, strict=True):
        part.to_csv(f"{name}.csv", index=False)
    command("fit", "rows.csv", "--model", "gp", "--calibration", "held.csv", "--shift", "new.csv", "-o", "m.tgp")
    model = tapegp.Regressor("gp").fit(
        parts[0], "y", calibration=(parts[1][[*"cba"]], parts[1].y.to_numpy()), shift=parts[2]
    )
    assert_array_equal(model.predict_interval(parts[2]), command("predict", "m.tgp", "new.csv")[["lower", "upper"]])
    assert model.promise_["calibration_rows"] == 80


def test_the_study(smooth, command, tmp_path):
    x, y = smooth(120, 0)
    np.savetxt("rows.csv", np.column_stack([x, y]), delimiter=",")
    expected = json.loads(
        command("study", "rows.csv", "--model", "gp,svgp", "--seeds", "1,2", "--epochs", "20", "--json", csv=False)
    )
    found = tapegp.study(x, y, models=["gp", "svgp"], seeds=[1, 2], epochs=20, report=tmp_path / "study.html")
    assert [run["width"] for run in found.runs] == [run["width"] for run in expected["runs"]]
    assert "conformal coverage" in repr(found)
    assert "<svg" in (tmp_path / "study.html").read_text()


def test_forecasts(command):
    days = np.arange(160)
    series = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=160), "load": np.sin(days) + np.cos(days**2) / 9})
    series.to_csv("series.csv", index=False)
    expected = command("forecast", "series.csv", "--horizon", "2", "--model", "gp", "--lags", "1,2", "--backtest")
    found = tapegp.forecast(series, "load", 2, model="gp", lags=[1, 2], backtest=True)
    assert_array_equal(found[NUMBERS], expected[NUMBERS])
    past = found.dropna()
    assert_array_equal(past[["day", "actual"]], series.iloc[past.row])


def test_the_future_of_many_series(command):
    months = pd.date_range("2020-01-31", periods=36, freq="ME")
    sales = pd.concat(
        pd.DataFrame({"shop": shop, "month": months, "sales": shop * np.arange(36) + np.cos(np.arange(36) ** 2)})
        for shop in (1, 2)
    )
    sales.to_csv("sales.csv", index=False)
    found, summary = tapegp.forecast(sales, "sales", 2, return_summary=True)
    ends = ["mean", "lower", "upper"]
    assert_array_equal(found[ends], command("forecast", "sales.csv", "--horizon", "2")[ends])
    assert list(found.shop) == [1, 1, 2, 2]
    assert list(found.month[:2]) == [pd.Timestamp("2023-01-31"), pd.Timestamp("2023-02-28")]
    assert summary["mean_absolute_error"] < summary["naive_error"]


def test_anomalies(smooth, command):
    usual, new = (pd.DataFrame(np.column_stack(smooth(rows, rows)), columns=[*"abc", "y"]) for rows in (400, 6))
    new.index = list("uvwxyz")
    new.loc["w", "y"] += 5
    usual.to_csv("usual.csv", index=False)
    new.to_csv("new.csv", index=False)
    found = tapegp.anomalies(usual, new, "y", model="gp", epochs=20)
    assert_allclose(
        found.p_value, command("anomalies", "usual.csv", "new.csv", "--model", "gp", "--epochs", "20").p_value, rtol=0
    )
    assert list(found.index[found.anomaly]) == ["w"]


def test_another_models_predictions(command):
    random = np.random.default_rng(0)
    held, new = (
        pd.DataFrame({"mean": random.normal(size=90), "sd": random.uniform(1, 2, 90), "g": list("abc") * 30})
        for _ in range(2)
    )
    held["y"] = held["mean"] + held.sd * random.normal(size=90)
    held.to_csv("held.csv", index=False)
    new.to_csv("new.csv", index=False)
    expected = command("calibrate", "held.csv", "new.csv", "--group", "g")
    assert_array_equal(tapegp.calibrate(held, new, groups="g"), expected)
    split = tapegp.SplitConformal(held.y, held["mean"], held.sd, groups=held.g)
    assert_array_equal(split.intervals(new["mean"], new.sd, groups=new.g), expected)
