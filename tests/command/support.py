"""Runs the tapegp command, which the variable TAPEGP names, as users do."""

import math
import os
import random
import subprocess
import tempfile
import unittest
from pathlib import Path

TAPEGP = os.environ["TAPEGP"]


def make_rows(count, seed=0):
    draw = random.Random(seed)
    points = [(draw.gauss(0, 1), draw.gauss(0, 1)) for _ in range(count)]
    return [[f"{a:.4f}", f"{b:.4f}", f"{50 + 10 * math.sin(a) + b + draw.gauss(0, 1):.4f}"] for a, b in points]


def as_csv(rows, header="a,b,y", separator=",", end="\n"):
    return end.join(([header] if header else []) + [separator.join(row) for row in rows]) + end


ROWS = make_rows(60)


class Command(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def file(self, text, name="data.csv"):
        path = self.folder / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return str(path)

    def call(self, *arguments, **options):
        return subprocess.run([TAPEGP, *arguments], capture_output=True, text=True, check=False, **options)

    def refuses(self, code, cause, *arguments):
        result = self.call(*arguments)
        self.assertEqual((result.returncode, result.stdout), (code, ""), result.stderr)
        self.assertIn(cause, result.stderr)
