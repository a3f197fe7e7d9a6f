"""The only code that lands an approved write, move or removal: check, record, then change."""

import os
import shutil
import stat
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from workbench import storage
from workbench.problem import Problem
from workbench.workspace.checkpoints import Checkpoints, Ledger
from workbench.workspace.paths import Workspace
from workbench.workspace.states import Change, State, examine

MAX_ENTRIES = 20_000

_UMASK = os.umask(0o022)
os.umask(_UMASK)


class Stale(Problem):
    """The disk is no longer what the review showed."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} changed while it was under review.")


def contents_of(workspace: Workspace, name: str) -> list[str]:
    """A path and, for a folder, all that it holds, ignored files included."""
    names = [name]
    for found in names:
        path = workspace.locate(found)
        if path.is_dir() and not path.is_symlink():
            names += [
                workspace.admit(f"{found}/{n}", follow=False)
                for n in sorted(entry.name for entry in workspace.entries(found))
            ]
        if len(names) > MAX_ENTRIES:
            raise Problem(f"{name} holds over {MAX_ENTRIES:,} entries. Use a command for it.")
    return names


def fingerprint(workspace: Workspace, name: str) -> str:
    states = [(n, examine(workspace.locate(n))[0]) for n in contents_of(workspace, name)]
    return storage.digest(ascii(states).encode())


class Writer:
    """Each method returns the changes that it recorded for undo."""

    def __init__(self, workspace: Workspace, task: str, call: str) -> None:
        self._workspace, self._task, self._call = workspace, task, call
        self._checkpoints = Checkpoints(workspace.root)

    def write(
        self, name: str, before: bytes | None, after: bytes, executable: bool
    ) -> list[Change]:
        path = self._workspace.confirm(name)

        def check() -> State | None:
            state, data = examine(path)
            if data != before or (state and not stat.S_ISREG(state.mode)):
                raise Stale(name)
            return state

        old = check()
        mode = old.mode if old else stat.S_IFREG | (0o777 if executable else 0o666) & ~_UMASK

        def describe(ledger: Ledger) -> list[Change]:
            ledger.keep(before or b"")
            return [*self._new_folders(name), Change(name, old, State(mode, ledger.keep(after)))]

        def act() -> None:
            path.parent.mkdir(parents=True, exist_ok=True)
            check()  # again, since recording may have waited for another instance
            storage.write_atomically(path, after, stat.S_IMODE(mode))

        return self._land(describe, act)

    def move(self, name: str, to: str, expected: str) -> list[Change]:
        source, target = self._workspace.confirm(name), self._workspace.confirm(to)

        def describe(ledger: Ledger) -> list[Change]:
            gone = self._removals(ledger, name)
            come = [Change(to + c.path.removeprefix(name), None, c.before) for c in gone]
            return [*gone, *self._new_folders(to), *come]

        def act() -> None:
            self._check(name, expected)
            if is_taken(source, target):
                raise Stale(to)
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)

        return self._land(describe, act)

    def remove(self, name: str, expected: str) -> list[Change]:
        path = self._workspace.confirm(name)

        def act() -> None:
            self._check(name, expected)
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()

        return self._land(lambda ledger: self._removals(ledger, name), act)

    def _land(
        self, describe: Callable[[Ledger], list[Change]], act: Callable[[], None]
    ) -> list[Change]:
        # The record comes first: undo passes over a change that never landed.
        with self._checkpoints.open() as ledger:
            changes = describe(ledger)
            step = ledger.record(self._task, self._call, changes)
        try:
            act()
        except (Problem, OSError) as error:
            removed = (c for c in changes if not c.after)
            partly = any(not os.path.lexists(self._workspace.root / c.path) for c in removed)
            if isinstance(error, Stale) or not partly:
                with self._checkpoints.open() as ledger:
                    ledger.forget(step)
            raise
        return changes

    def _check(self, name: str, expected: str) -> None:
        if fingerprint(self._workspace, name) != expected:
            raise Stale(name)

    def _removals(self, ledger: Ledger, name: str) -> list[Change]:
        names = contents_of(self._workspace, name)
        return [Change(n, ledger.capture(self._workspace.root / n), None) for n in names]

    def _new_folders(self, name: str) -> list[Change]:
        folder = State(stat.S_IFDIR | 0o777 & ~_UMASK, "")
        parents = reversed(PurePosixPath(name).parents)
        return [
            Change(str(p), None, folder) for p in parents if not (self._workspace.root / p).exists()
        ]


def is_taken(source: Path, target: Path) -> bool:
    """Where the disk ignores case, a change of case finds the source at the target."""
    recased = str(source).lower() == str(target).lower()
    return os.path.lexists(target) and not (
        recased and target.name not in os.listdir(target.parent)
    )


def tidy(workspace: Workspace) -> None:
    """Prune old checkpoints, and remove the partial file that a kill in mid-write can leave."""
    checkpoints = Checkpoints(workspace.root)
    if not checkpoints.path.exists():
        return
    with checkpoints.open() as ledger:
        ledger.prune()
        changes = [change for step in ledger.steps(newest=1) for change in step.changes]
    for folder in {(workspace.root / change.path).parent for change in changes}:
        for partial in folder.glob(f".*{storage.PARTIAL_SUFFIX}"):
            partial.unlink(missing_ok=True)
