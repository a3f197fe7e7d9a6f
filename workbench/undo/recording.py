"""Recording a command for undo. The state before it is stored first, so a kill cannot lose it."""

import os
import stat
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from io import FileIO
from pathlib import Path, PurePosixPath

from msgspec import Struct

from workbench import storage, system
from workbench.shell import guardian, targets
from workbench.shell.activity import Activity
from workbench.undo import authorship, survey
from workbench.undo.authorship import WriteActivity
from workbench.undo.checkpoints import KEPT_DAYS, Checkpoints, Details, Ledger, pack, unpack
from workbench.visible import listed
from workbench.workspace import ignores, snapshot
from workbench.workspace.changes import Change, State
from workbench.workspace.paths import Workspace

_FIRST_MOMENTS_NS = 2_000_000_000


@dataclass(slots=True)
class Author:
    """A command that may change files, and the call that its changes are filed under."""

    task: str
    call: str
    command: str
    activity: Activity = field(default_factory=Activity)
    is_job: bool = False

    def evidence(self, root: Path) -> WriteActivity:
        activity = self.activity
        activity.sample()
        named = targets.of(self.command, root)
        return WriteActivity(named, activity.busy, activity.writing, activity.ended, self.is_job)


class _Running(Struct):
    """What is left of an Author after a kill."""

    command: str
    began: int
    is_job: bool


class Recording:
    """While it lasts it holds a lock on `note`, which tells other instances that we are alive.

    A change that none of the authors explains is filed, as doubtful, under the first.
    """

    def __init__(self, workspace: Workspace, note: Path, authors: list[Author]) -> None:
        self._workspace, self._note, self.authors = workspace, note, authors
        self._lock: FileIO | None = None
        self._before: survey.Survey | None = None
        self._saved: set[str] = set()  # These were saved by someone else on the way.
        self.last: survey.Survey | None = None

    def begin(self, earlier: survey.Survey | None = None, ours: Collection[str] = ()) -> None:
        """It goes on from an `earlier` survey, but for the paths that we have changed since."""

        def store(ledger: Ledger) -> survey.Survey:
            _forget(ledger, self._note.name)
            now = survey.survey(self._workspace, ledger, named=named)
            if not ledger.database.execute("SELECT 1 FROM commands").fetchone():
                checkpoints.large.drop_standby(but=now.unread())
            running = _Running(first.command, time.time_ns(), first.is_job)
            row = self._note.name, first.task, first.call, pack(list(now.listing.left_out))
            query = "INSERT INTO commands VALUES (?, ?, ?, ?, ?)"
            ledger.database.execute(query, (*row, pack(running)))
            if not earlier:
                return now
            others = {name: entry for name, entry in earlier.found.items() if name not in ours}
            written = {name: now.found[name] for name in ours if name in now.found}
            return survey.Survey(others | written, earlier.listing)

        def is_named(name: str) -> bool:
            return named.include(name) or (not named.complete and name in first.command)

        root, first = self._workspace.root, self.authors[0]
        checkpoints, named = Checkpoints(root), targets.of(first.command, root)
        self._note.parent.mkdir(exist_ok=True)
        self._lock = FileIO(self._note, "w")
        system.wait_for_lock(self._lock.fileno())
        self._before = checkpoints.transact(store)
        unread = self._before.unread().items()
        if at_risk := {n: state for n, state in unread if not named.complete or is_named(n)}:
            checkpoints.large.stand_by(root, at_risk, is_named)

    def glance(self) -> None:
        """Note the user's saves so far, since a later write by the command would hide them."""
        if not self._before:
            return
        root, found = self._workspace.root, self._before.found
        stamps = survey.listing(self._workspace).stamps
        saved = {
            name: status.st_ctime_ns
            for name, stamp in stamps.items()
            if name not in found or not snapshot.is_same(found[name][0], stamp)
            if (status := authorship.as_written(root / name))
        }
        evidence = [author.evidence(root) for author in self.authors] if saved else []
        self._saved |= {n for n, at in saved.items() if not any(e.wrote_at(at) for e in evidence)}

    def end(self) -> list[tuple[Author, list[Change]]]:
        """Each author's changes to files that are not ignored."""
        if not self._lock:
            return []
        with self._lock:
            checkpoints = Checkpoints(self._workspace.root)
            steps = checkpoints.transact(self._record) if self._before else []
        self._note.unlink(missing_ok=True)
        return steps

    def _record(self, ledger: Ledger) -> list[tuple[Author, list[Change]]]:
        assert self._before
        workspace, before, root = self._workspace, self._before, self._workspace.root
        _forget(ledger, self._note.name)
        after = self.last = survey.survey(
            workspace, ledger, before, targets.of(self.authors[0].command, root)
        )
        evidence = [author.evidence(root) for author in self.authors]
        left = survey.changes(before, after, workspace, ledger)
        steps = []
        for author, seen in zip(self.authors, evidence, strict=True):
            costs = authorship.costs(left, before, after, ledger, seen.targets)
            own = seen.explains(root, costs) - self._saved
            steps.append(([c for c in left if c.path in own], Details(by_job=author.is_job)))
            left = [change for change in left if change.path not in own]
        if self.authors[0].is_job:  # The user works for hours beside a job.
            left = [c for c in left if not all(e.was_idle(root, c.path) for e in evidence)]
        changes, details = steps[0]
        changes += left
        details.doubtful = {change.path for change in left}
        details.unrecorded = _unrecorded(before.listing, after.listing, evidence[0])
        ignored, shown = before.listing.ignored.keys() | after.listing.ignored.keys(), []
        for author, (changes, details) in zip(self.authors, steps, strict=True):
            if changes or set(details.unrecorded) - before.listing.bulky:
                ledger.record(author.task, author.call, changes, details)
            hidden = ignored | details.doubtful if author.is_job else ignored
            shown.append((author, [change for change in changes if change.path not in hidden]))
        _keep_large(root, ledger, [change for changes, _ in steps for change in changes])
        return shown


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


