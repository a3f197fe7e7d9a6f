"""What each file of a project defines and mentions, cached in SQLite and searched with BM25."""

import math
import os
import sqlite3
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec

from workbench import storage
from workbench.code import syntax, terms
from workbench.problem import Problem
from workbench.workspace import snapshot, textfile
from workbench.workspace.paths import Workspace, is_secret
from workbench.workspace.tree import Walk

FORMAT = 2  # in the file's name: a cache is built anew, never migrated
MAX_FILES = 50_000
_MAX_BYTES = 600_000  # a larger file is known by its name alone
_MAX_LINE = 400  # on average; more is minified or data
_BATCH_SECONDS = 0.15
_QUICKLY_READ = 150_000  # bytes
_QUICKLY_FORGOTTEN, _QUICKLY_WEIGHED = 200, 1000  # files
_WEIGHTS = (6.0, 3.0, 1.0)  # of a term in the path, in a definition's name, and elsewhere
_PIECE_WEIGHTS = (3.0, 1.5, 1.0)  # in a piece's name, its class and path, and its text
_SHORTENED = 0.5  # of a term's score, where a name has only its start, as dir for directory
_TOKENIZER = """tokenize = "porter unicode61 tokenchars '_'" """
_SCHEMA = f"""
    PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS files (
        id INTEGER PRIMARY KEY, name TEXT UNIQUE, stamp TEXT, weight REAL);
    CREATE TABLE IF NOT EXISTS outlines (id INTEGER PRIMARY KEY, signatures BLOB);
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(path, defined, mentioned, {_TOKENIZER});
"""


class Signature(msgspec.Struct, array_like=True, frozen=True):
    name: str
    owner: str
    heading: str
    length: int  # in lines


class Index:
    def __init__(self, workspace: Workspace, database: sqlite3.Connection) -> None:
        self._workspace, self._database = workspace, database
        self._saw_all = True

    def survey(self, seconds: float = math.inf) -> dict[str, str]:
        """The files that belong on a map, each with what tells its versions apart."""
        found, deadline = dict[str, str](), time.monotonic() + seconds
        for name, entry in Walk(self._workspace):
            with suppress(OSError):
                if entry.is_file(follow_symlinks=False) and not is_secret(name):
                    found[name] = snapshot.stamp(entry.stat())
            if len(found) >= MAX_FILES:
                break
            if time.monotonic() > deadline:  # the rest is taken to be as it was
                self._saw_all = False
                return self._known() | found
        return found

    def _known(self) -> dict[str, str]:
        return dict(self._database.execute("SELECT name, stamp FROM files"))

    def refresh(self, present: Mapping[str, str], seconds: float = math.inf) -> bool:
        """Read what has changed, source files first. False if the time ran out."""
        database, deadline = self._database, time.monotonic() + seconds
        known = self._known()
        changed = [name for name, stamp in present.items() if known.get(name) != stamp]
        changed.sort(key=syntax.has_grammar, reverse=True)
        hurried, batch, due = seconds != math.inf, [], time.monotonic() + _BATCH_SECONDS
        quick = [n for n in changed if not hurried or snapshot.size_in(present[n]) < _QUICKLY_READ]
        for name in quick:
            batch.append((name, *self._read(name)))
            if (now := time.monotonic()) > min(due, deadline):
                self._store(batch, present)
                batch, due = [], now + _BATCH_SECONDS
                if now > deadline:
                    return False
        self._store(batch, present)
        gone = known.keys() - present.keys()
        if len(quick) < len(changed) or (hurried and len(gone) > _QUICKLY_FORGOTTEN):
            return False
        with database:
            for name in gone:
                self._forget(name)
        (unweighed,) = database.execute("SELECT count() FROM files WHERE weight IS NULL").fetchone()
        if unweighed > len(present) // 20:
            if hurried and len(present) > _QUICKLY_WEIGHED:
                return False
            self._weigh()
        return self._saw_all

    def matches(self, sought: list[str], most: int) -> dict[str, float]:
        """The files that best fit the terms, with their scores."""
        if not sought:
            return {}
        return dict(
            self._database.execute(
                "SELECT name, score FROM (SELECT rowid, -bm25(words, ?, ?, ?) AS score FROM words "
                "WHERE words MATCH ? ORDER BY score DESC LIMIT ?) AS hit "
                "JOIN files ON id = hit.rowid ORDER BY score DESC",
                (*_WEIGHTS, " OR ".join(f'"{term}"' for term in sought), most),
            )
        )

    def defining(self, name: str, most: int) -> list[str]:
        """The files that may define a name. Only those that mention it can hold a constant."""
        term = name.lower().replace('"', "")
        found = self._files(f'defined : "{term}"', most)
        return found or (self._files(f'mentioned : "{term}"', most) if name != term else [])

    def holding(self, text: str, most: int) -> list[str]:
        """The files that have every word of the text."""
        sought = [f'"{term}"' for term in terms.of_text(text)]
        return self._files(" AND ".join(sought), most) if sought else []

    def _files(self, query: str, most: int) -> list[str]:
        found = self._database.execute(
            "SELECT name FROM (SELECT rowid, bm25(words, ?, ?, ?) AS score FROM words "
            "WHERE words MATCH ? ORDER BY score LIMIT ?) AS hit JOIN files ON id = hit.rowid "
            "ORDER BY score",
            (*_WEIGHTS, query, most),
        )
        return [name for (name,) in found]

    def weights(self) -> dict[str, float]:
        """How much the rest of the project refers to each file that has been read."""
        return dict(self._database.execute("SELECT name, coalesce(weight, 0) FROM files"))

    def signatures(self, name: str) -> list[Signature]:
        query = "SELECT signatures FROM outlines JOIN files USING (id) WHERE name = ?"
        row = self._database.execute(query, (name,)).fetchone()
        return msgspec.msgpack.decode(row[0], type=list[Signature]) if row else []

    def _read(self, name: str) -> tuple[list[Signature], Counter[str]]:
        text = ""
        with suppress(Problem, OSError):
            if self._workspace.locate(name).stat().st_size <= _MAX_BYTES:
                text = textfile.plain(textfile.saved(self._workspace, name) or "")
        if len(text) > _MAX_LINE * (text.count("\n") + 1):
            text = ""
        found = syntax.definitions(name, text)
        signatures = [Signature(d.name, d.owner, d.heading, len(d.lines)) for d in found]
        return signatures, terms.of_text(text)

    def _store(
        self, batch: list[tuple[str, list[Signature], Counter[str]]], present: Mapping[str, str]
    ) -> None:
        with self._database as database:
            for name, signatures, mentioned in batch:
                weight = self._forget(name)
                row = database.execute(
                    "INSERT INTO files VALUES (NULL, ?, ?, ?)", (name, present[name], weight)
                ).lastrowid
                packed = msgspec.msgpack.encode(signatures)
                database.execute("INSERT INTO outlines VALUES (?, ?)", (row, packed))
                defined = terms.of_text(" ".join(signature.name for signature in signatures))
                columns = map(_column, (terms.of_text(name), defined, mentioned))
                database.execute(
                    "INSERT INTO words (rowid, path, defined, mentioned) VALUES (?, ?, ?, ?)",
                    (row, *columns),
                )

    def _forget(self, name: str) -> float | None:
        """Returns the weight that the file had."""
        database = self._database
        gone = database.execute("DELETE FROM files WHERE name = ? RETURNING id, weight", (name,))
        for row, weight in gone.fetchall():
            database.execute("DELETE FROM outlines WHERE id = ?", (row,))
            database.execute("DELETE FROM words WHERE rowid = ?", (row,))
            return None if weight is None else float(weight)
        return None

    def _weigh(self) -> None:
        """A top-level name counts by the other files that use it, shared among its definers."""
        database = self._database
        defined = {
            row: {s.name.lower() for s in msgspec.msgpack.decode(packed, type=list[Signature])
                  if not s.owner}
            for row, packed in database.execute("SELECT id, signatures FROM outlines")
        }  # fmt: skip
        definers = Counter(name for names in defined.values() for name in names)
        users: Counter[str] = Counter()
        for (mentioned,) in database.execute("SELECT mentioned FROM words"):
            users.update(definers.keys() & set(mentioned.split()))
        worth = {n: math.log1p(max(users[n] - count, 0)) / count for n, count in definers.items()}
        with database:
            database.executemany(
                "UPDATE files SET weight = ? WHERE id = ?",
                [(sum(worth[name] for name in names), row) for row, names in defined.items()],
            )


