"""Files that a sealed command damaged: cut off, made from a hidden secret, or tied to a copy."""

import errno
import mmap
import os
import posixpath
import shutil
import stat
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from workbench.sandbox.moves import ARCHIVES
from workbench.sandbox.views import ScratchView
from workbench.shell import targets
from workbench.workspace.changes import Change, State, data_of
from workbench.workspace.paths import is_secret

Cause = Literal["full disk", "stopped", "hidden secret", "names the copy"]

EXPLANATIONS: dict[Cause, str] = {
    "full disk": "may be cut off, for lack of room. Free some space, and make it again",
    "stopped": "looks cut off, since its command was stopped. Make it again",
    "hidden secret": "lacks a secret's real content, which the sandbox hides from commands. "
    "Delete it, and use move_file or a command outside the draft",
    "names the copy": "holds the path of the sandbox's copy of the project, where it cannot be "
    "corrected. Delete it, and make it outside the draft",
}
# A comment in most formats that hold secrets. Whatever is made from the file carries it along.
STAND_IN = b"# The real content of this file is hidden by the sandbox of Workbench.\n"
_LITTLE_ROOM = 100_000_000
_SPARE_BYTES = 65_536
_BLOCK = 4096
_LAST_MOMENT_NS = 300_000_000


@dataclass(frozen=True, slots=True)
class CommandExit:
    """How a command ended. After a kill or an interrupt, nothing of that is known."""

    code: int | None = None  # None if it was stopped
    at: int = 0  # in nanoseconds

    @property
    def finished(self) -> bool:
        """A shell reports the end by a signal as 128 and more."""
        return self.code is not None and 0 <= self.code < 128


def among(
    view: ScratchView,
    command: str,
    hidden: tuple[str, ...],
    ending: CommandExit,
    changed: Mapping[str, State | None],
) -> dict[str, Cause]:
    """`changed` has each file that the command changed, with its state before the draft."""
    is_full = not _has_room(view.folder)
    may_have_been_full = shutil.disk_usage(view.folder).free < _LITTLE_ROOM  # and freed again
    lacks_a_secret = _made_from_secrets(command, hidden, view.root)
    found: dict[str, Cause] = {}
    for name, base in changed.items():
        path = view.locate(name)
        status = path.lstat() if os.path.lexists(path) else None
        if base and any(f"{name}/".startswith(f"{secret}/") for secret in hidden):
            found[name] = "hidden secret"
        elif not status or not stat.S_ISREG(status.st_mode):
            continue
        elif hidden and (holds(path, STAND_IN.strip()) or lacks_a_secret(name, status.st_size)):
            found[name] = "hidden secret"
        elif view.inside != view.root and holds(path, bytes(view.inside)):
            found[name] = "names the copy"
        elif (
            is_full
            or status.st_size == _largest_allowed()
            or (may_have_been_full and _looks_cut_off(path, status, base, stopped_at=0))
        ):
            found[name] = "full disk"
        elif not ending.finished and _looks_cut_off(path, status, base, ending.at):
            found[name] = "stopped"
    return found


def survives(edit: Change) -> bool:
    """Whether an edit of a damaged file keeps its stand-in, or its end in the middle of a line."""
    old, new = data_of(edit.before) or b"", data_of(edit.after) or b""
    last_line = old.rpartition(b"\n")[2]
    return STAND_IN.strip() in new or bool(last_line and new.endswith(last_line))


def _made_from_secrets(
    command: str, hidden: tuple[str, ...], root: Path
) -> Callable[[str, int], bool]:
    """A filter or an archive loses the stand-in, which leaves the names to go by."""
    words = targets.words(command)
    is_mentioned = any(
        word != "." and (Path(secret).match(word) or secret.startswith(f"{word}/"))
        for secret in hidden
        for word in words
    )
    named, secret_names = targets.of(command, root), {*map(posixpath.basename, hidden)}

    def lacks_a_secret(name: str, size: int) -> bool:
        if name.endswith(ARCHIVES):
            return is_mentioned or "." in words
        if not size and posixpath.basename(name) in secret_names:
            return True
        return is_mentioned and (is_secret(name) or (not size and named.include(name)))

    return lacks_a_secret


def holds(path: Path, wanted: bytes) -> bool:
    with (
        suppress(OSError, ValueError),  # An empty file cannot be mapped.
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        return data.find(wanted) >= 0
    return False


def _has_room(folder: Path) -> bool:
    """Only a write tells of a quota too."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(os.urandom(_SPARE_BYTES))
    except OSError as error:
        return error.errno == errno.EFBIG
    return True


def _largest_allowed() -> int:
    import resource  # Windows lacks it, and has no drafts.

    return resource.getrlimit(resource.RLIMIT_FSIZE)[0]


def _looks_cut_off(path: Path, status: os.stat_result, base: State | None, stopped_at: int) -> bool:
    """Programs write whole buffers, so a file that is cut short ends at a block, or is empty."""
    if status.st_size % _BLOCK == 0 or (
        stopped_at and status.st_mtime_ns > stopped_at - _LAST_MOMENT_NS
    ):
        return bool(status.st_size or base)
    old = data_of(base) or b""
    return status.st_size < len(old) and old.startswith(path.read_bytes())
