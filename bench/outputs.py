"""outputs.py FILE:COUNT...: one fit to a table's last COUNT columns, beside a fit to each by itself.

Each seed holds a fifth of the rows out to test. Bonferroni's box takes each separate fit at alpha / COUNT. Then a third
of one output is hidden from the training rows, each output in turn over the seeds.
"""

import argparse
import io
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

COMMAND = os.environ.get("TAPEGP", Path(__file__).resolve().parent.parent / "build/tapegp")
ALPHA = 0.1


def predicted(rows: pd.DataFrame, targets: list[str], test: pd.DataFrame, alpha: float) -> np.ndarray:
    """The mean, lower and upper, as (3, rows, targets)."""
    with tempfile.NamedTemporaryFile() as model:

        def run(table: pd.DataFrame, *arguments: str) -> str:
            text = table.to_csv(index=False)
            return subprocess.run([COMMAND, *arguments], input=text, text=True, check=True, capture_output=True).stdout

        run(rows, "fit", "-", "--target", ",".join(targets), "--header", "yes", "-o", model.name)
        found = pd.read_csv(io.StringIO(run(test, "predict", model.name, "-", "--header", "yes", f"--alpha={alpha}")))
    return np.array([found.filter(regex=f"^{name}(_|$)") for name in ("mean", "lower", "upper")])


def one_split(table: pd.DataFrame, count: int, seed: int) -> dict[str, object]:
    shuffled = table.sample(frac=1, random_state=seed)
    test, rows = shuffled[: len(table) // 5], shuffled[len(table) // 5 :]
    inputs, outputs = list(table.columns[:-count]), list(table.columns[-count:])
    y = test[outputs].to_numpy()

    def alone(rows: pd.DataFrame, name: str) -> np.ndarray:
        return predicted(rows[[*inputs, name]], [name], test, ALPHA / count)

    hidden = seed % count
    gapped = rows.assign(**{outputs[hidden]: rows[outputs[hidden]].mask(np.arange(len(rows)) % 3 == 0)})
    found = {}
    for side, (mean, lower, upper), with_gaps in [
        ("joint", predicted(rows, outputs, test, ALPHA), predicted(gapped, outputs, test, ALPHA)[0, :, hidden]),
        ("separate", np.dstack([alone(rows, name) for name in outputs]), alone(gapped, outputs[hidden])[0, :, 0]),
    ]:
        found[f"{side} coverage"] = ((lower <= y) & (y <= upper)).all(axis=1).mean()
        found[f"{side} width"] = (upper - lower).mean(axis=0)
        found[f"{side} error"] = ((mean - y) ** 2).mean(axis=0)
        found[f"{side} gaps"] = ((with_gaps - y[:, hidden]) ** 2).mean()
    return found | {"constant error": ((rows[outputs].mean().to_numpy() - y) ** 2).mean(axis=0)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--seeds", type=int, default=12, help="but at most 4 above 1,000 rows")
    arguments = parser.parse_args()
    print("| Table | Covered % | Bonferroni % | Side of the box | RMSE | With gaps | RMSE over a constant's |")
    print("|---" * 7 + "|")
    for given in arguments.tables:
        name, count = given.rsplit(":", 1)
        table = pd.read_csv(Path(os.environ.get("TAPEGP_CALLER", ".")) / name)
        seeds = min(arguments.seeds, 4) if len(table) > 1000 else arguments.seeds
        runs = pd.DataFrame(one_split(table, int(count), seed) for seed in range(seeds))

        def ratio(of: str, over: str, runs: pd.DataFrame = runs) -> float:
            with np.errstate(divide="ignore"):
                return float(np.exp(np.log(np.stack(runs[of]) / np.stack(runs[over])).mean()))

        cells = [f"{100 * runs[f'{side} coverage'].mean():.1f}" for side in ("joint", "separate")]
        cells += [f"{ratio('joint width', 'separate width'):.3f}"]
        cells += [f"{ratio(f'joint {what}', f'separate {what}') ** 0.5:.3f}" for what in ("error", "gaps")]
        print(
            f"| {Path(name).stem} |",
            " | ".join(cells),
            f"| {ratio('joint error', 'constant error') ** 0.5:.2f} |",
            flush=True,
        )
    print("\nA side and an RMSE are over those of the separate fits, as geometric means over outputs and seeds.")


if __name__ == "__main__":
    main()
