"""scale_peers.py GPyTorch|GPBoost|LightGBM TRAIN.csv TEST.csv: prints JSON lines of training time and test error."""

import argparse
import json
import sys
import time

import numpy as np
import pandas as pd


def report(seconds: float, errors: np.ndarray, **more: float) -> None:
    print(json.dumps({"seconds": seconds, "rmse": float(np.sqrt(np.mean(errors**2)))} | more), flush=True)


def svgp(train: np.ndarray, test: np.ndarray) -> None:
    """ARD Matérn 5/2, with 512 inducing points, in f32. It reports every 100 steps, until it is stopped."""
    import gpytorch
    import torch
    from gpytorch_peer import Peer

    centre, scale = train.mean(0), train.std(0)
    rows, queries = (torch.tensor((part - centre) / scale, dtype=torch.float32) for part in (train, test))
    options = argparse.Namespace(model="svgp", batch=1024, chunk=4096, inducing=512, learning_rate=0.03)
    peer = Peer(options, rows[:, :-1], rows[:, -1])
    peer.model.kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.MaternKernel(2.5, ard_num_dims=rows.shape[1] - 1))
    peer.adam = torch.optim.Adam(peer.model.parameters(), lr=options.learning_rate, fused=True)
    seconds = 0.0
    while True:
        start = time.perf_counter()
        peer.model.train()
        for batch in torch.randint(len(rows), (100, options.batch)):
            peer.step(batch)
        seconds += time.perf_counter() - start
        peer.model.eval()
        report(seconds, scale[-1] * (peer.predict(queries[:, :-1])[0] - queries[:, -1]).numpy())


def vecchia(train: np.ndarray, test: np.ndarray) -> None:
    """ARD Matérn 3/2, with the default count of neighbours."""
    import gpboost

    start = time.perf_counter()
    model = gpboost.GPModel(gp_coords=train[:, :-1], cov_function="matern_ard", gp_approx="vecchia")
    model.fit(train[:, -1] - train[:, -1].mean())
    seconds = time.perf_counter() - start
    report(seconds, model.predict(gp_coords_pred=test[:, :-1])["mu"] + train[:, -1].mean() - test[:, -1])


def boosting(train: np.ndarray, test: np.ndarray) -> None:
    """As for the widths, but with its limit of 3,000 trees at once, as so many rows do not stop it early."""
    from width_peers import boost, conformalize

    start, held = time.perf_counter(), min(20_000, len(train) // 4)
    model = boost(train[held:], 3000)
    seconds = time.perf_counter() - start
    lower, upper = conformalize(model, model, train[:held], test[:, :-1])
    report(seconds, (lower + upper) / 2 - test[:, -1], width=float(np.mean(upper - lower)))


if __name__ == "__main__":
    {"GPyTorch": svgp, "GPBoost": vecchia, "LightGBM": boosting}[sys.argv[1]](
        *(pd.read_csv(path).to_numpy() for path in sys.argv[2:])
    )
