"""The paths and variables that the user has opened to one project's sealed runs."""

import os
import re
from pathlib import Path
from typing import Literal

from msgspec import Struct

from workbench import storage
from workbench.problem import Problem

Kind = Literal["path", "variable"]
_KEYS = (".ssh", ".aws", ".gnupg")


class Opened(Struct, frozen=True):
    kind: Kind
    name: str  # A path inside the project is relative, so that it moves with it.

    def __str__(self) -> str:
        return f"the sandbox may read the {self.kind} {self.name}"


class _Record(storage.Stored):
    opened: list[Opened] = []


class Openings:
    """They are kept with our own data, which no repository, tool or sealed run can write."""

    def __init__(self, root: Path) -> None:
        self._root = root

    @property
    def _file(self) -> Path:
        return storage.project_folder(self._root) / "openings.json"

    def all(self) -> list[Opened]:
        return storage.load(self._file, _Record).opened

    def names(self, kind: Kind) -> list[str]:
        return [opened.name for opened in self.all() if opened.kind == kind]

    def checked(self, kind: Kind, name: str) -> Opened:
        """Raises a Problem for what is too wide to open with one key."""
        if kind == "variable":
            if not re.fullmatch(r"[A-Za-z_]\w*", name):
                raise Problem(f"{name} is not a variable's name. Give one name, with no pattern.")
            return Opened(kind, name)
        path, home = Path(os.path.realpath(self._root / os.path.expanduser(name))), Path.home()
        private = [storage.config_folder(), storage.data_folder(), *(home / key for key in _KEYS)]
        around = [self._root, home, *private]
        if any(folder.resolve().is_relative_to(path) for folder in around) or any(
            path.is_relative_to(folder.resolve()) for folder in private
        ):
            raise Problem(
                f"{name} holds the project, your home, your keys or Workbench's data, so it stays "
                "hidden. Open a smaller part, or name it in the `sandbox_paths` setting."
            )
        if not os.path.exists(path):
            raise Problem(f"{name} does not exist, so there is nothing to open.")
        inside = path.is_relative_to(self._root)
        return Opened(kind, str(path.relative_to(self._root) if inside else path))

    def grant(self, kind: Kind, name: str) -> None:
        """Only for the user's own yes. It holds from the next run on."""
        opened = dict.fromkeys([*self.all(), self.checked(kind, name)])
        storage.save(self._file, _Record(opened=list(opened)))

    def revoke(self, opened: Opened) -> None:
        storage.save(self._file, _Record(opened=[one for one in self.all() if one != opened]))
