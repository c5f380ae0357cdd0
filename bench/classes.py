"""classes.py FILE...: log loss and 90% sets of the default classifier beside CatBoost's. The class is the last column.

Each seed holds a fifth of the rows out to test. Both sides train on as many of the rest, and calibrate on what is left.
"""

import argparse
import hashlib
import io
import json
import os
import resource
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

BUILD = Path(__file__).resolve().parent.parent / "build"
COMMAND = os.environ.get("TAPEGP", BUILD / "tapegp")
ALPHA = 0.1
Scores = dict[str, float]


def cpu_seconds() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def own_probability(p: pd.DataFrame, y: pd.Series) -> np.ndarray:
    places = p.columns.get_indexer(y)
    return np.where(places < 0, 0, p.to_numpy()[np.arange(len(y)), places])


def log_loss(p: pd.DataFrame, y: pd.Series) -> float:
    return float(-np.log(own_probability(p, y).clip(1e-6)).mean())


def ours(rows: pd.DataFrame, test: pd.DataFrame) -> Scores:
    with tempfile.TemporaryDirectory() as folder:
        rows.to_csv(f"{folder}/rows.csv", index=False)
        start = cpu_seconds()
        fit = [COMMAND, "fit", "rows.csv", "--text", rows.columns[-1], "-o", "model", "--json"]
        fitted = json.loads(subprocess.run(fit, cwd=folder, check=True, capture_output=True).stdout)
        seconds = cpu_seconds() - start
        predict = [COMMAND, "predict", "model", "-"]
        text = subprocess.run(
            predict, cwd=folder, input=test.to_csv(index=False), check=True, capture_output=True, text=True
        ).stdout
    found, y = pd.read_csv(io.StringIO(text), dtype={"set": str}), test.iloc[:, -1]
    sets = [labels.split("|") if labels else [] for labels in found["set"].fillna("")]
    return {
        "loss": log_loss(found.filter(regex="^p_").rename(columns=lambda name: name[2:]), y),
        "coverage": float(np.mean([label in labels for label, labels in zip(y, sets, strict=True)])),
        "size": float(np.mean([len(labels) for labels in sets])),
        "seconds": seconds,
        "train_rows": fitted["train_rows"],
    }


def catboost(rows: pd.DataFrame, test: pd.DataFrame, train_rows: int, stops_early: bool) -> Scores:
    from catboost import CatBoostClassifier

    text = list(rows.iloc[:, :-1].select_dtypes(exclude="number"))

    def parts(frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
        return frame.iloc[:, :-1].astype(dict.fromkeys(text, object)).fillna(dict.fromkeys(text, "")), frame.iloc[:, -1]

    start, train = cpu_seconds(), rows[:train_rows]
    model = CatBoostClassifier(cat_features=text, verbose=False, allow_writing_files=False)
    if stops_early:
        watched, train = train[: train_rows // 6], train[train_rows // 6 :]
        watched = watched[watched.iloc[:, -1].isin(train.iloc[:, -1])]
        model.fit(*parts(train), eval_set=parts(watched), early_stopping_rounds=100)
    else:
        model.fit(*parts(train))
    seconds = cpu_seconds() - start
    (held, held_y), (p, y) = (
        (pd.DataFrame(model.predict_proba(x), columns=model.classes_), y)
        for x, y in map(parts, (rows[train_rows:], test))
    )
    least = np.sort(own_probability(held, held_y))[int(ALPHA * (len(held) + 1)) - 1]
    return {
        "loss": log_loss(p, y),
        "coverage": float((own_probability(p, y) >= least).mean()),
        "size": float((p >= least).sum(axis=1).mean()),
        "seconds": seconds,
    }


def cached(key: str, work: Callable[..., Scores], *arguments: object) -> Scores:
    path = BUILD / "classes" / hashlib.sha1(key.encode()).hexdigest()
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(work(*arguments)))
    return json.loads(path.read_text())


def compare(path: Path, seeds: int) -> tuple[pd.Series, pd.Series, float]:
    """Ours, the better of CatBoost with and without early stopping, and the log loss of the classes' shares."""
    table = pd.read_csv(path)
    table[table.columns[-1]] = table.iloc[:, -1].astype(str)
    own, peers = [], ([], [])
    for seed in range(seeds):
        shuffled = table.sample(frac=1, random_state=seed)
        test, rows = shuffled[: len(table) // 5], shuffled[len(table) // 5 :]
        own.append(ours(rows, test))
        for stops_early, runs in enumerate(peers):
            key = f"{rows.to_csv()} {own[-1]['train_rows']} {stops_early}"
            runs.append(cached(key, catboost, rows, test, own[-1]["train_rows"], bool(stops_early)))
    shares = table.iloc[:, -1].value_counts(normalize=True)
    best = min((pd.DataFrame(runs).mean() for runs in peers), key=lambda scores: scores.loss)
    return pd.DataFrame(own).mean(), best, float(-(shares * np.log(shares)).sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=5, help="but 1 above 10,000 rows, and at most 3 above 2,000")
    arguments = parser.parse_args()
    print("| Table | Log loss | CatBoost | Ratio | No inputs | Set size | Covered % | CPU seconds |")
    print("|---" * 8 + "|")
    ratios = []
    for path in (Path(os.environ.get("TAPEGP_CALLER", ".")) / name for name in arguments.files):
        rows = len(path.read_text().splitlines())
        own, peer, blind = compare(
            path, min(arguments.seeds, 1 if rows > 10_000 else 3 if rows > 2000 else arguments.seeds)
        )
        ratios.append((own.loss / peer.loss, own["size"] / peer["size"]))
        cells = [path.stem, f"{own.loss:.3f}", f"{peer.loss:.3f}", f"{ratios[-1][0]:.2f}", f"{blind:.3f}"]
        cells += [f"{own['size']:.3f}; {peer['size']:.3f}", f"{100 * own.coverage:.1f}; {100 * peer.coverage:.1f}"]
        print("|", " | ".join([*cells, f"{own.seconds:.1f}; {peer.seconds:.1f}"]), "|", flush=True)
    loss, size = np.exp(np.log(ratios).mean(axis=0))
    print("\nA cell with two figures has ours, and then CatBoost's.")
    print(f"Geometric means, over CatBoost's: log loss {loss:.3f}, set size {size:.3f}.")


if __name__ == "__main__":
    main()
