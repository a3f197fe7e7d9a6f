"""The one copy of the project in which commands run, where no overlay can be mounted.

Before a command it is brought in line with the view, and afterwards the view takes in what the
command changed. Both steps copy only the files that differ.
"""

import errno
import os
import shutil
import stat
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from itertools import accumulate
from pathlib import Path

import msgspec

from workbench import system
from workbench.problem import Problem
from workbench.sandbox import caches
from workbench.sandbox.damaged_files import STAND_IN, holds
from workbench.sandbox.reach import Reach
from workbench.sandbox.relocation import Relocation
from workbench.sandbox.views import ScratchView, remove_tree, statuses
from workbench.workspace import ignores, snapshot
from workbench.workspace.changes import UMASK, State
from workbench.workspace.paths import Workspace
from workbench.workspace.tree import Walk

_LARGE_BYTES = 1_000_000
_MAX_DATA_BYTES = 500_000_000
_SPARE_BYTES = 200_000_000
_FOLDER = ("", "folder")

Known = dict[str, tuple[snapshot.Stamp, snapshot.Stamp]]
"""For each name, the stamp of the file that it was copied from, and then its own."""


class Copy:
    def __init__(self, real: Workspace, moves: bool) -> None:
        """It `moves` if commands see it at its own path, and not mounted at the project's."""
        self._real, self._held = real, ExitStack()
        self._folder = self._held.enter_context(caches.lent(real.root, f"copy{int(moves)}"))
        self._top = self._folder / "top"
        self.path = self._top / real.root.relative_to("/")
        self.relocation = Relocation(real.root, self.path) if moves else None
        self._known: Known | None = None
        self._is_as_known = False
        self._stand_ins: dict[str, bytes | str | None] = {}
        self._left_out: set[str] = set()
        self._builds: tuple[str, ...] = ()
        self._large: set[Path] | None = None
        self._began = self._settled = 0

    def close(self) -> None:
        self._held.close()

    def too_large(self, view: ScratchView) -> set[Path]:
        """Ignored data that is not worth a copy, so that a link lets commands only read it."""
        if not self.relocation or system.NAME == "macOS":
            return set()
        if self._large is None:
            walk = Walk(self._real)
            deque(walk, 0)
            ignored = (self._real.root / name for name in walk.left_out)
            self._large = {
                path
                for path in ignored
                if not path.is_symlink() and not ignores.is_generated(path) and _is_large(path)
            }
        return {
            p for p in self._large if not os.path.lexists(view.files / p.relative_to(view.root))
        }

    def update(self, view: ScratchView, reach: Reach, repositories: dict[Path, Path]) -> None:
        """Make it hold the view's files, with a stand-in for each that is hidden."""
        if self._known is None:
            self._known = self._load()
        root, old = self._real.root, self._known
        self._stand_ins = {
            name: None if (root / name).is_dir() else STAND_IN for name in reach.secrets
        }
        for real in (path for path in reach.shown if root in path.parents):
            mount_point = None if real.is_dir() else b""
            self._stand_ins[str(real.relative_to(root))] = (
                str(real) if self.relocation else mount_point
            )
        for real, stand_in in repositories.items():
            self._stand_ins[str(real.relative_to(root))] = b"gitdir: %s\n" % bytes(stand_in)
        is_as_known, self._is_as_known = self._is_as_known, False
        self._known, self._left_out, self._settled = {}, set(), snapshot.settled_before()
        self._builds = ()
        try:
            self._surround(reach.shown if self.relocation else set())
            self._update(view, "", old, is_as_known)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            self._known = {}
            remove_tree(self._top)
            raise Problem(
                f"The sandbox keeps a copy of the project in {self._folder}, and there is no room "
                "for it. Free some disk space, or move large data out of the project."
            ) from None
        if self._known != old:
            (self._folder / "known").write_bytes(
                msgspec.msgpack.encode({os.fsencode(k): v for k, v in self._known.items()})
            )
        files = (own for _, own in self._known.values() if own != _FOLDER[1])
        self._began = max(map(snapshot.changed_at, files), default=0)

    def _load(self) -> Known:
        """What is out of date there costs only a copy, since both stamps are checked."""
        with suppress(OSError, msgspec.DecodeError):
            data = (self._folder / "known").read_bytes()
            saved = msgspec.msgpack.decode(data, type=dict[bytes, tuple[str, str]])
            return {os.fsdecode(name): stamps for name, stamps in saved.items()}
        return {}

    def _surround(self, shown: set[Path]) -> None:
        """Link what is shown near the project, so that `../node_modules` is still found."""
        root = self._real.root
        if self.path.is_symlink():
            self.path.unlink()
        self.path.mkdir(parents=True, exist_ok=True)
        self.path.chmod(0o700)
        for up in (self.path, *self.path.parents)[: len(root.parts) - 1]:
            for beside in set(up.parent.iterdir()) - {up}:
                remove_tree(beside)
        taken, near = {root}, {up for up in root.parents[:4] if up != up.parent}
        around = [up for up in root.parents if not shown.isdisjoint((up, *up.parents))]
        shown = shown | {path for up in around for path in up.iterdir()}
        for path in sorted(shown - {root, *root.parents}):
            if taken.isdisjoint(path.parents) and not near.isdisjoint(path.parents):
                taken.add(path)
                link = self._top / path.relative_to("/")
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(path)

    def _update(self, view: ScratchView, folder: str, old: Known, is_as_known: bool) -> None:
        assert self._known is not None
        with os.scandir(f"{self.path}/{folder}") as scan:
            present = {entry.name: entry for entry in scan}
        try:
            wanted = view.entries(folder)
        except OSError:  # It has gone since, or we may not read it.
            wanted = []
            self._left_out.add(folder.rstrip("/"))
        for entry in wanted:
            name, there = folder + entry.name, present.get(entry.name)
            path = f"{self.path}/{name}"
            if entry.name == "target" and (view.root / name / ".rustc_info.json").exists():
                self._left_out.add(name)  # Cargo's builds are huge, and it has a cache.
                self._builds += (f"{view.root}/{name}/",)
            if f"{entry.path}/".startswith(self._builds):  # The view's own are at other paths.
                continue
            if name in self._stand_ins:
                self._put_stand_in(name, Path(path))
            elif entry.is_dir(follow_symlinks=False):
                if not there or not there.is_dir(follow_symlinks=False):
                    Path(path).unlink(missing_ok=True)
                    os.mkdir(path)
                elif not is_as_known:
                    os.chmod(path, 0o755)
                self._known[name] = _FOLDER
                self._update(view, f"{name}/", old, is_as_known)
            elif not self._update_file(entry, name, there, old.get(name), is_as_known):
                self._left_out.add(name)
                continue
            present.pop(entry.name, None)
        for left in present:
            remove_tree(self.path / folder / left)

    def _update_file(
        self,
        source: os.DirEntry[str],
        name: str,
        there: os.DirEntry[str] | None,
        known: tuple[snapshot.Stamp, snapshot.Stamp] | None,
        is_as_known: bool,
    ) -> bool:
        """False for a socket, or what cannot be read."""
        assert self._known is not None
        with suppress(FileNotFoundError, PermissionError):
            status = source.stat(follow_symlinks=False)
            stamp = snapshot.stamp(status, self._settled)
            if (
                there
                and known
                and snapshot.proves_unchanged(known[0], stamp)
                and (is_as_known or known[1] == snapshot.stamp(there.stat(follow_symlinks=False)))
            ):
                self._known[name] = known
                return True
            if not stat.S_ISREG(status.st_mode) and not stat.S_ISLNK(status.st_mode):
                return False
            path = self.path / name
            if there:
                remove_tree(path)
            if status.st_size > _LARGE_BYTES:
                needed = 0 if system.NAME == "macOS" else status.st_size  # A clone takes no room.
                if shutil.disk_usage(self.path).free < needed + _SPARE_BYTES:
                    raise OSError(errno.ENOSPC, name)
            rewrite = self.relocation.inward if self.relocation else None
            _copy(source.path, path, status, rewrite, self._is_installed(name))
            self._known[name] = stamp, snapshot.stamp(path.lstat())
            return True
        return False

    def _is_installed(self, name: str) -> bool:
        """Whether it is one of the files in which a Python environment names the project."""
        above, file = os.path.split(name)
        if above.endswith("site-packages"):
            return file.endswith((".pth", ".egg-link")) or "editable" in file
        return above.endswith("bin") and (self._real.root / above / "activate").exists()

    def _put_stand_in(self, name: str, path: Path) -> None:
        assert self._known is not None
        remove_tree(path)
        if (content := self._stand_ins[name]) is None:
            path.mkdir(0o555)
        elif isinstance(content, str):
            path.symlink_to(content)
        else:
            path.write_bytes(content)
            path.chmod(0o444)
        self._known[name] = "", snapshot.stamp(path.lstat())

    def written(self) -> int:
        """The bytes that the running command has written."""
        return caches.written_since(self.path, self._began)

    def collect(self, view: ScratchView) -> list[str]:
        """Put what the command changed into the view. Returns the stand-ins that it changed."""
        assert self._known is not None
        if self.path.is_symlink():
            return []
        seen: set[str] = set()
        changed = self._changed("", seen)
        gone = self._known.keys() - seen
        hidden = sorted(self._stand_ins.keys() & {*gone, *(name for name, _ in changed)})
        # A folder stays while it holds something that the command could not see.
        staying = {*self._stand_ins, *self._left_out}
        staying |= {str(up) for name in staying for up in Path(name).parents}
        gone -= staying
        for name in sorted(gone):
            if os.path.dirname(name) not in gone:
                view.put(name, None)
        for name, status in changed:
            if name in self._stand_ins:
                continue
            if name in staying and not stat.S_ISDIR(status.st_mode):
                hidden.append(name)
                continue
            self._take(view, name, status)
        for name in {*gone, *(name for name, _ in changed)}:
            self._known.pop(name, None)
        self._is_as_known = True
        return hidden

    def _changed(self, folder: str, seen: set[str]) -> list[tuple[str, os.stat_result]]:
        """Each folder comes before what it holds."""
        assert self._known is not None
        path, found = f"{self.path}/{folder}", []
        if os.stat(path).st_mode & 0o700 != 0o700:
            os.chmod(path, 0o755)
        with os.scandir(path) as scan:
            entries = list(scan)
        for entry in entries:
            name = folder + entry.name
            known, status = self._known.get(name), entry.stat(follow_symlinks=False)
            is_folder = stat.S_ISDIR(status.st_mode)
            if not (is_folder or entry.is_symlink() or stat.S_ISREG(status.st_mode)):
                continue
            seen.add(name)
            is_plain = is_folder and name not in self._stand_ins
            has_a_mode = is_plain and status.st_mode & 0o777 not in (0o755, 0o777 & ~UMASK)
            if (
                has_a_mode
                or not known
                or known[1] != (_FOLDER[1] if is_plain else snapshot.stamp(status))
            ):
                found.append((name, status))
            if is_plain:
                found += self._changed(f"{name}/", seen)
        return found

    def _take(self, view: ScratchView, name: str, status: os.stat_result) -> None:
        if stat.S_ISDIR(status.st_mode):
            place = view.locate(name)
            if os.path.lexists(place) and (place.is_symlink() or not place.is_dir()):
                view.put(name, None)
            view.put(name, State(status.st_mode, ""))
            (self.path / name).chmod(0o755)  # Another view must not inherit its mode.
            return
        source, new = self.path / name, view.folder / f"new-{os.urandom(6).hex()}"
        if stat.S_ISREG(status.st_mode) and not status.st_mode & stat.S_IRUSR:
            source.chmod(status.st_mode | stat.S_IRUSR)
        rewrite = self.relocation.outward if self.relocation else None
        # Build output must go on naming the place where it was built.
        is_built = any(ignores.is_generated(self.path / up) for up in Path(name).parents[:-1])
        try:
            _copy(str(source), new, status, rewrite, not is_built)
            view.move_in(name, new)
        finally:
            new.unlink(missing_ok=True)


def _is_large(path: Path) -> bool:
    found = statuses(path) if path.is_dir() else map(os.lstat, filter(Path.exists, [path]))
    return any(total > _MAX_DATA_BYTES for total in accumulate(one.st_size for one in found))


def _copy(
    source: str,
    target: Path,
    status: os.stat_result,
    rewrite: Callable[[str], str] | None,
    in_text_too: bool,
) -> None:
    """`rewrite` changes the paths in a link's target, and perhaps in a text file."""
    if stat.S_ISLNK(status.st_mode):
        target.symlink_to((rewrite or str)(os.readlink(source)))
        return
    if rewrite and in_text_too and not holds(Path(source), b"\0"):
        with open(source, "rb") as old, target.open("wb") as new:
            while lines := old.readlines(_LARGE_BYTES):
                new.write(os.fsencode(rewrite(os.fsdecode(b"".join(lines)))))
    else:
        system.clone(source, str(target))
    os.chmod(target, stat.S_IMODE(status.st_mode))
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
