"""Finding a folder's secret files, sockets and repositories, also among its ignored parts."""

import os
from contextlib import suppress
from itertools import islice
from pathlib import Path

from workbench.workspace import ignores, snapshot
from workbench.workspace.paths import is_secret

_HISTORIES = (".git", ".hg", ".svn", ".jj")  # These hold each secret that was ever committed.


class SecretFiles:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._folders: dict[str, tuple[snapshot.Stamp, list[str], list[str]]] = {}

    def now(self, max_folders: int | None = None) -> list[str]:
        """Their names, relative to the root. Only folders that have changed are listed again."""
        found, queue = [], [""]
        settled = snapshot.settled_before()
        for folder in islice(queue, max_folders):
            with suppress(OSError):
                stamp = snapshot.stamp(os.stat(f"{self._root}/{folder}"), settled)
                known = self._folders.get(folder)
                if not known or not snapshot.proves_unchanged(known[0], stamp):
                    known = stamp, *self._list(folder)
                    self._folders[folder] = known
                found += known[1]
                queue += known[2]
        return found

    def _list(self, folder: str) -> tuple[list[str], list[str]]:
        guarded, below = [], []
        with os.scandir(f"{self._root}/{folder}") as scan:
            entries = list(scan)
        if folder and any(entry.name in ("pyvenv.cfg", "conda-meta") for entry in entries):
            return [], []  # The certificates of a Python environment are no secrets.
        for entry in entries:
            if entry.name in _HISTORIES:
                guarded.append(folder + entry.name)
            elif not entry.is_dir(follow_symlinks=False):
                is_special = not entry.is_file(follow_symlinks=False) and not entry.is_symlink()
                if is_special or is_secret(entry.name):
                    guarded.append(folder + entry.name)
            elif is_secret(f"{entry.name}/"):
                guarded.append(folder + entry.name)
            elif entry.name not in ignores.ALWAYS:
                below.append(f"{folder}{entry.name}/")
        return guarded, below
