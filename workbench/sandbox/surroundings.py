"""A home, a temporary folder and a repository for a seal that cannot mount them in place."""

import os
import shlex
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from workbench.sandbox.layout import SealLayout
from workbench.sandbox.relocation import Relocation
from workbench.sandbox.supervisor.orders import Orders

_SITE = Path(__file__).with_name("editable_installs.py")


@dataclass(frozen=True, slots=True)
class Confinement:
    orders: Orders
    readable: list[Path]
    listable: list[Path]
    writable: list[Path]


def make(layout: SealLayout, plain: Orders) -> Confinement:
    reach = layout.reach
    home, temporary, helpers = (layout.own / name for name in ("home", "tmp", "bin"))
    for folder in (home, temporary, helpers):
        folder.mkdir()
    _link(layout, Path.home().resolve(), home)
    words, variables, listable = plain.words, dict(plain.variables), []
    if layout.copy:
        moved = Relocation(reach.root, layout.copy)
        variables = {name: moved.inward(value) for name, value in variables.items()}
        shutil.copyfile(_SITE, helpers / "sitecustomize.py")
        variables["PYTHONPATH"] = _before(helpers, variables.get("PYTHONPATH"))
        variables["WORKBENCH_SITE"] = str(helpers)
        variables |= {"WORKBENCH_PROJECT": str(reach.root), "WORKBENCH_COPY": str(layout.copy)}
        words = [*words[:-1], moved.inward(words[-1])]
        listable = [moved.top]
    elif layout.stand_ins and (git := shutil.which("git", path=variables.get("PATH"))):
        _write_git(helpers / "git", git, layout.stand_ins)
        variables["PATH"] = _before(helpers, variables["PATH"])
    variables |= {
        "HOME": str(home),
        # Homebrew's git dies if it may not read its own etc/gitconfig.
        "GIT_CONFIG_NOSYSTEM": "1",
        "TMPDIR": str(temporary),
        # Java asks the system for both, and Apple's stand-ins for tools keep a cache of their own.
        "JAVA_TOOL_OPTIONS": f"-Duser.home={home} -Djava.io.tmpdir={temporary} -XX:-UsePerfData",
        "xcrun_db": str(temporary / "xcrun_db"),
    }
    place = layout.copy or reach.root
    return Confinement(
        plain._replace(words=words, variables=variables, folder=str(place)),
        [helpers, *layout.stand_ins.values()],
        listable,
        [place, home, temporary, *layout.caches],
    )


def _before(folder: Path, others: str | None) -> str:
    return os.pathsep.join(filter(None, (str(folder), others)))


def _link(layout: SealLayout, real: Path, home: Path) -> None:
    """Give the new home a link to each toolchain in the real one."""
    done: set[Path] = set()
    for path in sorted({*layout.reach.shown, *layout.reach.links}):
        if real in path.parents and done.isdisjoint(path.parents):
            done.add(path)
            with suppress(OSError):
                (link := home / path.relative_to(real)).parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(path)


def _write_git(script: Path, git: str, stand_ins: dict[Path, Path]) -> None:
    """Variables set for the whole command would also catch a repository that a test makes."""
    lines = ["#!/bin/sh", 'case "$(pwd -P)/ $1" in', "*' -C'|*' init'|*' clone') ;;"]
    for real in sorted(stand_ins, reverse=True, key=lambda path: len(path.parts)):
        top, stand_in = shlex.quote(str(real.parent)), shlex.quote(str(stand_ins[real]))
        lines.append(f"{top}/*) export GIT_DIR={stand_in} GIT_WORK_TREE={top} ;;")
    lines += ["esac", f'exec {shlex.quote(git)} "$@"', ""]
    script.write_bytes(os.fsencode("\n".join(lines)))
    script.chmod(0o755)
