"""Asking git for the branch and what is uncommitted, without running a repository's programs."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

_SECONDS = 0.6  # this delays the first token
_SETTINGS = {"core.fsmonitor": "false", "core.hooksPath": os.devnull}


@dataclass(frozen=True, slots=True)
class GitState:
    branch: str  # empty if HEAD is detached
    changes: list[tuple[str, str]] | None  # git's letters and the path; None if it took too long


def read(root: Path) -> GitState | None:
    """None outside a repository, or without git."""
    if not any((folder / ".git").exists() for folder in (root, *root.parents)):
        return None
    try:
        branch = _git(root, "branch", "--show-current").strip()
    except (OSError, subprocess.SubprocessError):
        return None
    try:
        return GitState(branch, _changes(root))
    except (OSError, subprocess.SubprocessError):
        return GitState(branch, None)


def _changes(root: Path) -> list[tuple[str, str]]:
    # `status` pipes a touched file through its clean filter, so each filter is turned off.
    keys = _git(root, "config", "--list", "--name-only", "-z").split("\0")
    off = {key: "" for key in keys if key.startswith("filter.")}
    prefix = _git(root, "rev-parse", "--show-prefix").rstrip("\n")
    status = ["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all", "."]
    entries = filter(None, _git(root, *status, settings=off).split("\0"))
    return [(entry[:2].strip(), entry[3:].removeprefix(prefix) or "./") for entry in entries]


def _git(root: Path, *words: str, settings: dict[str, str] | None = None) -> str:
    pairs = _SETTINGS | (settings or {})
    env = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "NEVER": "never"}
    env["GIT_CONFIG_COUNT"] = str(len(pairs))
    for at, (key, value) in enumerate(pairs.items()):
        env |= {f"GIT_CONFIG_KEY_{at}": key, f"GIT_CONFIG_VALUE_{at}": value}
    done = subprocess.run(
        # A git before 2.31 would ignore those variables. It refuses --config-env, which came then.
        ["git", "--config-env=protocol.allow=NEVER", "--no-optional-locks", *words],
        cwd=root,
        env=os.environ | env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_SECONDS,
        check=True,
    )
    return os.fsdecode(done.stdout)
