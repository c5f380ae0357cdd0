"""Print a CSV of generated data: the first test function of Friedman (1991), with heavy-tailed noise."""

import math
import random


def main() -> None:
    draw = random.Random(1)
    print("x1,x2,x3,x4,x5,generated_y")
    for _ in range(2000):
        x = [draw.random() for _ in range(5)]
        signal = 10 * math.sin(math.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
        noise = draw.gauss(0, 1) / math.sqrt(draw.gammavariate(1.5, 1 / 1.5))  # Student's t, 3 degrees
        print(",".join(f"{value:.5f}" for value in [*x, signal + noise / 2]))


if __name__ == "__main__":
    main()
