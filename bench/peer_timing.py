"""What the peer scripts share: how they time, and how they are called."""

import json
import statistics
import sys
import time
from collections.abc import Callable


def median_ms(work: Callable[[], object], seconds: float) -> float:
    def timed() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    timed()
    times = [timed()]
    while sum(times) < seconds:
        times.append(timed())
    return 1e3 * statistics.median(times)


def serve(run: Callable[[list[str]], dict[str, float]]) -> None:
    """Prints a JSON line for the command line, or with `-`, for each line of standard input."""
    for arguments in map(str.split, sys.stdin) if sys.argv[1:] == ["-"] else [sys.argv[1:]]:
        print(json.dumps({k: float(f"{v:.6g}") for k, v in run(arguments).items()}), flush=True)
