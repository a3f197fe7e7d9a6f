"""Finding what a command changed, by looking at the tree before and after it."""

import glob
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePosixPath

from workbench import storage
from workbench.shell.targets import Targets
from workbench.undo.checkpoints import Ledger
from workbench.undo.schema import column
from workbench.workspace import ignores, snapshot
from workbench.workspace.changes import MAX_FILE_BYTES, Change, State, alike, unread
from workbench.workspace.paths import Workspace
from workbench.workspace.tree import Walk

MAX_FILES = 200_000
MAX_BYTES = 2_000_000_000
MAX_IGNORED_FILES = 10_000  # in one ignored folder
MAX_IGNORED_BYTES = 200_000_000  # read in one survey
_NOTHING = Targets((), complete=False)


@dataclass(slots=True)
class TreeScan:
    """What a walk finds, before any file is read."""

    stamps: dict[str, str] = field(default_factory=dict)
    ignored: dict[str, os.stat_result] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # each folder's own stamp
    bulky: set[str] = field(default_factory=set)  # those that are left out for their size alone


@dataclass(frozen=True, slots=True)
class Survey:
    found: dict[str, tuple[str, State]]  # each path's stamp and state
    listing: TreeScan

    def unread(self) -> dict[str, State]:
        """The files of which the checkpoints have no copy."""
        states = ((name, state) for name, (_, state) in self.found.items() if not state.is_kept)
        return {name: state for name, state in states if stat.S_ISREG(state.mode)}


def survey(
    workspace: Workspace, ledger: Ledger, earlier: Survey | None = None, named: Targets = _NOTHING
) -> Survey:
    """Keep the content of each file outside dependency and build folders, if it has changed."""
    known, listed = earlier.found if earlier else _stored(ledger), listing(workspace, named)
    found = {
        name: known[name]
        for name, stamp in listed.stamps.items()
        if name in known and snapshot.proves_unchanged(known[name][0], stamp)
    }
    passed_over = _past_the_limit({n: s for n, s in listed.ignored.items() if n not in found})
    rows_to_save = []
    for name in listed.stamps.keys() - found.keys():
        stamp, status = listed.stamps[name], passed_over.get(name)
        with suppress(FileNotFoundError):  # A running program has just removed it.
            if state := unread(status) if status else ledger.capture(workspace.root / name):
                found[name] = stamp, state
                rows_to_save.append((column(name), stamp, state.mode, state.digest))
    gone = [(column(name),) for name in known.keys() - found.keys()]
    run = ledger.database.executemany
    if ledger.database.execute("SELECT 1 FROM commands").fetchone():
        # Another instance's command counts on these rows, should that instance be killed.
        run(
            "INSERT OR IGNORE INTO outdated SELECT owner, :path, mode, digest "
            "FROM commands LEFT JOIN survey ON path = :path",
            [{"path": row[0]} for row in (*rows_to_save, *gone)],
        )
    run("REPLACE INTO survey VALUES (?, ?, ?, ?)", rows_to_save)
    run("DELETE FROM survey WHERE path = ?", gone)
    return Survey(found, listed)


def as_it_was(ledger: Ledger, owner: str, left_out: list[str]) -> Survey:
    """The stored survey from just before an instance's command."""
    found = _stored(ledger)
    query = "SELECT path, mode, digest FROM outdated WHERE owner = ?"
    for path, mode, digest in ledger.database.execute(query, (owner,)):
        found.pop(os.fsdecode(path), None)
        if mode:
            found[os.fsdecode(path)] = "", State(mode, digest)
    return Survey(found, TreeScan(left_out=dict.fromkeys(left_out, "")))


def _stored(ledger: Ledger) -> dict[str, tuple[str, State]]:
    rows = ledger.database.execute("SELECT path, stamp, mode, digest FROM survey")
    return {
        path if isinstance(path, str) else os.fsdecode(path): (stamp, State(mode, digest))
        for path, stamp, mode, digest in rows
        # A damaged row only means that its file is read again.
        if isinstance(path, str | bytes) and isinstance(mode, int)
        if isinstance(stamp, str) and isinstance(digest, str)
    }


