import io
import os
import subprocess

import numpy as np
import pandas as pd
import polars as pl
import pytest


def smooth_rows(rows, seed):
    random = np.random.default_rng(seed)
    x = random.uniform(-2, 2, (rows, 3))
    return x, np.sin(2 * x[:, 0]) + x[:, 1] + 0.1 * random.normal(size=rows)


def house_rows(rows, seed):
    """Every kind of column, most of them with gaps."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": np.arange(rows) + 1,
            "size": random.uniform(30, 200, rows),
            "rooms": pd.array(random.integers(1, 6, rows), dtype="Int64"),
            "town": random.choice(["Köln", "köln ", 'The "Hague", NL', "Ås"], rows),
            "grade": pd.Categorical(random.choice([3, 1, 2], rows)),
            "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 10**8, rows), unit="s"),
            "garden": random.random(rows) < 0.5,
        }
    )
    frame["price"] = (
        2 * frame["size"] + 40 * frame["garden"] + 60 * (frame["town"] == "Ås") + random.normal(100, 10, rows)
    )
    for name in ("size", "rooms", "town", "sold"):
        frame[name] = frame[name].mask(random.random(rows) < 0.08)
    return frame


@pytest.fixture
def smooth():
    return smooth_rows


@pytest.fixture
def houses():
    return house_rows


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs in a fresh folder, and reads any CSV that it prints."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, csv=True):
        text = subprocess.run([os.environ["TAPEGP"], *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout
        return (
            pd.DataFrame(pl.read_csv(io.StringIO(text), infer_schema_length=None).to_dict(as_series=False))
            if csv and text
            else text
        )

    return run
