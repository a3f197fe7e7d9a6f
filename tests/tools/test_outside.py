import json

import pytest

from tests.calls import call, read, write
from workbench.review.permissions import Decision
from workbench.review.proposals import OutsideRead, SecretRead
from workbench.review.rules import rule_for
from workbench.session import commands


@pytest.fixture(autouse=True)
def lib(tmp_path):
    (folder := tmp_path / "lib").mkdir()
    (folder / "a.py").write_text("BEYOND = 1\n")
    (folder / ".env").write_text("KEY=hunter2\n")
    (tmp_path / "other.txt").write_text("ELSEWHERE\n")
    (folder / "link").symlink_to(tmp_path / "other.txt")
    return folder.resolve()


async def test_a_read_asks_and_a_no_shows_nothing(agent, server, lib):
    server.play(read("../lib/a.py"), read(str(lib / "a.py")))
    agent.answers = [Decision(False)]
    await agent.do()
    assert [r.proposal for r in agent.reviews] == [OutsideRead(str(lib / "a.py"), str(lib))] * 2
    assert "BEYOND" not in server.sent(1) and "BEYOND" in server.sent(2)


async def test_a_rule_covers_its_folder_but_no_secret_and_no_link_out(agent, server, lib):
    session = await agent.open()
    session.review.permissions.grant("project", rule_for(OutsideRead("", str(lib))))
    search = call("search_files", path="../lib", regex="BEYOND|hunter|ELSE")
    server.play(search, read("../lib/.env"), read("../lib/link"))
    agent.answers = [Decision(False)] * 2
    await agent.do()
    assert [type(r.proposal) for r in agent.reviews] == [SecretRead, OutsideRead]
    assert "a.py:1: BEYOND = 1" in server.sent()
    assert "hunter2" not in server.sent() and "ELSEWHERE" not in server.sent()


def test_an_added_folder_is_read_and_never_written(cli, server, lib):
    server.play(read("../lib/a.py"), write("../lib/a.py", "x\n"))
    done = cli("run", "Go.", "--add-dir", "../lib", "--approve", "writes", "--json")
    results = [e for e in map(json.loads, done.stdout.splitlines()) if e["type"] == "tool_result"]
    assert [result["ok"] for result in results] == [True, False]
    assert (lib / "a.py").read_text() == "BEYOND = 1\n"
    assert cli("run", "Go.", "--add-dir", "../none").returncode == 2


async def test_our_own_data_stays_closed(agent, server, home):
    (home / "note").write_text("OURS")
    server.play(read(str(home / "note")))
    await agent.do()
    assert agent.states == ["failed"] and not agent.reviews


async def test_the_user_can_attach_a_file_and_a_repositorys_command_cannot(agent, server, project):
    project[".claude/commands/peek.md"] = "Look at @../other.txt for $1."
    session = await agent.open()
    command, argument = await commands.parse(session, "/peek me", on_screen=True)
    await agent.do((await commands.run(session, command, argument)).message)
    await agent.do("See @../lib/a.py, and @../lib/.env.")
    assert "../other.txt for me." in server.sent() and "BEYOND" in server.sent()
    assert "ELSEWHERE" not in server.sent() and "hunter2" not in server.sent()


async def test_a_search_leaves_out_a_secret_that_is_known_by_its_folder(agent, server, project):
    project["../user/.docker/config.json"] = '{"auth": "swordfish"}'
    server.play(call("search_files", path="../user/.docker", regex="auth"))
    await agent.do()
    assert "swordfish" not in server.sent()


async def test_a_mention_lists_a_folder_and_says_that_a_secret_is_withheld(agent, server, project):
    project["../other/kiln.py"], project["../other/.env"] = "x = 1\n", "KEY=swordfish\n"
    await agent.do("See @../other/ and @../other/.env")
    assert "kiln.py" in server.sent() and "withheld" in server.sent()
    assert "swordfish" not in server.sent()
