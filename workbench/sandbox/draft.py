"""A draft: a scratch view that outlasts us, and knows what each changed file started from."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from msgspec import Struct

from workbench import storage
from workbench.edits import merging
from workbench.problem import Problem
from workbench.sandbox import damaged_files, folders, moves
from workbench.sandbox.by_products import Ignored
from workbench.sandbox.damaged_files import Cause, CommandExit
from workbench.sandbox.views import ScratchView
from workbench.shell import targets
from workbench.workspace import ignores, snapshot
from workbench.workspace.changes import (
    Change,
    Content,
    State,
    alike,
    data_of,
    examine_inside,
    whole,
    with_data,
)
from workbench.workspace.paths import is_secret
from workbench.workspace.tree import Walk

RECORD = "draft.json"


class _Running(Struct):
    command: str
    hidden: tuple[str, ...]
    stamps: dict[str, str]  # of the draft's files, from before it
    spoilt: dict[str, str] = {}  # the digest of each spoilt file, which it may copy or move


class _Record(storage.Stored):
    version: int = 2  # Version 1 lacked the last three fields, whose defaults are right for it.
    bases: dict[str, State | None] = {}
    raced: set[str] = set()  # The user saved these while a command changed them.
    displaced: set[str] = set()  # The user's version has taken the place of the draft's.
    seen_from: int = 0  # The last command saw the workspace as it was at this time.
    by_command: set[str] = set()  # The model has written none of these by name.
    spoilt: dict[str, Cause] = {}
    running: _Running | None = None


class Draft:
    def __init__(self, view: ScratchView) -> None:
        self.view = view
        self._record = storage.load(view.folder / RECORD, _Record)
        self._record.version = _Record().version
        self._has_listed = False

    @property
    def displaced(self) -> list[str]:
        return sorted(self._record.displaced)

    def write(self, changes: list[Change], mends: bool = True) -> None:
        """What the model writes by name is part of the draft, even if it is ignored."""
        record, names = self._record, {change.path for change in changes if not change.only_folder}
        self._settle()
        self._remember(names, self.view.sees_from())
        record.by_command -= names
        self._save()
        # A move must not lose its source to a full disk, so removals come last where they can.
        needed = {up for change in changes if change.after for up in folders.above(change.path)}
        for change in sorted(changes, key=lambda c: not c.after and c.path not in needed):
            self._put(change.path, change.after)
        if mends:
            self._mend(changes)

    def _mend(self, changes: list[Change]) -> None:
        """A spoilt file is sound once it is written anew, but not once it is moved or edited."""
        spoilt = self._record.spoilt
        gone = {
            change.before.digest: cause
            for change in changes
            if not damaged_files.survives(change)
            if (cause := spoilt.pop(change.path, None)) and change.before and not change.after
        }
        spoilt |= {
            c.path: gone[c.after.digest] for c in changes if c.after and c.after.digest in gone
        }
        self._save()

    def before_command(self, command: str, hidden: tuple[str, ...] = ()) -> None:
        """`hidden` are the project's files that the seal keeps from it."""
        self._settle()
        self._adopt()
        self._record.seen_from = self.view.sees_from()
        spoilt = ((name, self._drafted(name)) for name in self._record.spoilt)
        digests = {name: state.digest for name, state in spoilt if state and data_of(state) != b""}
        if not self._has_listed:  # Once for each message, since a large tree takes a while.
            names = (name for name, _ in Walk(self.view.real, any_name=True))
            with _explained():
                self._present.write_bytes(os.fsencode("\0".join(names)))
            self._has_listed = True
        self._record.running = _Running(command, hidden, self._stamps(), digests)
        self._save()

    def after_command(self, ending: CommandExit) -> list[str]:
        """The files of the draft that it changed."""
        record = self._record
        assert record.running
        self._adopt()
        touched = {
            name: self._base(name)
            for name, stamp in self._stamps().items()
            if stamp != record.running.stamps.get(name)
            if name in record.running.stamps or not alike(self._drafted(name), record.bases[name])
        }
        carried = {digest: record.spoilt[name] for name, digest in record.running.spoilt.items()}
        for name in touched if record.spoilt else ():
            state = self._drafted(name)
            if state and state.digest in carried and name not in record.spoilt:
                record.spoilt[name] = carried[state.digest]
            elif record.spoilt.get(name) != "hidden secret" or not state:
                record.spoilt.pop(name, None)
        command, hidden = record.running.command, record.running.hidden
        record.spoilt |= damaged_files.among(self.view, command, hidden, ending, touched)
        record.running = None
        self._save()
        return sorted(touched.keys() - set(self._set_aside(self._file_changes())))

    def _settle(self) -> None:
        """We may have been killed during a command."""
        if self._record.running:
            self.after_command(CommandExit())

    def catch_up(self, leave_conflicts: bool = False) -> list[str]:
        """Take in the user's own edits. Returns the files in which they conflict with the draft's.

        There the user's version wins, unless such files are to be left as they are.
        """
        record, lost = self._record, []
        self._settle()
        self._adopt()
        changes = self._file_changes()
        aside = set(self._set_aside(changes))
        for name in sorted(record.bases):
            base, now, drafted = self._base(name), self._real(name), self._drafted(name)
            if not alike(drafted, base):
                record.displaced.discard(name)
            if alike(now, base) and name not in record.raced:
                continue
            merged = now
            if not alike(drafted, base) and not alike(drafted, now) and name not in aside:
                merged = None if name in record.raced else _merged(base, drafted, now)
                if merged is None:
                    merged = now
                    lost.append(name)
                    if leave_conflicts:
                        continue
            self._put(name, merged)
            record.raced.discard(name)
            self._set_base(name, now)
        if lost and not leave_conflicts:
            lost += self._take_back_half_moves(changes)
            record.displaced.update(lost)
        self._save()
        return lost

    def _take_back_half_moves(self, changes: list[Change]) -> list[str]:
        """What went into a file that the user's version has displaced returns to its source."""
        back = list[str]()
        while True:
            now = {change.path: self._drafted(change.path) for change in changes}
            torn = (name for name in moves.torn(changes, now) if name not in back)
            if not (names := [name for name in torn if not alike(now[name], self._real(name))]):
                return back
            for name in names:
                self._put(name, self._real(name))
            back += names

    def changed_names(self) -> list[str]:
        return [change.path for change in self.changes()]

    def changes(self) -> list[Change]:
        """What would land: files and links with their bytes, and some folders."""
        self._settle()
        changes = self._file_changes()
        aside = set(self._set_aside(changes))
        found = [change for change in changes if change.path not in aside]
        found += folders.changes_among(self.view, self.view.touched() - self._record.bases.keys())
        return sorted(found, key=lambda change: change.path)

    def obstacles(self) -> dict[str, str]:
        """For each file that should not land as it is, a sentence that says why."""
        changes, spoilt = self.changes(), self._record.spoilt
        found = {
            c.path: damaged_files.EXPLANATIONS[spoilt[c.path]] for c in changes if c.path in spoilt
        }
        for change in changes:
            is_new_folder = change.only_folder and not change.before
            if (
                is_new_folder
                and is_secret(f"{change.path}/")
                and not self.view.entries(change.path)
            ):
                found[change.path] = damaged_files.EXPLANATIONS["hidden secret"]
        for change in self.with_folders(changes):
            if not change.before and (
                other := folders.in_the_way_of(self.view, change.path, changes)
            ):
                found[change.path] = f"cannot be made while the project has {other}"
        return {name: f"{name} {why}." for name, why in found.items()}

    def with_folders(self, changes: list[Change]) -> list[Change]:
        return folders.added_to(self.view, changes)

    def left_out(self) -> list[str]:
        """The ignored files and folders that its commands changed and that do not land."""
        ignored, names = Ignored(self.view), self._set_aside(self._file_changes())
        tops = {ignored.top(name) or name for name in names}
        for name in self.view.touched() - self._record.bases.keys():
            if (top := ignored.top(name) or name) not in tops and not folders.is_one(
                self.view, name
            ):
                tops.add(top)
        return sorted(top for top in tops if PurePosixPath(top).name not in ignores.CACHES)

    def _file_changes(self) -> list[Change]:
        changes = (Change(n, self._base(n), self._drafted(n)) for n in self._record.bases)
        return [change for change in changes if not alike(change.before, change.after)]

    def _set_aside(self, changes: list[Change]) -> list[str]:
        """What a command made in passing stays out, unless it keeps what goes from elsewhere."""
        ignored, by_command = Ignored(self.view), self._record.by_command
        made = {
            change.path: change.after
            for change in changes
            if change.after and change.path in by_command
            if (ignored.is_output if change.before else ignored.is_by_product)(change.path)
        }
        leaving = {c.before.digest for c in changes if c.before and data_of(c.before) != b""}
        removals = moves.unexplained_removals(changes)
        return [
            name
            for name, state in made.items()
            if state.digest not in leaving
            and not (removals and moves.may_hold(name, state, removals))
        ]

    def _adopt(self) -> None:
        """Take in what commands have touched, but for dependencies and build output."""
        record, ignored = self._record, Ignored(self.view)
        touched = self.view.touched() - record.bases.keys()
        generated = set(filter(ignored.is_generated, touched))
        new = {name for name in touched - generated if self._real(name) or self._drafted(name)}
        self._remember(new, record.seen_from)
        if not record.running:  # No command has seen what has come to a folder that it removed.
            record.raced |= {name for name in new if not self._drafted(name)}
        elif missing := {n for n in new if not os.path.lexists(self.view.root / n)}:
            with suppress(FileNotFoundError):
                record.raced |= missing & {*os.fsdecode(self._present.read_bytes()).split("\0")}
        if generated:
            moved = self._moved_among(generated)
            self._remember(moved, record.seen_from)
            new |= moved
        record.by_command |= new

    def _moved_among(self, generated: set[str]) -> set[str]:
        """The files there that may hold what the draft removes elsewhere."""
        removed = moves.unexplained_removals(self._file_changes())
        words = targets.words(self._record.running.command if self._record.running else "")
        names = {PurePosixPath(change.path).name for change in removed}
        named = generated & {*words, *(f"{folder}/{name}" for folder in words for name in names)}
        digests = {change.before.digest for change in removed if change.before}
        sizes = {_size(self.view.root / change.path) for change in removed} - {0}
        return {name for name in named if self._drafted(name) and not self._real(name)} | {
            name
            for name in (generated if sizes else ())
            if _size(self.view.locate(name)) in sizes
            if (state := self._drafted(name)) and state.digest in digests
        }

    def _remember(self, names: set[str], seen_from: int) -> None:
        for name in names - self._record.bases.keys():
            self._set_base(name, state := self._real(name))
            if state and (self.view.root / name).lstat().st_ctime_ns > seen_from:
                self._record.raced.add(name)

    def _put(self, name: str, state: State | None) -> None:
        if state or self._drafted(name):  # A folder may have taken the place of a removed file.
            self.view.put(name, state)

    def _real(self, name: str) -> State | None:
        """What lies behind a linked folder is not there, since a change would not go through it."""
        return _file(self.view.root / name, examine_inside(self.view.root, name))

    def _drafted(self, name: str) -> State | None:
        path = self.view.locate(name)
        if path == self.view.root / name:
            return self._real(name)
        return _file(path, examine_inside(self.view.files, name))

    def _stamps(self) -> dict[str, str]:
        """A path that the view has not changed has none, so the user's save is not a command's."""
        found = dict.fromkeys(self._record.bases, "")
        for name in found:
            if (path := self.view.locate(name)) != self.view.root / name:
                status = path.lstat() if os.path.lexists(path) else None
                found[name] = snapshot.stamp(status) if status else "gone"
        return found

    def _set_base(self, name: str, state: State | None) -> None:
        if isinstance(state, Content) and not (self._bases / state.digest).exists():
            with _explained():
                self._bases.mkdir(exist_ok=True)
                storage.write_atomically(self._bases / state.digest, state.data)
        self._record.bases[name] = state and State(state.mode, state.digest)

    def _base(self, name: str) -> State | None:
        state = self._record.bases[name]
        path = self._bases / state.digest if state else None
        return with_data(state, path.read_bytes() if path and os.path.isfile(path) else None)

    @property
    def _present(self) -> Path:
        """The names from before a command, which tell a new file from one deleted since."""
        return self.view.folder / "present"

    @property
    def _bases(self) -> Path:
        return self.view.folder / "bases"

    def _save(self) -> None:
        with _explained():
            storage.save(self.view.folder / RECORD, self._record)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Problem(f"The draft could not be saved. {storage.remedy(error)}") from None


def _merged(base: State | None, ours: State | None, theirs: State | None) -> State | None:
    if not (
        isinstance(base, Content) and isinstance(ours, Content) and isinstance(theirs, Content)
    ):
        return None
    if not all(stat.S_ISREG(state.mode) for state in (base, ours, theirs)):
        return None
    data = merging.merge(base.data, ours.data, theirs.data)
    mode = ours.mode if theirs.mode == base.mode else theirs.mode
    return None if data is None else Content.of(data, mode)


def _file(path: Path, examined: tuple[State | None, bytes | None]) -> State | None:
    """A folder, a socket or a pipe counts as no file."""
    state = examined[0]
    if not state or not (stat.S_ISREG(state.mode) or stat.S_ISLNK(state.mode)):
        return None
    return whole(path, *examined)


def _size(path: Path) -> int:
    return path.lstat().st_size if os.path.lexists(path) else 0
