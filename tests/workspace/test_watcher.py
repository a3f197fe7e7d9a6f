import asyncio
import os
from functools import partial

import watchfiles

from tests.conftest import until
from workbench.workspace import watcher


async def test_a_name_that_is_not_utf_8_does_not_end_the_watch(project):
    odd, heard = os.fsdecode(b"caf\xe9"), []
    project["a"], project[f"{odd}/b"] = "", ""
    files = {project.root / "a", project.root / odd / "b"}
    task = asyncio.create_task(watcher.watch(files, heard.append))

    def is_heard_after_saving(name):
        assert not task.done(), task.exception()
        if not heard:
            project[name] = "saved"
        return heard

    await until(lambda: is_heard_after_saving(f"{odd}.txt"))
    heard.clear()
    await until(lambda: is_heard_after_saving("a"))
    assert not task.done()
    task.cancel()


async def test_a_cancelled_watch_ends_without_waiting_for_a_change(project, monkeypatch):
    # Left alone, the library's thread now outlasts the patience of `until`.
    monkeypatch.setattr(watchfiles, "awatch", partial(watchfiles.awatch, rust_timeout=60_000))
    before, heard = asyncio.all_tasks(), []
    task = asyncio.create_task(watcher.watch({project.root}, heard.append))
    await until(lambda: heard or (project.root / "a").touch())
    await asyncio.sleep(0.3)  # so that it is waiting again, with no change left to wake it
    task.cancel()
    await until(lambda: asyncio.all_tasks() <= before)
    assert task.cancelled()
