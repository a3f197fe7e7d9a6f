"""Tasks that build on each other, collide, and land as commits."""

import asyncio
import threading

import pytest

from tests.calls import edit, finish, read, write
from tests.conftest import until
from tests.sealing import FIXED, UNITTEST, lay_out, needs_a_seal
from tests.session.test_queue import LINES, listed, worked
from tests.stand_in import Reply
from workbench.review.permissions import Decision

pytestmark = needs_a_seal
LAND_ALL = ("queue", "land", "all", "--approve", "writes", "--commit")


@pytest.fixture(autouse=True)
def quick_tests(home):
    (home / "settings.toml").write_text(f"test_command = '{UNITTEST}'")


def run(cli, *tasks):
    for task in tasks:
        assert cli("queue", "add", *task).returncode == 0
    assert cli("queue", "run").returncode == 0


def test_three_tasks_land_as_three_commits(server, project, git, cli):
    lay_out(project)
    git("add", ".")
    git("commit", "-qm", "Add sums")
    project["mine.txt"] = "staged\n"
    git("add", "mine.txt")
    server.play(write("calc.py", FIXED) + finish(), write("a.md", "One.\n") + finish())
    server.play(read("a.md"), edit("a.md", "One.", "One.\nTwo.") + finish())
    run(cli, ["Fix $(the) calc.py"], ["Write a note"], ["--after", "2", "Add to the note"])
    assert "1| One." in server.sent() and "a.md" not in project
    assert "Land that first" in cli("queue", "land", "3", "--approve", "writes").stderr
    assert cli(*LAND_ALL).returncode == 0 and not listed(cli)
    assert git("log", "-3", "--reverse", "--format=%s", "--numstat").split("\n") == [
        *("Fix $(the) calc.py", "", "1\t1\tcalc.py"),
        *("Write a note", "", "1\t0\ta.md"),
        *("Add to the note", "", "1\t0\ta.md", ""),
    ]
    assert git("status", "--short", "-uno") == "A  mine.txt\n"


def test_a_commit_never_takes_the_users_own_edit(server, project, git, cli):
    lay_out(project)
    git("add", ".")
    git("commit", "-qm", "Add sums")
    server.play(write("calc.py", FIXED) + finish())
    run(cli, ["Fix calc.py"])
    project["calc.py"] += "\n# mine\n"
    before, landing = project["calc.py"], cli(*LAND_ALL)
    assert landing.returncode == 1 and "calc.py" in landing.stderr
    assert project["calc.py"] == before and len(listed(cli)) == 1


def test_a_hook_that_refuses_stops_the_rest_and_loses_nothing(server, project, git, cli):
    lay_out(project)
    project[".git/hooks/pre-commit"] = "#!/bin/sh\necho not today; exit 1\n"
    (project.root / ".git/hooks/pre-commit").chmod(0o755)
    server.play(write("a.md", "A\n") + finish(), write("b.md", "B\n") + finish())
    run(cli, ["One"], ["Two"])
    landing = cli(*LAND_ALL)
    assert landing.returncode == 1 and "not today" in landing.stderr
    assert "a.md" in project and [task["id"] for task in listed(cli)] == ["2"]


async def test_additions_at_one_place_are_warned_of_and_can_both_be_kept(agent, server, project):
    project["log"] = LINES
    for word in ("one", "two", "three"):
        server.play(edit("log", "line 3", f"line 3\n{word}") + finish())
    server.play(edit("log", "line 7", "last") + finish())
    queue = await worked(agent, "A", "B", "C", "D")
    warnings = [row.warning for row in await queue.rows()]
    assert "collides with task 2 in log" in warnings[0] and not warnings[3]
    assert (await queue.review("1")).landed and (await queue.review("2")).landed
    assert project["log"] == LINES.replace("line 3\n", "line 3\none\ntwo\n")
    agent.answers = [Decision(False)]
    assert (await queue.review("3")).sent_back and "three" not in project["log"]


def test_a_secret_file_is_not_committed_unseen(server, project, git, cli):
    server.play(write(".env.prod", "KEY=abc\n") + write("a.md", "A\n") + finish())
    lay_out(project)
    run(cli, ["One"])
    assert "passwords or keys" in cli(*LAND_ALL).stderr
    assert git("log", "--format=%s") == "Light the kiln\n"


async def later(agent, text):
    queue = agent.session.queue
    await queue.add(text, after="1")
    await queue.run(agent.session.model, 1, lambda _: None)
    return (await queue.rows())[-1]


async def test_a_task_that_adds_nothing_to_the_earlier_one_has_failed(agent, server, project):
    server.play(write("a.md", "A\n") + finish(), finish("No need."))
    await worked(agent, "One")
    row = await later(agent, "Two")
    assert (row.status, row.size) == ("failed", "") and "changed nothing" in row.last_words


async def test_a_later_task_sees_the_users_edit_since_the_earlier_one(agent, server, project):
    project["log"] = LINES
    server.play(edit("log", "line 1", "first") + finish(), read("log"))
    await worked(agent, "One")
    project["log"] = LINES.replace("line 7", "mine")
    await later(agent, "Two")
    assert "first" in server.last_said(2) and "mine" in server.last_said(2)


async def test_the_earlier_task_may_land_while_the_later_one_runs(agent, server, project):
    held = Reply(finish(), gate=threading.Event())
    server.play(write("a.md", "One.\n") + finish(), edit("a.md", "One.", "Two."), held)
    server.play(finish())
    queue = await worked(agent, "One")
    running = asyncio.create_task(later(agent, "Two"))
    await until(lambda: len(server.chats) == 3)
    assert (await queue.review("1")).landed
    held.gate.set()
    await running
    assert (await queue.review("2")).landed and project["a.md"] == "Two.\n"
