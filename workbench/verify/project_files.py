"""A project's files as they would be after some changes, read without making a view."""

import json
import re
import shutil
import stat
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from workbench.problem import Problem
from workbench.shell import processes
from workbench.workspace import snapshot, textfile
from workbench.workspace.changes import Change, Content, State
from workbench.workspace.paths import Workspace, is_secret
from workbench.workspace.snapshot import Snapshot
from workbench.workspace.tree import Walk

_MAX_READ = 1_000_000
# Editors and running programs write to these all the time, and tests do not read them.
_RESTLESS = re.compile(r"(\.(log|pid|sw[a-p]|DS_Store)|-(wal|shm|journal)|~)$|(^|/)\.?#")


def stamps(workspace: Workspace) -> Snapshot:
    return snapshot.of_files(Walk(workspace))


def differing(one: Snapshot, other: Snapshot) -> set[str]:
    return {name for name in snapshot.differing(one, other) if not _RESTLESS.search(name)}


def text_of(state: State | None, encoding: str) -> str:
    """Empty for all but a text file."""
    if isinstance(state, Content) and stat.S_ISREG(state.mode):
        with suppress(Problem):
            return textfile.plain(textfile.decode(state.data, "", encoding)).removeprefix("\ufeff")
    return ""


def within(folder: str, name: str) -> str:
    return name if folder == "." else f"{folder}/{name}"


def folders_above(name: str) -> list[str]:
    """The nearest first, and "." last."""
    return [str(up) for up in PurePosixPath(name).parents]


class ProjectFiles:
    """Its methods read files, so call them in a thread."""

    def __init__(
        self, workspace: Workspace, names: Collection[str], changes: Iterable[Change] = ()
    ) -> None:
        self.workspace = workspace
        self._changed = {change.path: change.after for change in changes}
        kept = (name for name in names if name not in self._changed)
        added = (name for name, state in self._changed.items() if state and not state.is_folder)
        self.names = dict.fromkeys(sorted([*kept, *added]))
        self._texts: dict[str, str] = {}

    def text(self, name: str) -> str:
        if name not in self._texts:
            self._texts[name] = self._read(name)
        return self._texts[name]

    def _read(self, name: str) -> str:
        workspace = self.workspace
        if name in self._changed:
            return text_of(self._changed[name], workspace.encoding)
        with suppress(Problem, OSError):
            real = workspace.admit(name)
            if not is_secret(real) and workspace.locate(real).stat().st_size <= _MAX_READ:
                return textfile.plain(textfile.saved(workspace, real) or "")
        return ""

    def matching(self, pattern: str) -> list[str]:
        """The files whose last name matches."""
        matches = re.compile(pattern).fullmatch
        return [name for name in self.names if matches(name.rpartition("/")[2])]

    def scripts(self, folder: str) -> dict[str, str]:
        """Those of the folder's package.json."""
        scripts = json_object(self.text(within(folder, "package.json"))).get("scripts")
        return {k: str(v) for k, v in scripts.items()} if isinstance(scripts, dict) else {}

    def program(self, name: str) -> str:
        """Its path, as the user's shell would find it in the project."""
        return shutil.which(name, path=self._path) or ""

    @cached_property
    def _path(self) -> str:
        return processes.environment(self.workspace.root)["PATH"]


def json_object(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    return {}


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def module_name(path: str) -> str:
    """What code calls a file. Prose is never imported, so `add.md` is not known as `add`."""
    file = PurePosixPath(path)
    if re.search(r"(?i)\.(md|rst|txt|adoc)$|(^|/)(LICENSE|\.gitignore)$", path):
        return file.name
    return file.parent.name if file.stem in ("__init__", "index", "mod") else file.stem
