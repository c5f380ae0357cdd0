"""The library's notes, as warnings and as lines on stderr."""

import inspect
import sys
import warnings


class DataWarning(UserWarning):
    """Something in a table deserves a look, such as a column that only numbers the rows."""


class CoverageWarning(UserWarning):
    """Some intervals are unbounded, or are for rows that the promise does not cover."""


def warn(category: type[Warning], *messages: str) -> None:
    """Warns of each message that is not empty, at the first caller outside this package."""
    for message in filter(None, messages):
        frame, level = inspect.currentframe(), 1
        while frame is not None and frame.f_globals.get("__package__") == __package__:
            frame, level = frame.f_back, level + 1
        warnings.warn(message, category, stacklevel=level)


def say(notes: list[str]) -> None:
    print(*notes, sep="\n", file=sys.stderr)
