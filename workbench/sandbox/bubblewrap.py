"""The seal on Linux, where user namespaces are allowed."""

import os
import re
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from workbench import storage, system
from workbench.sandbox.layout import SealLayout, texts
from workbench.sandbox.supervisor.orders import Orders

PACKAGE = "bubblewrap >=0.11"
_WITH_OVERLAYS = (0, 11)

Mount = tuple[Path, list[str | Path]]


def private_folder() -> Path:
    return storage.data_folder() / "bubblewrap"


def could_work() -> bool:
    """Whether a copy of ours may make namespaces. Ubuntu's AppArmor allows only listed programs."""
    if system.NAME != "Linux":
        return False
    unshare = shutil.which("unshare")
    return (
        not unshare or not subprocess.run([unshare, "-Ur", "true"], capture_output=True).returncode
    )


def installed() -> list["Bubblewrap"]:
    """The newest first, since it has the most fixes. Of two alike, the system's."""
    found = {}
    for program in (shutil.which("bwrap"), shutil.which("bwrap", path=private_folder() / "bin")):
        with suppress(OSError, subprocess.SubprocessError):
            if program:
                said = subprocess.run([program, "--version"], capture_output=True, timeout=10)
                found[program] = tuple(map(int, re.findall(rb"\d+", said.stdout)[:3]))
    programs = sorted(found, key=found.__getitem__, reverse=True)
    overlays = [Bubblewrap(one, False) for one in programs if found[one] >= _WITH_OVERLAYS]
    return overlays + [Bubblewrap(one, True) for one in programs]


@dataclass(frozen=True, slots=True)
class Bubblewrap:
    program: str
    uses_a_copy: bool
    can_mount = True

    @property
    def name(self) -> str:
        return f"{self.program}, over a copy" if self.uses_a_copy else self.program

    def orders(self, layout: SealLayout, plain: Orders) -> Orders:
        reach, size = layout.reach, str(layout.max_bytes)
        words: list[str | Path] = [self.program, "--unshare-all", "--unshare-user"]
        words += ["--share-net"] if reach.network else []
        words += ["--cap-drop", "ALL", "--die-with-parent", "--new-session"]
        words += ["--size", size, "--tmpfs", "/", "--dev", "/dev", "--proc", "/proc"]
        words += ["--size", size, "--tmpfs", "/dev/shm"]
        mounts = [*_shown(layout), _project(layout), *_masks(layout)]
        for _, mount in sorted(mounts, key=lambda mount: len(mount[0].parts)):
            words += mount
        words += ["--chdir", reach.root, "--"]
        return plain._replace(
            words=[*map(str, words), *plain.words],
            is_filtered=True,
            has_namespaces=True,
            overlay=str(reach.root) if layout.view and not layout.copy else "",
            hidden=texts([*reach.hidden, *reach.shown]),
        )


def _project(layout: SealLayout) -> Mount:
    root, view = layout.reach.root, layout.view
    if view and not layout.copy:
        return root, ["--overlay-src", root, "--overlay", view.files, view.work, root]
    return root, ["--bind", layout.copy or root, root]


def _shown(layout: SealLayout) -> list[Mount]:
    reach = layout.reach
    shown = [*reach.shown, *layout.stand_ins.values()]
    mounts: list[Mount] = [(p, ["--ro-bind", p, p]) for p in shown if _as_seen(layout, p)]
    mounts += [(path, ["--bind", path, path]) for path in layout.caches]
    for link, target in reach.links.items():
        mounts += [] if reach.sees(link) else [(link, ["--symlink", target, link])]
    for folder in {Path("/tmp"), Path("/var/tmp"), Path.home()}:
        real = folder.resolve()
        mounts += [] if reach.sees(real) else [(real, ["--dir", real])]
    return mounts


def _masks(layout: SealLayout) -> list[Mount]:
    mounts: list[Mount] = []
    for path in layout.reach.hidden:
        if layout.copy and layout.reach.root in path.parents:  # A copy has its stand-ins.
            continue
        if not layout.reach.sees(path.parent) or not (place := _as_seen(layout, path)):
            continue
        stand_in = layout.stand_ins.get(path)
        if stand_in and not place.is_dir():
            pointer = layout.own / stand_in.name
            pointer.write_bytes(b"gitdir: %s\n" % bytes(stand_in))
            stand_in = pointer
        if place.is_dir() and not stand_in:
            mounts.append((path, ["--size", str(layout.max_bytes), "--tmpfs", path]))
        else:
            mounts.append((path, ["--ro-bind", stand_in or layout.stand_in, path]))
    return mounts


def _as_seen(layout: SealLayout, path: Path) -> Path | None:
    """None where a view has removed it, since a mount there would make it anew."""
    root = layout.reach.root
    if not layout.view or not path.is_relative_to(root):
        return path if os.path.exists(path) else None
    place = layout.view.locate(path.relative_to(root).as_posix())
    return place if place.exists() and not place.is_symlink() else None
