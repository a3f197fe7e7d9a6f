"""The store behind undo: what each step changed, in one SQLite file per workspace."""

import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, field

from workbench import storage
from workbench.problem import Problem
from workbench.undo import schema
from workbench.undo.large_copies import LargeCopies
from workbench.workspace.changes import Change, State, examine

KEPT_TASKS = 50
KEPT_DAYS = 30

T = TypeVar("T")


class Details(Struct):
    """What there is to know about a command's step, besides its changes."""

    doubtful: set[str] = set()  # The user may have made the changes to these paths.
    unrecorded: list[str] = []  # These folders changed, and no copy was kept.
    by_job: bool = False
    moved: dict[str, str] = {}  # the new names of folders of which no copy was kept


class Step(Struct):
    id: int
    task: str
    call: str
    undone: int  # 0 while in force, else the number of the undo that took it back
    changes: list[Change]
    taken_back: list[Change] | None = None  # what that undo really did, which redo reverses
    damaged: bool = False
    details: Details = field(default_factory=Details)
    by_command: bool = False


class Mark(Struct, array_like=True):
    step: int
    undone: int
    taken_back: list[Change] | None


class AtomicWrite(Struct):
    """Changes on their way to the disk. They become a new step, or else they mark old ones."""

    changes: list[Change]
    task: str = ""
    call: str = ""
    marks: list[Mark] = []
    token: str = field(default_factory=lambda: os.urandom(6).hex())


class Repaired(Problem):
    pass


class Checkpoints:
    def __init__(self, root: Path) -> None:
        self.path = storage.project_folder(root) / "checkpoints.sqlite"
        self.large = LargeCopies(self.path.with_name("large"))

    @contextmanager
    def open(self) -> Iterator["Ledger"]:
        """One transaction. Other instances wait for it, and a crash rolls it back."""
        try:
            try:
                with closing(schema.connect(self.path)) as database, database:
                    yield Ledger(database)
            except (sqlite3.Error, UnicodeDecodeError) as error:  # SQLite quotes damaged text
                if not schema.is_damage(error, self.path):
                    raise
                raise Repaired(schema.salvage(self.path)) from None
        except sqlite3.Error as error:
            full = schema.code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
            advice = storage.FREE_SPACE if full else storage.MAKE_WRITABLE
            if schema.code(error) == sqlite3.SQLITE_BUSY:
                advice = "Another Workbench is using it, so try again."
            raise Problem(
                f"Cannot keep the record for undo in {self.path}: {error}. {advice}"
            ) from None

    def transact(self, work: Callable[["Ledger"], T]) -> T:
        """If the work meets damage, it is done again on what could be saved."""
        try:
            with self.open() as ledger:
                return work(ledger)
        except Repaired:
            with self.open() as ledger:
                return work(ledger)

    def calls(self) -> dict[str, bool]:
        """Each recorded call, and whether it is still in force."""
        query = "SELECT call, min(undone) = 0 FROM steps GROUP BY call"
        if not self.path.exists():
            return {}
        rows = self.transact(lambda ledger: ledger.database.execute(query).fetchall())
        return {str(call): bool(is_in_force) for call, is_in_force in rows}

    def take_notes(self) -> list[str]:
        """What the user has yet to be told about repairs."""
        return self.transact(Ledger.take_notes) if self.path.exists() else []


