"""Asking git without a review: it writes nothing, and runs nothing that a repository names."""

import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from workbench.problem import Problem

SECONDS = 30
_STATE_SECONDS = 0.6  # The first request waits for the state, so keep it short.
MAX_BYTES = 20_000_000
SUBMODULE = "160000"  # its mode
_SETTINGS = {
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "core.splitIndex": "false",
    "color.ui": "false",
    "log.showSignature": "false",
    "log.diffMerges": "separate",  # `remerge` runs merge drivers
    "status.submoduleSummary": "false",
    # A format can ask for a signature to be checked.
    **{f"gpg.{kind}program": os.devnull for kind in ("", "openpgp.", "x509.", "ssh.")},
}
_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",  # a partial clone fetches what it lacks
    "GIT_TERMINAL_PROMPT": "0",
}
# A submodule has settings of its own, so git must not look inside one.
_DIFF = ("--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty", "--submodule=short")
_OPTIONS = {
    "diff": _DIFF,
    "log": _DIFF,
    "show": _DIFF,
    "blame": ("--no-textconv",),
    "status": ("--ignore-submodules=dirty",),
}
_READ_NO_FILES = ("branch", "rev-parse", "rev-list", "show-ref", "pack-objects", "config")


def ask(
    root: Path,
    subcommand: str,
    *arguments: str,
    seconds: float = SECONDS,
    given: str = "",
    **variables: str,
) -> str:
    """Its output, with `given` as its input. The caller vouches for the arguments."""
    settings, words = dict(_SETTINGS), [subcommand, *_OPTIONS.get(subcommand, ()), *arguments]
    run = partial(_run, root, settings, seconds)
    if subcommand not in _READ_NO_FILES:  # the others pipe files through their filters
        for key in run(["config", "--list", "--name-only", "-z"]).split("\0"):
            if key.startswith("filter."):
                settings[key] = "false" if key.endswith(".required") else ""
    if subcommand != "diff":
        return run(words, given, **variables)
    # It refreshes the index even without its locks, so it gets a copy.
    index = root / run(["rev-parse", "--git-path", "index"]).rstrip("\n")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "index")
        if index.is_file():
            shutil.copy2(index, copy)
        return run(words, GIT_INDEX_FILE=str(copy))


def status(root: Path, *options: str, seconds: float = SECONDS) -> dict[str, str]:
    """Git's two letters for each path that differs, relative to the root."""
    prefix = ask(root, "rev-parse", "--show-prefix", seconds=seconds).rstrip("\n")
    text = ask(root, "status", "--porcelain", "-z", "--no-renames", *options, ".", seconds=seconds)
    entries = [(entry[3:].removeprefix(prefix), entry[:2]) for entry in text.split("\0") if entry]
    # After `git rm --cached`, a file is listed again as untracked or ignored.
    return dict(entries) | {name: code for name, code in entries if code[0] == "D"}


def changes_within(root: Path) -> list[str]:
    """The uncommitted files in submodules and other inner repositories, which `status` omits."""
    found = []
    with suppress(Problem):
        tracked = ask(root, "ls-files", "-z", "--stage").split("\0")
        folders = [f"{e.partition(chr(9))[2]}/" for e in tracked if e.startswith(SUBMODULE)]
        untracked = ask(root, "ls-files", "-z", "--others", "--exclude-standard").split("\0")
        for folder in folders + [name for name in untracked if name.endswith("/")]:
            if os.path.exists(root / folder / ".git"):
                found += [folder + n for n in status(root / folder, "--untracked-files=all")]
    return found


def own_file(root: Path, name: str) -> Path:
    """Where git keeps a file such as its index."""
    return root / ask(root, "rev-parse", "--git-path", name).rstrip("\n")


@dataclass(frozen=True, slots=True)
class GitState:
    branch: str  # empty if HEAD is detached
    changes: list[tuple[str, str]] | None  # git's letters and the path; None if it took too long


def is_repository(root: Path) -> bool:
    return any(os.path.exists(folder / ".git") for folder in (root, *root.parents))


def current_branch(root: Path) -> str | None:
    """Empty if HEAD is detached. None outside a repository, or without git."""
    if not is_repository(root):
        return None
    try:
        return ask(root, "branch", "--show-current", seconds=_STATE_SECONDS).strip()
    except (Problem, OSError):
        return None


def state(root: Path) -> GitState | None:
    """None outside a repository, or without git."""
    if (branch := current_branch(root)) is None:
        return None
    try:
        codes = status(root, seconds=_STATE_SECONDS)
    except (Problem, OSError):
        return GitState(branch, None)
    return GitState(branch, [(code.strip(), path or "./") for path, code in codes.items()])


def _run(
    root: Path,
    settings: dict[str, str],
    seconds: float,
    words: list[str],
    given: str = "",
    **more: str,
) -> str:
    environment = os.environ | _ENVIRONMENT | more
    # Not `-c`, which cannot name a filter with an = in its name.
    environment["GIT_CONFIG_COUNT"] = str(len(settings))
    for at, (key, value) in enumerate(settings.items()):
        environment |= {f"GIT_CONFIG_KEY_{at}": key, f"GIT_CONFIG_VALUE_{at}": value}
    if not shutil.which("git"):
        raise Problem("git is not installed.")
    # A git too old to heed those settings is also too old for this option, and so stops.
    is_new_enough = "--config-env=workbench.reading=GIT_NO_LAZY_FETCH"
    with (
        tempfile.TemporaryFile() as errors,
        _file_with(given) as source,
        subprocess.Popen(
            ["git", "--no-pager", is_new_enough, *words],
            cwd=root,
            env=environment,
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=errors,
        ) as git,
    ):
        assert git.stdout
        deadline = threading.Timer(seconds, git.kill)
        deadline.start()
        output = git.stdout.read(MAX_BYTES)
        if len(output) == MAX_BYTES:
            git.kill()
        code = git.wait()
        deadline.cancel()
        errors.seek(0)
        said = errors.read(1000).decode(errors="replace").strip()
    if code < 0:
        raise Problem(f"git {words[0]} took too long or gave too much. Ask for less.")
    if code and "--config-env" in said:
        raise Problem("This needs git 2.31 or later. Upgrade git.")
    if code:
        raise Problem(f"git failed: {said}")
    return os.fsdecode(output)


@contextmanager
def _file_with(text: str) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as file:
        file.write(os.fsencode(text))
        file.seek(0)
        yield file
