"""The store behind undo: what each step changed, in one SQLite file per workspace."""

import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from workbench import storage
from workbench.problem import Problem
from workbench.workspace.states import Change, State, examine

FORMAT = 1
KEPT_TASKS = 50
KEPT_DAYS = 30

_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS contents (digest TEXT PRIMARY KEY, kept REAL, data BLOB);
CREATE TABLE IF NOT EXISTS steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT, task TEXT, call TEXT, time REAL, changes BLOB,
    undone INTEGER DEFAULT 0
);
CREATE TABLE IF NOT EXISTS survey (path TEXT PRIMARY KEY, stamp TEXT, mode INTEGER, digest TEXT);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Step(Struct):
    id: int
    task: str
    call: str
    undone: int  # 0 while in force, else the number of the undo that took it back
    changes: list[Change]


class Checkpoints:
    def __init__(self, root: Path) -> None:
        self.path = storage.project_folder(root) / "checkpoints.sqlite"

    @contextmanager
    def open(self) -> Iterator["Ledger"]:
        """One transaction. Other instances wait for it, and a crash rolls it back."""
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as database:
                version = database.execute("PRAGMA user_version").fetchone()[0]
                storage.check_version(self.path, version, FORMAT)
                if not version:
                    database.executescript(_SCHEMA)
                with database:
                    yield Ledger(database)
        except sqlite3.Error as error:
            raise Problem(
                f"Cannot keep the record for undo in {self.path}: {error}. "
                "Free some disk space, or delete that file if it is damaged."
            ) from None


class Ledger:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database

    def keep(self, data: bytes) -> str:
        digest, now = storage.digest(data), time.time()
        run = self.database.execute
        if not run("UPDATE contents SET kept = ? WHERE digest = ?", (now, digest)).rowcount:
            run("INSERT INTO contents VALUES (?, ?, ?)", (digest, now, zlib.compress(data, 1)))
        return digest

    def capture(self, path: Path) -> State | None:
        state, data = examine(path)
        if data is not None:
            self.keep(data)
        return state

    def content(self, state: State | None) -> bytes | None:
        """None when it was too large to keep."""
        if state is None or state.is_folder:
            return b""
        query = "SELECT data FROM contents WHERE digest = ?"
        row = self.database.execute(query, (state.digest,)).fetchone()
        return zlib.decompress(row[0]) if row else None

    def record(self, task: str, call: str, changes: list[Change]) -> int:
        cursor = self.database.execute(
            "INSERT INTO steps (task, call, time, changes) VALUES (?, ?, ?, ?)",
            (task, call, time.time(), msgspec.json.encode(changes)),
        )
        return cursor.lastrowid or 0

    def forget(self, step: int) -> None:
        self.database.execute("DELETE FROM steps WHERE id = ?", (step,))

    def steps(self, newest: int = -1) -> list[Step]:
        """Oldest first: all of them, or only the newest few."""
        query = "SELECT id, task, call, undone, changes FROM steps ORDER BY id DESC LIMIT ?"
        return [
            Step(id_, task, call, undone, msgspec.json.decode(changes, type=list[Change]))
            for id_, task, call, undone, changes in self.database.execute(query, (newest,))
        ][::-1]

    def mark(self, steps: list[Step], undone: int) -> None:
        rows = [(undone, step.id) for step in steps]
        self.database.executemany("UPDATE steps SET undone = ? WHERE id = ?", rows)

    def prune(self) -> None:
        """Drop tasks that are both old and not among the newest, and content that nothing needs."""
        cutoff = time.time() - KEPT_DAYS * 86400
        run = self.database.execute
        run(
            "DELETE FROM steps WHERE time < ? AND task NOT IN "
            "(SELECT task FROM steps GROUP BY task ORDER BY max(id) DESC LIMIT ?)",
            (cutoff, KEPT_TASKS),
        )
        query = "SELECT digest FROM contents WHERE kept < ? EXCEPT SELECT digest FROM survey"
        if old := set(run(query, (cutoff,))):
            changes = [change for step in self.steps() for change in step.changes]
            old -= {(state.digest,) for c in changes for state in (c.before, c.after) if state}
            self.database.executemany("DELETE FROM contents WHERE digest = ?", old)
