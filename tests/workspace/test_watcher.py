import asyncio
import os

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
