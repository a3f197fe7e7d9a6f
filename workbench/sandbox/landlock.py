"""The seal on Linux where user namespaces are not allowed, as on Ubuntu 24.04."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from workbench.sandbox import surroundings
from workbench.sandbox.layout import SealLayout, texts
from workbench.sandbox.supervisor.orders import Orders


class Landlock:
    name = "Landlock"
    uses_a_copy, can_mount = True, False

    def orders(self, layout: SealLayout, plain: Orders) -> Orders:
        from workbench.sandbox.supervisor import landlock

        if landlock.version() < landlock.NEEDED_VERSION:
            raise OSError("it needs Linux 6.2 or later, with Landlock turned on")
        reach, root = layout.reach, layout.reach.root
        given = surroundings.make(layout, plain)
        closed = {*reach.hidden, root}
        around = {up for path in closed for up in path.parents}
        outside = [path for path in reach.shown if root not in path.parents or layout.copy]
        readable = [part for path in outside for part in _without(path, closed, around)]
        # A program may list the folders on its way. That shows only names.
        listable = [path for path in outside if path in around and path not in root.parents]
        inside = [] if layout.copy else [path for path in reach.hidden if root in path.parents]
        kept = [] if layout.copy else [path for path in reach.shown if root in path.parents]
        return given.orders._replace(
            is_filtered=True,
            readable=texts([*readable, *given.readable, Path("/proc")]),
            listable=texts([*listable, *given.listable]),
            writable=texts(given.writable),
            hidden=texts(inside),
            read_only=texts(kept),
            stand_in=str(layout.stand_in),
        )


def _without(path: Path, closed: set[Path], around: set[Path]) -> Iterator[Path]:
    """A rule holds for all below it, so a folder with a closed part is granted piece by piece."""
    if path not in around:
        yield path
        return
    with suppress(OSError), os.scandir(path) as entries:
        for inner in [path / entry.name for entry in entries if not entry.is_symlink()]:
            yield from () if inner in closed else _without(inner, closed, around)
