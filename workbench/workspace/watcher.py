"""Noticing when the files that we show change on disk."""

import asyncio
import logging
from collections.abc import Callable, Collection
from pathlib import Path

from workbench.visible import encodable

_PAUSE_SECONDS = 0.5
_log = logging.getLogger(__name__)


async def watch(files: Collection[Path], changed: Callable[[Path], None]) -> None:
    """Report changes to the files until cancelled. A folder among them stands for its files."""
    # With anyio 4.17, a cancelled `awatch` waits for its thread before it tells that thread to
    # stop, which takes up to five seconds. So it runs in a task of its own, and we tell the thread.
    stop = asyncio.Event()
    watching = asyncio.create_task(_keep_watching(files, changed, stop))
    try:
        await asyncio.shield(watching)
    finally:
        stop.set()
        watching.cancel()


async def _keep_watching(
    files: Collection[Path], changed: Callable[[Path], None], stop: asyncio.Event
) -> None:
    while await _until_a_name_stops_it(files, changed, stop):
        # Other events may have gone with it, so all of them count as changed.
        inside = await asyncio.to_thread(lambda: [p for path in files for p in path.glob("*")])
        for path in (*files, *inside):
            changed(path)


async def _until_a_name_stops_it(
    files: Collection[Path], changed: Callable[[Path], None], stop: asyncio.Event
) -> bool:
    from watchfiles import awatch

    # Only their own folders: a recursive watch would stall on a tree such as node_modules.
    folders = {path if path.is_dir() else path.parent for path in files}
    existing = [
        folder for folder in folders if folder.is_dir() and encodable(str(folder)) == str(folder)
    ]
    if not existing:
        return False
    stopped = False
    try:
        async for events in awatch(
            *existing, recursive=False, watch_filter=None, step=100, stop_event=stop
        ):
            for path in {Path(name) for _, name in events}:
                if path in files or path.parent in files:
                    changed(path)
    except* RuntimeError as error:  # watchfiles gives up at a name that is not UTF-8
        _log.debug("Watching afresh: %r", error)
        stopped = True
        await asyncio.sleep(_PAUSE_SECONDS)
    except* OSError as error:  # out of watches: the check at the moment of writing still holds
        _log.warning("No longer watching files: %s", error)
    return stopped
