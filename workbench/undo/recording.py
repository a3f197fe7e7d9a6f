"""Recording a command for undo. The state before it is stored first, so a kill cannot lose it."""

import os
import stat
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from io import FileIO
from pathlib import Path

from msgspec import Struct

from workbench import storage, system
from workbench.shell import guardian, targets
from workbench.undo import survey, uncopied
from workbench.undo.checkpoints import KEPT_DAYS, Checkpoints, Details, Ledger, pack, unpack
from workbench.visible import listed
from workbench.workspace.changes import Change, State
from workbench.workspace.paths import Workspace

HEARTBEAT_SECONDS = 0.5
_UNTIL_KILLED_NS = 2_000_000_000  # how long a command may outlast the last heartbeat


@dataclass(frozen=True, slots=True)
class Author:
    """A command that may change files, and the call that its changes are filed under."""

    task: str
    call: str
    command: str
    is_job: bool = False  # Its task has ended, so the user may work beside it for hours.


class _Running(Struct):
    """What is left of an Author after a kill."""

    command: str
    is_job: bool


class Recording:
    """While it lasts it holds a lock on `note`, which tells other instances that we are alive.

    No system tells an ordinary user which process wrote a file, so every change is the author's.
    """

    def __init__(self, workspace: Workspace, note: Path, author: Author) -> None:
        self._workspace, self._note, self.author = workspace, note, author
        self._lock: FileIO | None = None
        self._before: survey.Survey | None = None
        self._began = 0
        self.last: survey.Survey | None = None

    def begin(self, earlier: survey.Survey | None = None, ours: Collection[str] = ()) -> None:
        """It goes on from an `earlier` survey, but for the paths that we have changed since."""

        def store(ledger: Ledger) -> survey.Survey:
            _forget(ledger, self._note.name)
            now = survey.survey(self._workspace, ledger, named=named)
            if not ledger.database.execute("SELECT 1 FROM commands").fetchone():
                checkpoints.large.drop_standby(but=now.unread())
            running = _Running(author.command, author.is_job)
            row = self._note.name, author.task, author.call, pack(list(now.listing.left_out))
            query = "INSERT INTO commands VALUES (?, ?, ?, ?, ?)"
            ledger.database.execute(query, (*row, pack(running)))
            if not earlier:
                return now
            others = {name: entry for name, entry in earlier.found.items() if name not in ours}
            written = {name: now.found[name] for name in ours if name in now.found}
            return survey.Survey(others | written, earlier.listing)

        def is_named(name: str) -> bool:
            return named.include(name) or (not named.complete and name in author.command)

        root, author = self._workspace.root, self.author
        checkpoints, named = Checkpoints(root), targets.of(author.command, root)
        self._note.parent.mkdir(exist_ok=True)
        self._lock = FileIO(self._note, "w")
        system.wait_for_lock(self._lock.fileno())
        self._before = checkpoints.transact(store)
        unread = self._before.unread().items()
        if at_risk := {n: state for n, state in unread if not named.complete or is_named(n)}:
            checkpoints.large.stand_by(root, at_risk, is_named)
        self.beat()
        self._began = self._note.stat().st_ctime_ns  # The clock that stamps files lags ours.

    def beat(self) -> None:
        """After a power cut, the note's time is all that tells until when the command ran."""
        with suppress(OSError):
            os.utime(self._note)

    def end(self) -> tuple[list[Change], list[str]]:
        """The changes to files that are not ignored, and the folders changed without a copy."""
        found: tuple[list[Change], list[str]] = [], []
        if self._lock:
            with self._lock:
                if self._before:
                    found = Checkpoints(self._workspace.root).transact(self._record)
            self._note.unlink(missing_ok=True)
        return found

    def _record(self, ledger: Ledger) -> tuple[list[Change], list[str]]:
        assert self._before
        workspace, before, author = self._workspace, self._before, self.author
        root, named = workspace.root, targets.of(author.command, workspace.root)
        _forget(ledger, self._note.name)
        after = self.last = survey.survey(workspace, ledger, before, named)
        moved = uncopied.moves(before.listing, after.listing)
        arrived = tuple(f"{name}/" for name in moved.values())
        changes = survey.changes(before, after, workspace, ledger)
        changes = [change for change in changes if not f"{change.path}/".startswith(arrived)]
        details = _details(root, changes, author.command, author.is_job)
        details.moved = moved
        details.unrecorded = uncopied.changed(root, before.listing, moved, named, self._began)
        if changes or moved or details.unrecorded:
            ledger.record(author.task, author.call, changes, details)
        _keep_large(root, ledger, changes)
        hidden = before.listing.ignored.keys() | after.listing.ignored.keys() | details.doubtful
        return [change for change in changes if change.path not in hidden], details.unrecorded


