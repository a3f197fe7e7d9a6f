"""The only code that lands an approved write, move or removal: check, record, then change."""

import os
from pathlib import Path, PurePosixPath

from workbench import storage, system
from workbench.problem import Problem
from workbench.undo import atomic, recording
from workbench.undo.atomic import Stale as Stale
from workbench.undo.checkpoints import KEPT_DAYS, AtomicWrite, Checkpoints, Ledger
from workbench.workspace.changes import (
    NEW_FOLDER,
    Change,
    Content,
    LargeFile,
    State,
    alike,
    examine,
    examine_inside,
)
from workbench.workspace.paths import Workspace

MAX_ENTRIES = 20_000


def contents_of(workspace: Workspace, name: str) -> list[str]:
    """A path and, for a folder, all that it holds, ignored files included."""
    names = [name]
    for found in names:
        path = workspace.locate(found)
        if path.is_dir() and not path.is_symlink():
            names += [
                workspace.admit_found(f"{found}/{n}")
                for n in sorted(entry.name for entry in workspace.entries(found))
            ]
        if len(names) > MAX_ENTRIES:
            raise Problem(f"{name} holds over {MAX_ENTRIES:,} entries. Use a command for it.")
    return names


def fingerprint(workspace: Workspace, name: str) -> str:
    return _digest(_states(workspace, name))


def _states(workspace: Workspace, name: str) -> list[tuple[str, State | None]]:
    return [(n, examine(workspace.locate(n))[0]) for n in contents_of(workspace, name)]


def _digest(states: list[tuple[str, State | None]]) -> str:
    return storage.digest(ascii(states).encode())


class Writer:
    """Each method lands one step, whole or not at all, and returns its changes."""

    def __init__(self, workspace: Workspace, task: str, call: str) -> None:
        self._workspace, self._task, self._call = workspace, task, call

    def remove(self, name: str, expected: str) -> list[Change]:
        workspace = self._workspace
        workspace.confirm(name)
        states = _states(workspace, name)
        if _digest(states) != expected:
            raise Stale(name)
        return self.write_all([Change(found, state, None) for found, state in states])

    def write_all(self, wanted: list[Change]) -> list[Change]:
        """Raises Stale if any path is not in its state `before`.

        Each new file or link must come with its content. Missing folders are made. A folder that
        goes needs a change for each thing in it.
        """
        contents: dict[str, bytes | Path] = {}

        def begin(ledger: Ledger) -> AtomicWrite:
            changes = []
            for change in wanted:
                name, expected, new = change.path, change.before, change.after
                now, data = examine_inside(self._workspace.root, self._workspace.admit_found(name))
                if not alike(now, expected):
                    raise Stale(name)
                if data is not None:
                    ledger.keep(data)
                if isinstance(new, Content):
                    ledger.keep(new.data)
                    contents[name] = new.data
                elif isinstance(new, LargeFile):
                    contents[name] = new.source
                elif new and not new.is_folder:
                    raise Problem(f"{name} cannot be read, so nothing was changed.")
                new = new and State(new.mode, new.digest)
                if not alike(now, new):
                    changes.append(Change(name, now, new))
            named = {change.path for change in wanted}
            folders = self._new_folders([change.path for change in changes if change.after])
            changes[:0] = [folder for folder in folders if folder.path not in named]
            whole = AtomicWrite(changes, self._task, self._call)
            if changes:
                ledger.begin(whole)
            return whole

        with atomic.exclusive_writer(self._workspace) as writer:
            whole = writer.checkpoints.transact(begin)
            if whole.changes:
                writer.land_begun(whole, lambda name, _: contents[name])
        return whole.changes

    def move(self, name: str, to: str, expected: str) -> list[Change]:
        """One rename, so the record can come first: undo passes over a move that never was."""
        workspace = self._workspace
        source, target = workspace.confirm(name), workspace.confirm(to)

        def record(ledger: Ledger) -> tuple[int, list[Change]]:
            states = [(n, ledger.capture(workspace.root / n)) for n in contents_of(workspace, name)]
            if _digest(states) != expected:
                raise Stale(name)
            gone = [Change(found, state, None) for found, state in states]
            come = [Change(to + found.removeprefix(name), None, state) for found, state in states]
            changes = [*gone, *self._new_folders([to]), *come]
            return ledger.record(self._task, self._call, changes), changes

        with atomic.exclusive_writer(workspace) as writer:
            step, changes = writer.checkpoints.transact(record)
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                if os.path.lexists(target) and not is_taken(source, target):
                    source.rename(target)
                else:
                    system.rename_to_free(source, target)
            except OSError as error:
                writer.checkpoints.transact(lambda ledger: ledger.forget(step))
                if is_taken(source, target):
                    raise Stale(to) from error
                raise
        return changes

    def _new_folders(self, names: list[str]) -> list[Change]:
        root = self._workspace.root
        parents = {str(up) for name in names for up in PurePosixPath(name).parents[:-1]}
        missing = [up for up in sorted(parents) if not examine_inside(root, up)[0]]
        return [Change(up, None, NEW_FOLDER) for up in missing]


def is_taken(source: Path, target: Path) -> bool:
    """Where the disk ignores case, a change of case finds the source at the target."""
    recased = str(source).lower() == str(target).lower()
    return os.path.lexists(target) and not (
        recased and target.name not in os.listdir(target.parent)
    )


def tidy(workspace: Workspace) -> list[str]:
    """Settle what a killed instance left, and prune old checkpoints. Returns what to tell."""
    checkpoints = Checkpoints(workspace.root)
    if not checkpoints.path.exists():
        return []
    with atomic.exclusive_writer(workspace):
        recording.recover(workspace)
        checkpoints.transact(Ledger.prune)
        checkpoints.large.prune(KEPT_DAYS)
    return checkpoints.take_notes()
