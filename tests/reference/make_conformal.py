"""Writes conformal.json: what MAPIE 1.6 and crepes 0.9 give for fixed predictions."""

import json
import warnings
from pathlib import Path

import crepes
import numpy as np
from crepes.martingales import SimpleJumper
from mapie.conformity_scores import AbsoluteConformityScore
from mapie.regression import (
    ConformalizedQuantileRegressor,
    CrossConformalRegressor,
    SplitConformalRegressor,
    TimeSeriesRegressor,
)
from sklearn.linear_model import LinearRegression, QuantileRegressor
from sklearn.model_selection import KFold


def main() -> None:
    warnings.simplefilter("ignore")
    draw = np.random.default_rng(1)

    def rows(count: int) -> tuple[np.ndarray, np.ndarray]:
        x = draw.uniform(size=(count, 1))
        return x, x[:, 0] + (0.2 + x[:, 0]) * draw.gumbel(size=count)

    training, (x, y), (new_x, new_y) = rows(100), rows(93), rows(30)
    model = LinearRegression().fit(*training)
    heads = [QuantileRegressor(quantile=level, alpha=0).fit(*training) for level in (0.05, 0.95, 0.5)]
    out = {"y": y, "new y": new_y}
    for prefix, inputs in (("", x), ("new ", new_x)):
        columns = {"mean": model.predict(inputs), "sd": 0.5 + inputs[:, 0], "groups": (3 * inputs[:, 0]).astype(int)}
        columns |= {"lower": heads[0].predict(inputs), "upper": heads[1].predict(inputs)}
        out |= {prefix + name: values for name, values in columns.items()}

    def keep(name: str, ends: np.ndarray) -> None:
        out[f"{name} lower"], out[f"{name} upper"] = ends.reshape(-1, 2).T

    for name, symmetric in (("split", True), ("tails", False)):
        split = SplitConformalRegressor(model, conformity_score=AbsoluteConformityScore(sym=symmetric))
        keep(f"MAPIE {name}", split.conformalize(x, y).predict_interval(new_x)[1])
    quantile = ConformalizedQuantileRegressor(heads, prefit=True).conformalize(x, y)
    keep("MAPIE quantile", quantile.predict_interval(new_x, symmetric_correction=True)[1])
    keep("MAPIE cv+", CrossConformalRegressor(cv=KFold(3)).fit_conformalize(x, y).predict_interval(new_x)[1])
    out["folds"], out["out of fold"] = np.empty(len(y)), np.empty(len(y))
    for fold, (rest, held) in enumerate(KFold(3).split(x)):
        own = LinearRegression().fit(x[rest], y[rest])
        out["folds"][held], out["out of fold"][held], out[f"fold {fold}"] = (
            fold,
            own.predict(x[held]),
            own.predict(new_x),
        )
    series = TimeSeriesRegressor(model, method="aci", cv="prefit", conformity_score=AbsoluteConformityScore(sym=True))
    series.fit(x, y)
    ends = []
    for row, target in zip(new_x[:, None], new_y[:, None], strict=True):
        ends.append(series.predict(row, confidence_level=0.9, allow_infinite_bounds=True)[1])
        series.adapt_conformal_inference(row, target, gamma=0.011)
    keep("MAPIE aci", np.array(ends))

    errors, mean, sd = y - out["mean"], out["new mean"], out["new sd"]
    plain = crepes.ConformalRegressor().fit(errors, out["sd"])
    keep("crepes normalized", plain.predict_int(mean, sd, confidence=0.9))
    # crepes takes int((1 - 0.9) * 100) as 9, so it is asked for a hair less.
    keep("crepes online", plain.predict_int_online(mean, new_y, sd, confidence=0.9 - 1e-12))
    out["crepes p-values"] = plain.predict_p(mean, new_y, sd, smoothing=False)
    grouped = crepes.ConformalRegressor().fit(errors, out["sd"], out["groups"])
    keep("crepes grouped", grouped.predict_int(mean, sd, out["new groups"], confidence=0.9 - 1e-12))
    system = crepes.ConformalPredictiveSystem().fit(errors, out["sd"])
    keep("crepes percentiles", system.predict_percentiles(mean, sd, lower_percentiles=15, higher_percentiles=85))
    # Unsmoothed, crepes counts the query's own share as below the threshold; we count half of it.
    out["crepes exceedance"] = 1 - system.predict_p(mean, 0.5, sd, smoothing=False) + 0.5 / (len(y) + 1)
    out["crepes martingale"] = np.log10(SimpleJumper(0.01).apply(out["crepes p-values"]))
    text = json.dumps({name: [float(f"{value:.14g}") for value in np.ravel(values)] for name, values in out.items()})
    Path(__file__).with_name("conformal.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
