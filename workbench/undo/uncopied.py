"""What became of the folders of which undo keeps no copy: too large, generated, or git's own."""

import os
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from workbench import system
from workbench.shell.targets import Targets
from workbench.undo.survey import TreeScan
from workbench.visible import listed
from workbench.workspace import ignores, snapshot
from workbench.workspace.changes import Change

# A look into these folders follows each command, so it must not be felt.
_SECONDS_FOR_DATA, _SECONDS_FOR_GENERATED = 1.0, 0.1


def moves(before: TreeScan, after: TreeScan) -> dict[str, str]:
    """The new name of each that has only been moved."""
    now = after.stamps | after.left_out
    gone = {snapshot.identity(s): name for name, s in before.left_out.items() if name not in now}
    found = ((snapshot.identity(stamp), name) for name, stamp in now.items() if gone)
    return {gone[identity]: name for identity, name in found if identity in gone}


def move_along(root: Path, moved: Mapping[str, str], changes: list[Change]) -> dict[str, str]:
    """Rename each, and remove the folders that it alone kept. Returns those worth a mention."""
    emptied = {str(up) for c in changes if not c.after for up in PurePosixPath(c.path).parents}
    done = {}
    for source, target in moved.items():
        with suppress(OSError):  # What cannot be moved or removed stays as it is.
            system.rename_to_free(root / source, root / target)
            if PurePosixPath(source).name not in ignores.CACHES - ignores.REPOSITORIES:
                done[source] = target
            for up in PurePosixPath(source).parents[:-1]:
                if str(up) in emptied:
                    (root / up).rmdir()
    return done


def changed(
    root: Path, before: TreeScan, moved: Mapping[str, str], named: Targets, since: int
) -> list[str]:
    """Those that are gone, or in which something was changed. A repository counts only if gone."""
    found, began = [], time.monotonic()
    may_write = bool(named.patterns) or not named.complete
    for name in sorted(before.left_out, key=lambda name: name in before.bulky):
        path = root / moved.get(name, name)
        if path.name in ignores.CACHES - ignores.REPOSITORIES:
            continue
        if not os.path.lexists(path):
            found.append(name)
        elif may_write and path.name not in ignores.REPOSITORIES:
            seconds = _SECONDS_FOR_DATA if name in before.bulky else _SECONDS_FOR_GENERATED
            is_named = any(pattern.startswith(f"{name}/") for pattern in named.patterns)
            if is_named or _has_changed(path, since, began + seconds):
                found.append(name)
    return sorted(found)


def _has_changed(top: Path, since: int, deadline: float) -> bool:
    """Folders come first, since their times tell of each file that came, went or was replaced."""
    folders, files = [str(top)], []
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as scan:
            if os.lstat(folder).st_mtime_ns >= since:
                return True
            for entry in scan if time.monotonic() < deadline else ():
                if not entry.is_dir(follow_symlinks=False):
                    files.append(entry)
                elif entry.name not in ignores.CACHES:
                    folders.append(entry.path)
        if time.monotonic() > deadline:
            return False
    in_time = ((entry.name, entry) for entry in files if time.monotonic() < deadline)
    return any(status.st_ctime_ns >= since for _, status in snapshot.statuses(in_time))


def generated(root: Path, folders: Collection[str]) -> set[str]:
    return {name for name in folders if ignores.is_generated(root / name)}


def warning(folders: Collection[str]) -> str:
    return (
        f"Undo has no copy of {listed(sorted(f'{name}/' for name in folders))}, where something "
        "changed. It copies no repository, dependencies or build output, and of a huge ignored "
        "folder only what a command names."
    )
