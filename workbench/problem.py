"""Faults that a person or a model can act on, as opposed to bugs of ours."""

from collections.abc import Iterable


class Problem(Exception):
    """Its text names the cause and the next step, and is shown as it is."""


class UsageProblem(Problem):
    """A wrong command line or settings file."""


def explain(error: Exception) -> str:
    """One line for a Problem or an OSError, without the errno."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


def nearest(word: str, valid: Iterable[str]) -> str:
    """A sentence that points from a mistyped name to the valid ones."""
    from difflib import get_close_matches

    names = {name.lower(): name for name in valid}
    if close := get_close_matches(word.lower(), names, n=1):
        return f"Did you mean '{names[close[0]]}'?"
    return f"Valid: {', '.join(names.values())}."
