import json

import pytest

from tests.aids.conftest import last_said
from tests.calls import finish, write
from tests.stand_in import Reply
from workbench.agent.permissions import Decision

pytestmark = pytest.mark.usefixtures("small")


def plan(*files):
    return json.dumps({"files": files})


async def test_a_project_is_listed_and_then_written_in_turn(agent, server, project):
    names = ["index.html", "app.js", "run.sh", "README.md"]
    server.play(plan(*names[:2], "../out.js"), *(write(name, "x\n") + finish() for name in names))
    assert (await agent.do("Mach eine To-do-App")).outcome == "finished"
    assert ["format" in chat for chat in server.chats] == [True, False, False, False, False]
    assert all(f"Write {name}." in last_said(server, n) for n, name in enumerate(names, 1))
    server.play(plan("schema.sql"), write("schema.sql", "y\n") + finish())
    await agent.do("テーブル定義のSQLがないよ")
    assert sorted(project.state()) == sorted([*names, "schema.sql"])


async def test_a_rejection_ends_the_list(agent, server, project):
    server.play(plan("a.py", "b.py"), write("a.py", "x = 1\n"))
    agent.answers = [Decision(False)]
    await agent.do("Make it.")
    assert len(server.chats) == 3 and not project.state()


async def test_a_question_is_answered_and_a_reply_that_is_no_list_counts(agent, server, project):
    server.play(plan(), "Because.", write("a.py", "x = 1\n"))
    assert (await agent.do("Why?")).text == "Because."
    await agent.do("Make it.")
    assert project["a.py"] == "x = 1\n"


async def test_an_existing_project_is_asked_for_no_list(agent, server, project):
    project["a.py"] = ""
    await agent.do("Why?")
    assert "format" not in server.chats[0] and "JSON" not in server.sent()


async def test_a_server_that_refuses_everything_is_asked_only_twice(agent, server):
    server.play(*[Reply(fault="Invalid API Key", status=401)] * 9)
    assert "OPENAI_API_KEY" in (await agent.do()).text and len(server.chats) == 2
