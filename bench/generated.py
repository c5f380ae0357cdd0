"""generated.py ROWS SEED OUT.csv: GENERATED rows of 8 inputs, with a trend, ever finer ripples, and uneven noise."""

import sys
from pathlib import Path

import numpy as np


def generate(rows: int, seed: int) -> np.ndarray:
    draw = np.random.default_rng(seed)
    x = draw.uniform(size=(8, rows))
    y = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]  # Friedman's first function
    y += 2 * np.sin(2 * np.pi * (x[5] + x[6] * x[7]))
    waves = np.random.default_rng(0)
    for k in range(1, 41):
        direction = waves.normal(size=3)
        y += 2 / (k + 2) * np.sin(3 * k * direction / np.linalg.norm(direction) @ x[[0, 2, 5]] + waves.uniform(0, 7))
    return np.column_stack([x.T, y + (0.05 + 0.15 * x[7]) * draw.normal(size=rows)]).round(5)


def write(path: Path, rows: int, seed: int) -> None:
    with path.open("w") as file:
        file.write("x1,x2,x3,x4,x5,x6,x7,x8,y\n")
        for first in range(0, rows, 100_000):
            block = generate(min(100_000, rows - first), seed * 10_000_000_000 + first)
            file.write(("%.5f," * 8 + "%.5f\n") * len(block) % tuple(block.ravel()))


if __name__ == "__main__":
    write(Path(sys.argv[3]), int(sys.argv[1]), int(sys.argv[2]))