def _unrecorded(
    before: survey.TreeScan, after: survey.TreeScan, evidence: WriteActivity
) -> list[str]:
    """The folders without a copy that have changed. One that is too large to list may have."""
    named = evidence.targets.patterns
    return sorted(
        name
        for name, stamp in before.left_out.items()
        if PurePosixPath(name).name not in ignores.CACHES
        if name in before.bulky
        or (name not in after.stamps and not snapshot.is_same(stamp, after.left_out.get(name, "")))
        or any(pattern.startswith(f"{name}/") for pattern in named)
    )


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
                details = _after_a_kill(workspace.root, changes, unpack(running, _Running), note)
                ledger.record(task, call, changes, details)
                _keep_large(workspace.root, ledger, changes)
                ledger.note("Workbench was stopped during a command. Undo covers what it changed.")
            recovered.append(note)

    recovered: list[Path] = []
    Checkpoints(workspace.root).transact(recover_all)
    for note in recovered:
        note.unlink(missing_ok=True)


def _after_a_kill(
    root: Path, changes: list[Change], running: _Running | None, note: Path
) -> Details:
    """The counters died with us. What is left to go by is the command's words and its start."""
    if not running:
        return Details()
    named, doubtful = targets.of(running.command, root), set()
    was_ended = note.exists() and note.stat().st_size > 0
    for change in changes:
        is_early = authorship.changed_at(root, change.path) < running.began + _FIRST_MOMENTS_NS
        if named.include(change.path):
            # Without the guardian's stamp, as after a power cut, a late change may be days late.
            is_own = is_early or was_ended or not change.after
        else:
            is_own = is_early and not running.is_job and not named.complete
        if not is_own and not change.only_folder:
            doubtful.add(change.path)
    return Details(doubtful, by_job=running.is_job)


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
