"""Paths beyond the project, which can be read with the user's leave and are never written."""

import os
from pathlib import Path

from workbench import storage
from workbench.problem import Problem
from workbench.workspace.paths import Workspace, is_secret

_PACKAGES = ("site-packages", "dist-packages", "node_modules")


def find(workspace: Workspace, written: str) -> Path | None:
    """The real place of a path, if something is there and it is outside the project."""
    if not written or not written.isprintable():
        return None
    is_home = written.startswith("~/") or written == "~"
    real = Path(
        os.path.realpath(workspace.root / (os.path.expanduser(written) if is_home else written))
    )
    # A model that writes / means the top of the project, and the tool tells it so.
    if real.is_relative_to(workspace.root) or real == real.parent or not os.path.exists(real):
        return None
    ours = (storage.config_folder().resolve(), storage.data_folder().resolve())
    if any(map(real.is_relative_to, ours)):
        raise Problem(f"{written} is Workbench's own data, which no tool touches.")
    if ".git" in real.parts:
        raise Problem(f"{written} is inside .git, which no tool touches. Use a git command.")
    return real


def home_of(path: Path) -> Path:
    """The installed package or the repository that holds it, or else its own folder."""
    start = path if path.is_dir() else path.parent
    for folder in (start, *start.parents):
        if Path.home().is_relative_to(folder):
            break
        if folder.parent.name in _PACKAGES or (folder / ".git").exists():
            return folder
    return start


class _Beyond(Workspace):
    def is_secret(self, name: str) -> bool:
        """Its top may be a folder such as .docker, by which the files in it are known."""
        return is_secret(f"{self.root.as_posix()}/{name}")


def as_workspace(path: Path, encoding: str) -> tuple[Workspace, str]:
    """For the tools that read: a workspace round the path, and the path's name in it."""
    workspace = _Beyond(home_of(path), encoding)
    return workspace, path.relative_to(workspace.root).as_posix()


def folder(workspace: Workspace, written: str) -> Path:
    """For a folder that the user names."""
    found = find(workspace, written.strip("\"'").replace("\\ ", " "))
    if not found or not found.is_dir():
        raise Problem(f"{written} is not a folder outside the project. Name one, such as ../lib.")
    return found
