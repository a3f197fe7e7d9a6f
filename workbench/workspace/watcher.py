"""Noticing when the files that we show change on disk."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path


async def watch(files: Collection[Path], changed: Callable[[Path], None]) -> None:
    """Report changes to the files until cancelled. A folder among them stands for its files."""
    from watchfiles import awatch

    # Only their own folders: a recursive watch would stall on a tree such as node_modules.
    folders = {path if path.is_dir() else path.parent for path in files}
    existing = [folder for folder in folders if folder.is_dir()]
    if not existing:
        return
    stop = asyncio.Event()
    try:
        with suppress(OSError):  # out of watches: the check at the moment of writing still holds
            async for events in awatch(
                *existing, recursive=False, watch_filter=None, step=100, stop_event=stop
            ):
                for path in {Path(name) for _, name in events}:
                    if path in files or path.parent in files:
                        changed(path)
    finally:
        stop.set()
