"""Failures that reach the user as one plain line, and the phrases that such lines share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class InputError(ValueError):
    """Bad data or settings (exit status 2). Says what was wrong, where, and what to do."""


class RunError(RuntimeError):
    """A valid job could not finish (exit status 1): a failing estimator, a full disk."""


class RayDied(RunError):
    """The local Ray's own processes ended in the middle of a job, which can be resumed."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A suffix for an error message that names the closest known word, if one is close."""
    spellings = {name.casefold(): name for name in known}
    close = get_close_matches(word.casefold(), spellings, n=1)
    return f"; did you mean {spellings[close[0]]!r}?" if close else ""


def listed(names: Sequence[str], most: int = 6) -> str:
    """The first few names, for a message."""
    shown = ", ".join(repr(str(name)[:40]) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def amount(value: float) -> str:
    """A number in the user's own unit, which may be of any size."""
    if 1000 <= abs(value) < 1e12:
        return format(value, ",.0f" if abs(value) >= 10_000 else ".0f")  # a year has no comma
    return format(value, "z.4g" if abs(value) >= 1 else "z.3g")
