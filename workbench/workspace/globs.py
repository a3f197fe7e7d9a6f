"""Patterns for file names, as models write them: `*.py`, `src/**/*.{ts,tsx}`, `*.c, *.h`."""

import re
from fnmatch import fnmatchcase

from workbench.problem import Problem

_MAX_LENGTH = 1000
_MAX_CHOICES = 200
_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")


class Glob:
    """A pattern fits the end of a path, at any depth, unless it starts with `./` or `/`."""

    def __init__(self, text: str, folder: str = ".") -> None:
        self._above = "" if folder == "." else folder + "/"
        self._patterns = [_parts(choice) for choice in _choices(text.replace("\\", "/").lower())]

    def matches(self, name: str) -> bool:
        """An empty pattern matches all. Letter case does not count."""
        parts = name.removeprefix(self._above).lower().split("/")
        whole = name.lower().split("/")
        return not self._patterns or any(
            _fits(pattern, whole) or (bool(self._above) and _fits(pattern, parts))
            for pattern in self._patterns
        )


def _choices(text: str) -> list[str]:
    done: list[str] = []
    waiting = [text]
    while waiting:
        if len(text) > _MAX_LENGTH or len(done) + len(waiting) > _MAX_CHOICES:
            raise Problem("The file pattern is too large. Use a simpler one, such as *.py.")
        pattern = waiting.pop()
        if choice := _CHOICE.search(pattern):
            start, end = pattern[: choice.start()], pattern[choice.end() :]
            waiting += [start + option.strip() + end for option in choice[1].split(",")]
        else:
            pattern = re.sub(r"\{([^{}]*)\}$", r"\1", pattern)
            done += [part.strip() for part in pattern.split(",") if part.strip()]
    return done


def _parts(pattern: str) -> list[str]:
    if pattern.endswith("/"):
        pattern += "**"
    parts = [part for part in pattern.replace("**.", "**/*.").split("/") if part not in ("", ".")]
    return parts if pattern.startswith(("./", "/")) else ["**", *parts]


def _fits(pattern: list[str], parts: list[str]) -> bool:
    if pattern and pattern[-1] != "**" and not _fits_one(pattern[-1], parts[-1]):
        return False
    reached = {0}  # how many parts the pattern so far can have taken
    for piece in pattern:
        if piece == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(parts) and _fits_one(piece, parts[at])}
        if not reached:
            return False
    return len(parts) in reached


def _fits_one(piece: str, part: str) -> bool:
    return piece == part or fnmatchcase(part, piece)  # `[id].tsx` is a real name too