def _details(root: Path, changes: list[Change], command: str, is_job: bool) -> Details:
    """Once its task has ended, a job answers only for the paths that its command line names."""
    if not is_job:
        return Details()
    named = targets.of(command, root)
    return Details({c.path for c in changes if not named.include(c.path)}, by_job=True)


def _keep_large(root: Path, ledger: Ledger, changes: list[Change]) -> None:
    large, moved = Checkpoints(root).large, {change.after for change in changes}
    lost = [
        change.path
        for change in changes
        if change.before and stat.S_ISREG(change.before.mode) and not change.before.is_kept
        if not large.keep_standby(change.path, change.before) and change.before not in moved
    ]
    if lost:
        ledger.note(f"Undo cannot bring back what was too large to copy: {listed(lost)}.")
    large.prune(KEPT_DAYS)


def recover(workspace: Workspace) -> None:
    """Record what was changed by each command during which Workbench was killed."""

    def recover_all(ledger: Ledger) -> None:
        for owner, task, call, left_out, running in ledger.database.execute(
            "SELECT owner, task, call, left_out, details FROM commands"
        ).fetchall():
            note = storage.running_folder(workspace.root) / str(owner)
            if _is_held(note):
                continue
            system.kill_marked(guardian.variable(note.stem))
            if not ledger.database.execute(
                "DELETE FROM commands WHERE owner = ?", (owner,)
            ).rowcount:
                continue  # It has just ended in the usual way.
            before = survey.as_it_was(ledger, owner, unpack(left_out, list[str]) or [])
            _forget(ledger, owner)
            after = survey.survey(workspace, ledger, before)
            changes = survey.changes(before, after, workspace, ledger)
            if changes := _not_later(workspace, changes, note):
                was = unpack(running, _Running) or _Running("", False)
                details = _details(workspace.root, changes, was.command, was.is_job)
                details.doubtful |= _after_the_last_beat(workspace.root, changes, note)
                ledger.record(task, call, changes, details)
                _keep_large(workspace.root, ledger, changes)
                ledger.note("Workbench was stopped during a command. Undo covers what it changed.")
            recovered.append(note)

    recovered: list[Path] = []
    Checkpoints(workspace.root).transact(recover_all)
    for note in recovered:
        note.unlink(missing_ok=True)


def _after_the_last_beat(root: Path, changes: list[Change], note: Path) -> set[str]:
    """Without the guardian's stamp, as after a power cut, a late change may be days late."""
    if not note.exists() or note.stat().st_size:
        return set()
    last = note.stat().st_mtime_ns + _UNTIL_KILLED_NS
    return {change.path for change in changes if _changed_at(root / change.path) > last}


def _changed_at(path: Path) -> int:
    """For a path that is gone, this is when the nearest folder above it last changed."""
    return next(up for up in (path, *path.parents) if os.path.lexists(up)).lstat().st_ctime_ns


def _forget(ledger: Ledger, owner: str) -> None:
    for table in ("commands", "outdated"):
        ledger.database.execute(f"DELETE FROM {table} WHERE owner = ?", (owner,))


def _is_held(note: Path) -> bool:
    try:
        with note.open("rb") as file:
            return not system.try_lock(file.fileno())
    except (FileNotFoundError, ValueError):
        return False


def _not_later(workspace: Workspace, changes: list[Change], note: Path) -> list[Change]:
    """A file that was saved after the guardian ended the command is the user's own."""
    if not note.exists() or not note.stat().st_size:
        return changes
    ended, kept = note.stat().st_mtime_ns, []
    for change in changes:
        later = False
        if change.after and not change.after.is_folder:
            with suppress(OSError):
                later = os.lstat(workspace.root / change.path).st_ctime_ns > ended
        if not later:
            kept.append(change)
        elif change.before:  # no one knows how the command left it, so undo will leave it alone
            kept.append(Change(change.path, change.before, State(change.before.mode, "@")))
    return kept
