"""The names that a Python file uses and never defines, as pyflakes finds them."""

import ast
import json
import subprocess
import sys
import warnings

# pyflakes needs the whole tree, and each garbage collection over a large one holds up the screen.
_LONG = 50_000  # characters


def find(name: str, text: str) -> list[tuple[int, str]]:
    """Each one's line and message. This blocks."""
    if len(text) < _LONG:
        return _check(name, text)
    # -P, so that no module of the project is imported in place of one of ours.
    done = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=json.dumps([name, text]).encode(),
        capture_output=True,
        check=True,
    )
    return [(line, message) for line, message in json.loads(done.stdout)]


def _check(name: str, text: str) -> list[tuple[int, str]]:
    from pyflakes import checker, messages

    try:
        with warnings.catch_warnings(action="ignore"):
            said = checker.Checker(ast.parse(text), name).messages
    except (SyntaxError, ValueError, RecursionError):  # It is newer than the Python that runs us.
        return []
    rows = text.split("\n")
    return [
        (one.lineno, one.message % one.message_args)
        for one in said
        if isinstance(one, messages.UndefinedName | messages.UndefinedLocal)
        if "noqa" not in rows[min(one.lineno, len(rows)) - 1]
    ]


if __name__ == "__main__":
    json.dump(_check(*json.load(sys.stdin)), sys.stdout)