class Fit(msgspec.Struct):
    score: float = 0
    terms: int = 0  # how many of those sought it has
    in_name: bool = False


def fits(pieces: Iterable[tuple[str, str, str]], sought: list[str]) -> dict[int, Fit]:
    """How well each piece fits the terms, by position. A piece is a name, a place and a text."""
    found: dict[int, Fit] = {}
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE VIRTUAL TABLE pieces USING fts5(name, place, body, {_TOKENIZER})")
        database.executemany(
            "INSERT INTO pieces (rowid, name, place, body) VALUES (?, ?, ?, ?)",
            ((at, *(_column(terms.of_text(t)) for t in texts)) for at, texts in enumerate(pieces)),
        )
        query = "SELECT rowid, -bm25(pieces, ?, ?, ?) FROM pieces WHERE pieces MATCH ?"
        for term in sought:
            for at, score in database.execute(query, (*_PIECE_WEIGHTS, f'"{term}"')):
                fit = found.setdefault(at, Fit())
                fit.score, fit.terms = fit.score + score, fit.terms + 1
            for at, _ in database.execute(query, (*_PIECE_WEIGHTS, f'name : "{term}"')):
                found[at].in_name |= len(term) > 2
        for start in {term[:n] for term in sought for n in range(3, len(term) - 2)} - {*sought}:
            for at, score in database.execute(query, (*_PIECE_WEIGHTS, f'name : "{start}"')):
                found.setdefault(at, Fit()).score += _SHORTENED * score
    return found


def _column(counts: Counter[str]) -> str:
    """A term stands once more each time that its count doubles."""
    return "".join(f"{term} " * count.bit_length() for term, count in counts.items())


@contextmanager
def opened(workspace: Workspace, patience: float = 0.3) -> Iterator[Index]:
    path = storage.project_folder(workspace.root) / f"map-{FORMAT}.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=patience)) as database:
            database.executescript(_SCHEMA)
            yield Index(workspace, database)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            path.unlink(missing_ok=True)
        raise


if __name__ == "__main__":  # see indexer.py
    if hasattr(os, "nice"):
        os.nice(15)
    project = Workspace(Path(sys.argv[1]), sys.argv[2])
    with opened(project, patience=30) as index:
        index.refresh(index.survey())
