"""The one way to learn what has changed in a tree: by each path's stamp, before and after."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

Stamp = str
"""A path's size, its two times and its inode. No program can set the second of those times."""
Snapshot = dict[str, Stamp]

_CLOCK_GRAIN_NS = 20_000_000  # The clock that stamps files moves in ticks, and lags by up to one.
_FRESH = " fresh"


def settled_before() -> int:
    """A path that has changed since this moment can change again and keep its time stamps."""
    return time.time_ns() - _CLOCK_GRAIN_NS


def stamp(status: os.stat_result, settled: int | None = None) -> Stamp:
    """Given `settled`, it also notes whether the path is too fresh for its stamp to be trusted."""
    fresh = _FRESH if settled is not None and status.st_ctime_ns > settled else ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}{fresh}"


def is_same(one: Stamp, other: Stamp) -> bool:
    return one.removesuffix(_FRESH) == other.removesuffix(_FRESH)


def proves_unchanged(earlier: Stamp, now: Stamp) -> bool:
    """Whether what was read under the earlier stamp need not be read again."""
    return earlier == now and not earlier.endswith(_FRESH)


def size_in(found: Stamp) -> int:
    return int(found.split()[0])


def changed_at(found: Stamp) -> int:
    return int(found.split()[2])


def identity(found: Stamp) -> tuple[str, str]:
    """What a rename leaves as it is. The inode alone will not do, since a new path can reuse it."""
    _, modified, _, inode, *_ = found.split()
    return modified, inode


def statuses(
    entries: Iterable[tuple[str, os.DirEntry[str]]],
) -> Iterator[tuple[str, os.stat_result]]:
    for name, entry in entries:
        with suppress(OSError):  # A running program has removed it, or we may not look.
            yield name, entry.stat(follow_symlinks=False)


def of_files(entries: Iterable[tuple[str, os.DirEntry[str]]]) -> Snapshot:
    files = ((name, entry) for name, entry in entries if not entry.is_dir(follow_symlinks=False))
    return {name: stamp(status) for name, status in statuses(files)}


def differing(one: Snapshot, other: Snapshot) -> set[str]:
    """The paths that have come, gone or changed."""
    names = {name for name, _ in one.items() ^ other.items()}
    return {name for name in names if not is_same(one.get(name, ""), other.get(name, ""))}
