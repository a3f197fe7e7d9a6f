"""Patterns for file names, as models write them: `src/**/*.{ts,tsx}`, `*.c, *.h`, `!*.lock`."""

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from workbench.problem import Problem
from workbench.workspace.paths import Workspace, as_it_looks
from workbench.workspace.tree import Walk, leads_to_a_folder

_MAX_LENGTH = 1000
_MAX_CHOICES = 200
_MAX_STARS = 8  # Matching backtracks, so each star in a name multiplies the time it may take.
_TOO_LARGE = "The file pattern is too large. Use a simpler one, such as *.py."


class Glob:
    """A pattern fits the end of a path, at any depth, unless it starts with `./` or `/`."""

    def __init__(self, text: str, folder: str = ".") -> None:
        import bracex
        from wcmatch import glob

        self._above = "" if folder == "." else folder + "/"
        if len(text) > _MAX_LENGTH:
            raise Problem(_TOO_LARGE)
        try:
            choices = bracex.expand(
                re.sub(r", +", ",", as_it_looks(text).replace("\\", "/")), limit=_MAX_CHOICES
            )
        except bracex.ExpansionLimitException:
            raise Problem(_TOO_LARGE) from None
        given = [p.strip() for choice in choices for p in choice.split(",") if p.strip("! ")]
        patterns = [_anchored(p) for p in given if p[0] != "!"]
        left_out = [_anchored(p[1:] + end) for p in given if p[0] == "!" for end in ("", "/")]
        plain = (re.split(r"[*?\[]", p)[0].rpartition("/")[0] for p in given if p[0] != "!")
        # The folder that every pattern starts in, if they name one.
        self.start = os.path.commonpath([posixpath.normpath(f"./{p}") for p in plain] or ["."])
        if any(len(re.findall(r"\*+", pattern)) > _MAX_STARS for pattern in patterns + left_out):
            raise Problem(_TOO_LARGE)
        # `[id].tsx` is a real name too, so brackets also match themselves.
        patterns += [pattern.replace("[", "[[]") for pattern in patterns if "[" in pattern]
        flags = glob.GLOBSTAR | glob.DOTGLOB | glob.IGNORECASE | glob.FORCEUNIX
        self._matcher = glob.compile(patterns, flags=flags) if patterns else None
        self._left_out = glob.compile(left_out, flags=flags) if left_out else None

    def matches(self, name: str) -> bool:
        """An empty pattern matches all. Letter case does not count."""
        names = {as_it_looks(name), as_it_looks(name.removeprefix(self._above))}
        if self._left_out and any(map(self._left_out.match, names)):
            return False
        return not self._matcher or any(map(self._matcher.match, names))


def _anchored(pattern: str) -> str:
    pattern = re.sub(r"\{([^{}]*)\}$", r"\1", pattern).replace("**.", "**/*.")
    parts = [part for part in pattern.split("/") if part not in ("", ".")]
    parts += ["**"] if pattern.endswith("/") else []
    return "/".join(parts if pattern.startswith(("./", "/")) else ["**", *parts])


def entries(
    workspace: Workspace, walk: Walk, glob: Glob, folder: str
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """The files that match. A pattern that leads into an ignored folder finds its files too."""

    def matching(found: Walk) -> Iterator[tuple[str, os.DirEntry[str]]]:
        return ((n, e) for n, e in found if glob.matches(n) and not leads_to_a_folder(e))

    yield from matching(walk)
    for start in {glob.start, posixpath.normpath(posixpath.join(folder, glob.start))}:
        if any(f"{start}/".startswith(f"{name}/") for name in walk.left_out):
            with suppress(Problem):  # It may lead out of the project, or into .git.
                yield from matching(Walk(workspace, workspace.admit(start)))
