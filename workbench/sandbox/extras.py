"""A draft's extras: ignored files and databases that only its commands changed.

No verdict covers them, and a diff rarely shows what changed, so they land apart from the work.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from workbench import system
from workbench.sandbox.by_products import Ignored
from workbench.sandbox.views import ScratchView
from workbench.workspace.changes import Change

# SQLite keeps committed rows and locks in these, so they belong to their database.
_COMPANIONS = ("-wal", "-shm", "-journal")
IS_OPEN = "is open in another program, whose later writes would be lost"


@dataclass(frozen=True, slots=True)
class Extra:
    """A file, a database with its companions, or a folder of output. It lands whole or not."""

    name: str
    changes: list[Change]
    obstacle: str  # why it cannot land
    is_new: bool  # A new log beside a database that exists is not, since it changes the rows.


def database_of(name: str) -> str:
    return next((name.removesuffix(end) for end in _COMPANIONS if name.endswith(end)), name)


def databases_among(root: Path, names: Collection[str]) -> set[str]:
    """The files of each database that has a companion, there or in the workspace."""
    mains = {database_of(name) for name in names if name != database_of(name)}
    mains = {name for name in mains if name in names or os.path.isfile(root / name)}
    mains |= {name for name in names if _companions(root, name)}
    return {name for name in names if database_of(name) in mains}


def _companions(root: Path, name: str) -> list[str]:
    return [name + end for end in _COMPANIONS if os.path.lexists(f"{root}/{name}{end}")]


def outdated_logs(view: ScratchView, names: Collection[str]) -> set[str]:
    """The companions that were written before their database last changed in the workspace."""
    found = set()
    for name in (name for name in names if database_of(name) not in names):
        with suppress(OSError):
            changed_at = (view.root / database_of(name)).stat().st_mtime_ns
            if changed_at > view.locate(name).stat().st_mtime_ns:
                found.add(name)
    return found


def grouped(
    root: Path,
    ignored: Ignored,
    changes: list[Change],
    overtaken: Collection[str],
    obstacles: Mapping[str, str],
) -> list[Extra]:
    databases = databases_among(root, {change.path for change in changes})
    groups = defaultdict[str, list[Change]](list)
    for change in changes:
        name = change.path
        if name in databases:
            name = database_of(name)
        elif not change.before or ignored.is_generated(name):
            name = ignored.top(name) or name
        groups[name].append(change)
    is_any_there = bool(databases) or any(change.before for change in changes)
    open_files = system.open_files() if is_any_there else set()
    found = []
    for name, group in sorted(groups.items()):
        paths = [change.path for change in group]
        why = next((f"{path} {obstacles[path]}" for path in paths if path in obstacles), "")
        if held := next((p for p in (name, *paths) if f"{root}/{p}" in open_files), ""):
            why = f"{held} {IS_OPEN}"
        elif any(path in overtaken for path in paths) or (
            paths[0] in databases and {*_companions(root, name)} - {*paths}
        ):
            why = f"{name} has changed in the project too, since the draft saw it"
        has_database = paths[0] in databases and os.path.lexists(root / name)
        found.append(Extra(name, group, why, not (has_database or any(c.before for c in group))))
    return found
