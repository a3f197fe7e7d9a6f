"""A draft: a scratch view that outlasts us, and knows what each changed file started from."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from msgspec import Struct

from workbench import storage, system
from workbench.edits import merging
from workbench.problem import Problem
from workbench.sandbox import damaged_files, extras, folders, moves
from workbench.sandbox.by_products import Ignored
from workbench.sandbox.damaged_files import Cause, CommandExit
from workbench.sandbox.extras import Extra
from workbench.sandbox.views import ScratchView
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


class _Own(Struct):
    """The draft's change to a file as it was made, before any merge with the workspace."""

    before: State | None
    after: State | None
    merged: State | None  # what the last merge made of it


class _Record(storage.Stored):
    version: int = 3  # Earlier ones lacked the last fields, whose defaults are right for them.
    bases: dict[str, State | None] = {}
    raced: set[str] = set()  # The user saved these while a command changed them.
    displaced: set[str] = set()  # The user's version has taken the place of the draft's.
    seen_from: int = 0  # The last command saw the workspace as it was at this time.
    by_command: set[str] = set()  # The model has written none of these by name.
    spoilt: dict[str, Cause] = {}
    running: _Running | None = None
    own: dict[str, _Own] = {}
    inherited: dict[str, State | None] = {}  # as the draft that this one builds on left them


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

    def build_on(self, earlier: list[Change]) -> None:
        """Start from another draft's changes, merged with what the workspace has gained since."""
        changes = []
        for change in earlier:
            now, after = self._real(change.path), change.after
            is_stale = not (change.only_folder or alike(now, change.before) or alike(now, after))
            if is_stale and not (after := _merged(change.before, after, now, False)):
                raise Problem(
                    f"The task that this builds on conflicts with newer changes to {change.path}. "
                    "Land that task first, and then reply to this one."
                )
            changes.append(Change(change.path, now, after) if is_stale else change)
        self.write(changes)
        self._record.inherited = {c.path: self._keep(c.after) for c in changes if not c.only_folder}
        self._save()

    def has_only_inherited(self) -> bool:
        inherited = self._record.inherited
        return bool(inherited) and all(
            name in inherited and alike(self._drafted(name), inherited[name])
            for name in {*self.changed_names(), *inherited}
        )

    def rebase(self, names: Iterable[str] | None = None) -> None:
        """The work that it builds on has landed, so only what it added to that is its own."""
        record = self._record
        for name in (names := list(record.inherited if names is None else names)):
            record.bases[name] = record.inherited.pop(name)
            record.own.pop(name, None)
        if names:
            self._save()

    def _has_landed(self, name: str) -> bool:
        """Whether the workspace has the inherited change, which can land while this draft runs."""
        inherited, now = self._kept(self._record.inherited[name]), self._real(name)
        merged = _merged(self._base(name), inherited, now)
        return alike(now, inherited) or bool(merged and alike(now, merged))

    def only_adds_beside(self, names: list[str]) -> bool:
        """Whether these conflicts are all of lines that both sides add at one place."""
        sides = (
            (*self._own_change(n, self._base(n), self._drafted(n)), self._real(n)) for n in names
        )
        return self._record.raced.isdisjoint(names) and all(_merged(*s, True) for s in sides)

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
        return sorted(touched.keys() - self._set_aside())

    def _settle(self) -> None:
        """We may have been killed during a command."""
        if self._record.running:
            self.after_command(CommandExit())

    def catch_up(self, leave_conflicts: bool = False, keep_both: bool = False) -> list[str]:
        """Take in the user's own edits. Returns the files in which they conflict with the draft's.

        There the user's version wins, unless such files are to be left as they are.
        """
        record, lost = self._record, []
        self._settle()
        self._adopt()
        self.rebase(filter(self._has_landed, record.inherited))
        aside = self._set_aside()
        changes = self._file_changes(record.bases.keys() - aside)
        for name in sorted(record.bases):
            base, now, drafted = self._base(name), self._real(name), self._drafted(name)
            is_changed = not alike(drafted, base)
            base_then, own = self._own_change(name, base, drafted)
            if is_changed:
                record.displaced.discard(name)
            if (alike(now, base) and name not in record.raced) or (is_changed and name in aside):
                continue
            merged, has_own = now, not alike(own, base_then)
            if has_own and not alike(own, now):
                merged = None if name in record.raced else _merged(base_then, own, now, keep_both)
                if alike(now, base_then) and name not in record.raced:
                    merged = own
                    record.displaced.discard(name)
                elif merged is None:
                    merged = now
                    lost.append(name)
                    if leave_conflicts:
                        continue
                else:
                    record.displaced.discard(name)
            if (
                has_own
                and name not in record.raced
                and all(map(_is_held, (base_then, own, merged)))
            ):
                record.own[name] = _Own(*map(self._keep, (base_then, own, merged)))
            self._put(name, merged)
            record.raced.discard(name)
            self._set_base(name, now)
        if lost and not leave_conflicts:
            lost += self._take_back_half_moves(changes)
            record.displaced.update(lost)
        self._save()
        return lost

    def _own_change(
        self, name: str, base: State | None, drafted: State | None
    ) -> tuple[State | None, State | None]:
        """A change that the workspace shared or displaced for a while is still the draft's."""
        if own := self._record.own.get(name):
            before, after, merged = map(self._kept, (own.before, own.after, own.merged))
            if alike(drafted, merged):
                return before, after
            del self._record.own[name]
            if name not in self._record.displaced and (after := _merged(merged, drafted, after)):
                self._record.own[name] = _Own(own.before, self._keep(after), self._keep(drafted))
                return before, after
        return base, drafted

    def follow_the_workspace(self, names: Iterable[str]) -> None:
        """For changes that have landed, or that the user does not want."""
        for name in self._record.bases.keys() & names:
            self._put(name, now := self._real(name))
            self._set_base(name, now)
            self._record.own.pop(name, None)
            self._record.raced.discard(name)
        self._save()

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
        """Those of its extras too."""
        return sorted(change.path for change in self.changes() + self._extra_changes())

    def changes(self) -> list[Change]:
        """The work that would land: files and links with their bytes, and some folders."""
        self._settle()
        found = self._file_changes(self._record.bases.keys() - self._set_aside())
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
        binary = [
            change.path
            for change in changes
            if change.path in self._record.by_command and change.before and not change.only_folder
            if b"\0" in (data_of(change.before) or b"\0") and data_of(change.before) != b""
        ]
        open_files = system.open_files() if binary else set()
        found |= {n: extras.IS_OPEN for n in binary if str(self.view.root / n) in open_files}
        for change in self.with_folders(changes):
            if not change.before and (
                other := folders.in_the_way_of(self.view, change.path, changes)
            ):
                found[change.path] = f"cannot be made while the project has {other}"
        return {name: f"{name} {why}." for name, why in found.items()}

    def with_folders(self, changes: list[Change]) -> list[Change]:
        return folders.added_to(self.view, changes)

    def extras(self) -> list[Extra]:
        record, changes = self._record, self._extra_changes()
        overtaken = {c.path for c in changes if not alike(c.before, record.bases[c.path])}
        overtaken |= extras.outdated_logs(self.view, {c.path for c in changes})
        damaged = {name: damaged_files.EXPLANATIONS[why] for name, why in record.spoilt.items()}
        root, ignored = self.view.root, Ignored(self.view)
        return extras.grouped(root, ignored, changes, overtaken | record.raced, damaged)

    def _extra_changes(self) -> list[Change]:
        """From each file as the workspace has it now."""
        ignored = Ignored(self.view)
        made = self._file_changes(n for n in self._set_aside() if not ignored.is_intermediate(n))
        changes = (Change(change.path, self._real(change.path), change.after) for change in made)
        return [change for change in changes if not alike(change.before, change.after)]

    def left_out(self) -> list[str]:
        """The files and folders that its commands changed and that are no part of the work."""
        ignored = Ignored(self.view)
        tops = {ignored.top(c.path) or c.path for c in self._file_changes(self._set_aside())}
        for name in self.view.touched() - self._record.bases.keys():
            if (top := ignored.top(name) or name) not in tops and not folders.is_one(
                self.view, name
            ):
                tops.add(top)
        return sorted(top for top in tops if PurePosixPath(top).name not in ignores.CACHES)

    def caches(self, left_out: list[str]) -> list[str]:
        """Those among `left_out` of which nothing can land."""
        ignored = Ignored(self.view)
        tops = {ignored.top(change.path) or change.path for change in self._extra_changes()}
        return [top for top in left_out if top not in tops]

    def _file_changes(self, names: Iterable[str]) -> list[Change]:
        changes = (Change(name, self._base(name), self._drafted(name)) for name in sorted(names))
        return [change for change in changes if not alike(change.before, change.after)]

    def _set_aside(self) -> set[str]:
        """Extras and intermediate files. One of the latter may go, so that its folder can."""
        ignored, by_command = Ignored(self.view), self._record.by_command
        return extras.databases_among(self.view.root, by_command) | {
            name
            for name in by_command
            if ignored.is_by_product(name)
            if not ignored.is_intermediate(name) or os.path.lexists(self.view.locate(name))
        }

    def _adopt(self) -> None:
        """Take in what commands have touched, but for what is in caches."""
        record, ignored = self._record, Ignored(self.view)
        touched = self.view.touched() - record.bases.keys()
        touched = {name for name in touched if not ignored.is_in_a_cache(name)}
        new = {name for name in touched if self._real(name) or self._drafted(name)}
        self._remember(new, record.seen_from)
        if not record.running:  # No command has seen what has come to a folder that it removed.
            record.raced |= {name for name in new if not self._drafted(name)}
        elif missing := {n for n in new if not os.path.lexists(self.view.root / n)}:
            with suppress(FileNotFoundError):
                record.raced |= missing & {*os.fsdecode(self._present.read_bytes()).split("\0")}
        record.by_command |= new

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
        self._record.bases[name] = self._keep(state)

    def _base(self, name: str) -> State | None:
        return self._kept(self._record.bases[name])

    def _keep(self, state: State | None) -> State | None:
        """Store its bytes. Returns what the record holds in their place."""
        if isinstance(state, Content) and not (self._bases / state.digest).exists():
            with _explained():
                self._bases.mkdir(exist_ok=True)
                storage.write_atomically(self._bases / state.digest, state.data)
        return state and State(state.mode, state.digest)

    def _kept(self, state: State | None) -> State | None:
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


def _is_held(state: State | None) -> bool:
    """Whether we have all that is needed to make it again."""
    return state is None or isinstance(state, Content)


def _merged(
    base: State | None, ours: State | None, theirs: State | None, keep_both: bool = False
) -> State | None:
    if not (
        isinstance(base, Content) and isinstance(ours, Content) and isinstance(theirs, Content)
    ):
        return None
    if not all(stat.S_ISREG(state.mode) for state in (base, ours, theirs)):
        return None
    data = merging.merge(base.data, ours.data, theirs.data, keep_both=keep_both)
    mode = ours.mode if theirs.mode == base.mode else theirs.mode
    return None if data is None else Content.of(data, mode)


def _file(path: Path, examined: tuple[State | None, bytes | None]) -> State | None:
    """A folder, a socket or a pipe counts as no file."""
    state = examined[0]
    if not state or not (stat.S_ISREG(state.mode) or stat.S_ISLNK(state.mode)):
        return None
    return whole(path, *examined)