def changes(before: Survey, after: Survey, workspace: Workspace, ledger: Ledger) -> list[Change]:
    found = []
    for name in before.found.keys() | after.found.keys():
        old, new = before.found.get(name), after.found.get(name)
        if old is new or (
            old and new and old[1].is_kept != new[1].is_kept and snapshot.is_same(old[0], new[0])
        ):
            continue
        # A command may change the ignore rules, which neither creates nor removes a file.
        if old is None and _within(name, before.listing.left_out):
            continue
        now = new[1] if new else None
        if new is None and _within(name, after.listing.left_out):
            now = ledger.capture(workspace.root / name)
        if not alike(old[1] if old else None, now):
            found.append(Change(name, old[1] if old else None, now))
    return sorted(found, key=lambda change: change.path)


def _within(name: str, names: dict[str, str]) -> bool:
    return name in names or any(str(up) in names for up in PurePosixPath(name).parents)


def _past_the_limit(ignored: dict[str, os.stat_result]) -> dict[str, os.stat_result]:
    """The smallest are read first, since a data set must not crowd out `.env`."""
    room, passed_over = MAX_IGNORED_BYTES, {}
    for name, status in sorted(ignored.items(), key=lambda item: item[1].st_size):
        if stat.S_ISREG(status.st_mode) and (room := room - status.st_size) < 0:
            passed_over[name] = status
    return passed_over


def listing(workspace: Workspace, named: Targets = _NOTHING) -> TreeScan:
    """Of a bulky ignored folder, it has only what is `named`."""
    walk, listed, total = Walk(workspace, any_name=True), TreeScan(), 0
    settled = snapshot.settled_before()

    for name, status in snapshot.statuses(walk):
        listed.stamps[name] = snapshot.stamp(status, settled)
        total += status.st_size if status.st_size <= MAX_FILE_BYTES else 0
        if len(listed.stamps) > MAX_FILES or total > MAX_BYTES:
            # Too much to copy, so all of it comes under the limits for what is ignored.
            listed, walk.left_out = TreeScan(), sorted(os.listdir(workspace.root))
            break
    for top in walk.left_out:
        room = MAX_FILES - len(listed.ignored)
        most = room if named.include(top) else min(room, MAX_IGNORED_FILES)
        inside = list(islice(_ignored(workspace, [top]), most + 1))
        if len(inside) > most:
            listed.bulky.add(top)
            parts = _ignored(workspace, _named_within(workspace.root, top, named))
            inside = [(top, False), *islice(parts, room)]
        for name, is_recorded in inside:
            with suppress(OSError):
                status = os.lstat(f"{workspace.root}/{name}")
                if is_recorded:
                    listed.stamps[name], listed.ignored[name] = (
                        snapshot.stamp(status, settled),
                        status,
                    )
                else:
                    listed.left_out[name] = snapshot.stamp(status, settled)
    return listed


def _named_within(root: Path, folder: str, named: Targets) -> list[str]:
    patterns = (pattern for pattern in named.patterns if pattern.startswith(f"{folder}/"))
    found = (name for pattern in patterns for name in glob.iglob(pattern, root_dir=root))
    return [name for name in found if os.path.realpath(up := (root / name).parent) == str(up)]


def _ignored(workspace: Workspace, names: list[str]) -> Iterator[tuple[str, bool]]:
    """Ignored paths and what they hold, each with whether it is to be recorded."""
    root = str(workspace.root)
    queue = [(n, os.path.isdir(f"{root}/{n}") and not os.path.islink(f"{root}/{n}")) for n in names]
    for name, is_folder in queue:
        is_recorded = not name.endswith((storage.PARTIAL_SUFFIX, "/.git")) and name != ".git"
        if is_recorded and is_folder:
            folder, is_recorded = workspace.root / name, False
            if not ignores.is_generated(folder) and folder not in workspace.private:
                with suppress(OSError), os.scandir(folder) as scan:
                    queue += [(f"{name}/{e.name}", e.is_dir(follow_symlinks=False)) for e in scan]
                    is_recorded = os.access(folder, os.X_OK)
        yield name, is_recorded
