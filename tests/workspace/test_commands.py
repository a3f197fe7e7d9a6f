import asyncio
import sys
import time

import psutil
import pytest

from tests.calls import command, read
from tests.conftest import until
from workbench.workspace.commands import Jobs
from workbench.workspace.output import Output


def gone(project, name="pid"):
    try:
        return psutil.Process(int(project[name])).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_a_command_gets_no_input_and_the_projects_environment(
    agent, server, project, monkeypatch
):
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin:/usr/bin:/bin")
    project[".venv/bin/marker"] = ""
    server.play(command('cat; echo "$PATH"'))
    await agent.do()
    path = agent.results[0].output.split("\n")[1].split(":")
    assert path[0] == str(project.root / ".venv/bin")
    assert sys.prefix == sys.base_prefix or f"{sys.prefix}/bin" not in path


async def test_the_time_limit_kills_the_whole_tree(agent, server, project):
    server.play(command("sleep 100 & echo $! > pid; echo started; wait"))
    await agent.do(command_timeout=1)
    assert "Timed out" in agent.results[0].output and "started" in agent.results[0].output
    await until(lambda: gone(project))


async def test_an_interrupt_kills_the_whole_tree(agent, server, project):
    server.play(command("(trap '' INT TERM; sleep 100) & echo $! > pid; wait"))
    task = asyncio.create_task(agent.do())
    await until(lambda: "pid" in project and project["pid"])
    task.cancel()
    await until(lambda: gone(project) and task.done())


@pytest.mark.parametrize("turns", range(1, 6))
async def test_an_interrupt_while_the_command_starts_leaves_nothing_running(project, turns):
    task = asyncio.create_task(
        Jobs(project.root, "utf-8").run("sleep 100 & echo $! > pid; wait", 100, print)
    )
    for _ in range(turns):
        await asyncio.sleep(0)
    time.sleep(0.2)  # the shell gets ahead of the event loop
    task.cancel()
    await until(
        lambda: task.done() and ("pid" not in project or not project["pid"] or gone(project))
    )


async def test_a_background_child_does_not_hang_the_loop_and_ends_with_us(agent, server, project):
    server.play(command("sleep 100 & echo $! > pid"))
    await agent.do()
    assert not gone(project) and "job:1" in agent.results[0].output
    await agent.session.close()
    await until(lambda: gone(project))


async def test_the_model_can_read_a_command_that_was_left_running(agent, server, project):
    session = await agent.open()
    server.play(command("until [ -e go ]; do sleep 0.05; done; echo later; sleep 100"))
    task = asyncio.create_task(agent.do())
    await until(lambda: session.jobs.foreground)
    session.jobs.foreground.to_background()
    await task
    project["go"] = ""
    await until(lambda: session.jobs.background[1].output.length)
    server.play(read("job:1"))
    await agent.do()
    assert "Still running" in agent.results[1].output and agent.results[1].output.endswith(
        "later\n"
    )


def test_huge_output_keeps_its_head_tail_and_causes():
    output, noise = Output(), "error: ノイズ\n" * 50_000
    for text in ("first\n", noise, "Caused ", "by: the real one\n", noise, "last\n"):
        output.add(text)
    for limit in (2000, 16_000):
        digest = output.digest(limit)
        assert len(digest.encode()) <= limit
        assert (
            digest.startswith("first")
            and digest.endswith("last\n")
            and "Caused by: the real one" in digest
        )