class Ledger:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database

    def keep(self, data: bytes) -> str:
        digest, now = storage.digest(data), time.time()
        run = self.database.execute
        if self._stored(digest) == data:
            run("UPDATE contents SET kept = ? WHERE digest = ?", (now, digest))
        else:
            run("REPLACE INTO contents VALUES (?, ?, ?)", (digest, now, zlib.compress(data, 1)))
        return digest

    def capture(self, path: Path) -> State | None:
        state, data = examine(path)
        if data is not None:
            self.keep(data)
        return state

    def content(self, state: State | None) -> bytes | None:
        """None when it was too large to keep, or its copy is damaged."""
        if state is None or state.is_folder:
            return b""
        data = self._stored(state.digest)
        return data if data is not None and storage.digest(data) == state.digest else None

    def _stored(self, digest: str) -> bytes | None:
        query = "SELECT data FROM contents WHERE digest = ?"
        row = self.database.execute(query, (digest,)).fetchone()
        try:
            return zlib.decompress(row[0]) if row else None
        except (zlib.error, TypeError):
            return None

    def record(
        self, task: str, call: str, changes: list[Change], details: Details | None = None
    ) -> int:
        cursor = self.database.execute(
            "INSERT INTO steps (task, call, time, changes, details) VALUES (?, ?, ?, ?, ?)",
            (task, call, time.time(), pack(changes), details and pack(details)),
        )
        return cursor.lastrowid or 0

    def forget(self, step: int) -> None:
        self.database.execute("DELETE FROM steps WHERE id = ?", (step,))

    def steps(self) -> list[Step]:
        """Oldest first."""
        query = "SELECT id, task, call, undone, changes, taken_back, details FROM steps ORDER BY id"
        steps = []
        for id_, task, call, undone, packed, back, more in self.database.execute(query):
            details = Details() if more is None else unpack(more, Details)
            changes = unpack(packed, list[Change]) if details else None
            undone = undone if isinstance(undone, int) else 0
            step = Step(id_, str(task), str(call), undone, changes or [], damaged=changes is None)
            step.taken_back = unpack(back, list[Change])
            step.details, step.by_command = details or step.details, more is not None
            steps.append(step)
        return steps

    def begin(self, landing: AtomicWrite) -> None:
        self.database.execute(
            "INSERT INTO landings VALUES (?, ?, 0)", (landing.token, pack(landing))
        )

    def commit(self, landing: AtomicWrite) -> None:
        run = self.database.execute
        run("UPDATE landings SET committed = 1 WHERE token = ?", (landing.token,))
        if not landing.marks:
            self.record(landing.task, landing.call, landing.changes)
        for mark in landing.marks:
            row = mark.undone, pack(mark.taken_back), mark.step
            run("UPDATE steps SET undone = ?, taken_back = ? WHERE id = ?", row)

    def end(self, landing: AtomicWrite) -> None:
        self.database.execute("DELETE FROM landings WHERE token = ?", (landing.token,))

    def landings(self) -> list[tuple[AtomicWrite, bool]]:
        """Those that have not ended, each with whether it is on record as landed."""
        rows = self.database.execute("SELECT landing, committed FROM landings")
        return [(found, bool(done)) for data, done in rows if (found := unpack(data, AtomicWrite))]

    def note(self, text: str) -> None:
        self.database.execute("INSERT INTO notes VALUES (?)", (schema.column(text),))

    def take_notes(self) -> list[str]:
        notes = [os.fsdecode(text) for (text,) in self.database.execute("SELECT text FROM notes")]
        if notes:
            self.database.execute("DELETE FROM notes")
        return notes

    def prune(self) -> None:
        """Drop tasks that are both old and not among the newest, and content that nothing needs."""
        cutoff = time.time() - KEPT_DAYS * 86400
        run = self.database.execute
        run(
            "DELETE FROM steps WHERE time < ? AND task NOT IN "
            "(SELECT task FROM steps GROUP BY task ORDER BY max(id) DESC LIMIT ?)",
            (cutoff, KEPT_TASKS),
        )
        query = (
            "SELECT digest FROM contents WHERE kept < ? "
            "EXCEPT SELECT digest FROM survey EXCEPT SELECT digest FROM outdated"
        )
        if old := set(run(query, (cutoff,))):
            changes = [c for step in self.steps() for c in step.changes + (step.taken_back or [])]
            old -= {(state.digest,) for c in changes for state in (c.before, c.after) if state}
            self.database.executemany("DELETE FROM contents WHERE digest = ?", old)


def pack(value: object) -> bytes:
    """zlib's checksum makes damage show, where it could else turn one name into another."""
    return zlib.compress(storage.to_json(value), 1)


def unpack(data: Any, shape: type[T]) -> T | None:
    """None if it is damaged. Format 1 stored plain JSON."""
    try:
        return storage.from_json(data if data[:1] == b"[" else zlib.decompress(data), shape)
    except (zlib.error, msgspec.DecodeError, TypeError):
        return None
