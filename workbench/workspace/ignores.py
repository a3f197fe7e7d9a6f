"""Git's ignore rules, applied without git."""

import os
import re
from contextlib import suppress
from pathlib import Path

# Left out even where no .gitignore says so.
ALWAYS = frozenset({
    ".git", ".hg", ".svn", ".venv", ".tox", "node_modules", "__pycache__", ".mypy_cache",
    ".pytest_cache", ".ruff_cache",
})  # fmt: skip


REPOSITORIES = frozenset({".git", ".hg", ".svn"})
CACHES = ALWAYS - {"node_modules", ".venv"}  # Nobody needs to hear of a change in these.
# Where they are ignored, these hold what a tool fetches or works out again when it is missing.
_CACHE = re.compile(
    r"venv|site-packages|bower_components|Pods|DerivedData|obj|cmake-build-.*|.*\.egg-info"
    r"|\.(build|cache|dart_tool|gradle|next|nox|nuxt|parcel-cache|svelte-kit|terraform|turbo)"
)
# These can be made again too, but may be the very thing that the user wants.
_OUTPUT = {"build", "_build", "dist", "target", "vendor", "deps", "coverage", "htmlcov"}


def is_cache(folder: Path) -> bool:
    """Whether an ignored folder is one of installed packages or of a tool's own working files."""
    if folder.name in ALWAYS or _CACHE.fullmatch(folder.name):
        return True
    return any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", "CACHEDIR.TAG"))


def is_generated(folder: Path) -> bool:
    """Whether an ignored folder is a cache, or one of build output."""
    return folder.name in _OUTPUT or is_cache(folder)


class IgnoreFile:
    def __init__(self, file: Path, folder: Path) -> None:
        from pathspec import GitIgnoreSpec

        self._skip = len(os.path.join(folder, ""))
        self._rules: list[tuple[re.Pattern[str], bool, bool]] = []
        for line in file.read_text("utf-8-sig", errors="replace").split("\n"):
            with suppress(ValueError, re.error):  # git passes over a malformed line too
                for pattern in GitIgnoreSpec.from_lines([line]).patterns:
                    if pattern.include is not None and pattern.regex:
                        anchored = "/" in line.rstrip().rstrip("/")
                        self._rules.append((self._exact(pattern.regex), anchored, pattern.include))
        self._rules.reverse()
        # Nearly every path matches no rule, which two joined patterns can tell quickly.
        self._any_name, self._any_path = (
            re.compile("|".join(r.pattern for r, a, _ in self._rules if a == anchored) or "(?!)")
            for anchored in (False, True)
        )

    @staticmethod
    def _exact(regex: re.Pattern[str]) -> re.Pattern[str]:
        """Match a path itself, not what lies below it: the walk asks about each level."""
        return re.compile(regex.pattern.replace("(?P<ps_d>/)", "/$").replace("^/", "^.*/"))

    def verdict(self, path: str, name: str) -> bool | None:
        """True to ignore, False to keep, None for no opinion. A folder ends in a slash."""
        path = path[self._skip :].replace(os.sep, "/")
        if self._any_name.match(name) or self._any_path.match(path):
            for regex, anchored, ignores in self._rules:
                found = regex.search(path if anchored else name)
                # `logs/**` takes what is in the folder, and leaves the folder open to `!` rules.
                if found and not (regex.pattern.endswith("/") and found.end() == len(path)):
                    return ignores
        return None


def own_rules(folder: Path, gitignore: Path | None = None) -> tuple[IgnoreFile, ...]:
    """A folder's rules, strongest first."""
    files = []
    for file in (gitignore or folder / ".gitignore", folder / ".git/info/exclude"):
        with suppress(OSError):
            if file.is_file():
                files.append(IgnoreFile(file, folder))
    return tuple(files)


def top_of(root: Path) -> Path:
    """That of the repository around a workspace, or else the workspace itself."""
    return next((up for up in (root, *root.parents) if (up / ".git").exists()), root)


def inherited_rules(root: Path, folder: Path) -> tuple[IgnoreFile, ...]:
    """The rules of the folders above one, up to the workspace or the repository around it."""
    top = top_of(root)
    return tuple(
        rules for up in folder.parents if up.is_relative_to(top) for rules in own_rules(up)
    )
