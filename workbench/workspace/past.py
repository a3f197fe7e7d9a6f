"""A repository's earlier states: its recent commits, and a copy of the files at one of them."""

import os
import shutil
import tempfile
from pathlib import Path

from workbench.workspace import git
from workbench.workspace.paths import is_secret

_PACKAGES = ("node_modules", ".venv", "venv")
_GENERATED_BYTES = 200_000


def recent(root: Path, most: int) -> list[tuple[str, dict[str, int]]]:
    """Each commit with one parent, newest first, and the lines that it changes in each file."""
    options = ("--min-parents=1", "--no-merges", "--no-renames", "--relative", "--numstat", "-z")
    commits = []
    for entry in git.ask(root, "log", f"-{most}", "--format=%x01%H", *options).split("\x01")[1:]:
        name, *rows = (part.strip("\n") for part in entry.split("\0"))
        cells = (row.split("\t", 2) for row in rows if row)
        sizes = {path: sum(int(n) for n in (a, b) if n.isdecimal()) for a, b, path in cells}
        commits.append((name, sizes))
    return commits


def export(root: Path, commit: str, to: Path) -> None:
    """Make a repository of one commit, with none of the history, that borrows the packages."""
    top = Path(git.ask(root, "rev-parse", "--show-toplevel").rstrip("\n"))
    tree = git.ask(root, "rev-parse", f"{commit}:./").strip()
    to.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as folder:
        index = f"{folder}/index"
        git.ask(top, "read-tree", tree, GIT_INDEX_FILE=index)
        git.ask(top, "checkout-index", "--all", f"--prefix={to}/", GIT_INDEX_FILE=index)
    git.ask(to, "init", "--quiet", "--template=")
    git.ask(to, "add", "--all", "--force")
    author = {
        f"GIT_{who}_{what}": "workbench"
        for who in ("AUTHOR", "COMMITTER")
        for what in ("NAME", "EMAIL")
    }
    git.ask(
        to,
        "commit",
        "--quiet",
        "--no-gpg-sign",
        "--allow-empty",
        "-m",
        "Start",
        seconds=git.SECONDS,
        **author,
    )
    _borrow_ignored(root, to)


def borrowed_packages(copy: Path) -> list[str]:
    return [str((copy / name).resolve()) for name in _PACKAGES if (copy / name).is_symlink()]


def _borrow_ignored(root: Path, to: Path) -> None:
    """Packages are linked. Small files are copied, such as a version that a build wrote."""
    options = ("--others", "--ignored", "--exclude-standard", "--directory", "-z")
    names = {name.rstrip("/") for name in git.ask(root, "ls-files", *options).split("\0")}
    for name in sorted({*names, *_PACKAGES} - {""}):
        source, target = root / name, to / name
        if (
            os.path.lexists(target)
            or target.parent.resolve() != target.parent
            or not target.parent.is_dir()
        ):
            continue
        if source.name in _PACKAGES and source.is_dir():
            target.symlink_to(source)
        elif _is_small(source) and not is_secret(name):
            shutil.copy2(source, target)
    (to / ".git/info").mkdir(exist_ok=True)
    (to / ".git/info/exclude").write_text("\n".join(_PACKAGES))


def _is_small(file: Path) -> bool:
    return file.is_file() and not file.is_symlink() and file.stat().st_size <= _GENERATED_BYTES
