import json

import pytest

from tests.aids.conftest import answer
from tests.calls import call, edit
from tests.sealing import BROKEN, FIXED, TESTS, UNITTEST, needs_a_seal
from workbench import events
from workbench.agent import resampling

pytestmark = [needs_a_seal, pytest.mark.usefixtures("small")]

TASK = "The suite fails."
ADD = '''def add(a, b):
    """The sum."""
    # Both are numbers.
    if a is None:
        raise ValueError(a)
    total = a
    total -= b
    return total
'''
OTHERS = "".join(f"\n\ndef part{n}(a, b):\n    total = a\n    total -= b\n" for n in range(40))
LONG = ADD + OTHERS + "\n\ndef neg(a):\n    return -a\n"
MENDED = LONG.replace("total -= b", "total += b", 1)
MISS = edit("calc.py", "    return total", "    return -total") + "Done."


def line(wrong, right):
    return json.dumps({"wrong": wrong, "why": "It subtracts.", "right": right})


def allowed(chat):
    return chat["format"]["properties"]["wrong"]["enum"]


@pytest.fixture
async def session(agent, project):
    project["calc.py"], project["test_calc.py"] = LONG, TESTS
    session = await agent.open(test_command=UNITTEST)
    await session.review.choose_trials(True)
    return session


async def test_lines_are_tried_until_the_tests_pass(agent, session, server, project):
    tries = line("total = a", "total = a"), line("return total", "return 0")
    server.play(MISS, *tries, line("total -= b", "total += b"))
    assert (await session.prompt(TASK)).outcome == "finished"
    assert [review.proposal.after for review in agent.reviews] == [MENDED]
    assert project["calc.py"] == MENDED and len(server.chats) == 5
    ran = ["def add(a, b):", "if a is None:", "total = a", "total -= b", "return total"]
    assert allowed(server.chats[1]) == ran
    assert allowed(server.chats[3]) == ["def add(a, b):", "if a is None:", "total -= b"]
    (reply,) = agent.all(events.Reply)
    assert reply.prose == "It subtracts."
    assert all(server.sent(at).startswith(server.sent(0)) for at in range(4))


async def test_a_file_keeps_its_line_ends(session, server, project):
    project["calc.py"] = LONG.replace("\n", "\r\n")
    server.play(MISS, line("total -= b", "  total += b\n"))
    await session.prompt(TASK)
    assert project["calc.py"] == MENDED.replace("\n", "\r\n")


async def test_a_call_in_place_of_the_json_counts_as_a_try(session, server, project):
    server.play(MISS, call("replace_definition", path="calc.py", content=ADD.replace("-=", "+=")))
    await session.prompt(TASK)
    assert project["calc.py"] == MENDED and len(server.chats) == 3


async def test_a_slow_write_gives_way_only_once(agent, session, server, project, monkeypatch):
    monkeypatch.setattr(resampling, "WRITE_SECONDS", -1)
    fix = call("replace_definition", path="calc.py", content=ADD.replace("-=", "+="))
    server.play(fix, answer("fix"), "No line is wrong.", fix)
    assert (await session.prompt(TASK)).outcome == "finished"
    assert [bool(chat.get("format")) for chat in server.chats] == [False, True, True, False]
    assert [result.ok for result in agent.results] == [False, True]
    assert project["calc.py"] == MENDED


@pytest.mark.parametrize("seconds", [-1, 60], ids=["slow", "quick"])
async def test_a_fix_does_not_displace_another_wish(session, server, project, monkeypatch, seconds):
    monkeypatch.setattr(resampling, "WRITE_SECONDS", seconds)
    twice = "def twice(a):\n    return 2 * a\n"
    wish = call("replace_definition", path="calc.py", content=twice) + "Done."
    fix, other = line("total -= b", "total += b"), answer("other")
    server.play(wish, *((other, wish) if seconds < 0 else (fix, other)))
    await session.prompt("I also need to double a number.")
    assert project["calc.py"] == f"{LONG}\n\n{twice}"


async def test_a_slow_code_block_gives_way_too(session, server, project, monkeypatch):
    monkeypatch.setattr(resampling, "WRITE_SECONDS", -1)
    server.play(f"```python\n{ADD}```\n", answer("fix"), line("total -= b", "total += b"))
    await session.prompt(TASK)
    assert project["calc.py"] == MENDED and len(server.chats) == 3


async def test_a_slow_write_of_another_file_is_not_cut(session, server, project, monkeypatch):
    monkeypatch.setattr(resampling, "WRITE_SECONDS", -1)
    server.play(call("write_to_file", path="NOTES.txt", content="Sums\n"))
    await session.prompt(TASK)
    assert project["NOTES.txt"] == "Sums\n"


async def test_a_short_file_is_rewritten_at_any_pace(session, server, project, monkeypatch):
    monkeypatch.setattr(resampling, "WRITE_SECONDS", -1)
    project["calc.py"] = BROKEN
    server.play(call("write_to_file", path="calc.py", content=FIXED))
    await session.prompt(TASK)
    assert project["calc.py"] == FIXED and len(server.chats) == 1


async def test_a_secret_in_a_suspect_line_is_not_sent(agent, server, project):
    key = "sk-live-4f9a27c1d8e6b3057a1c"
    project[".env"] = f"SHOP_API_KEY={key}\n"
    project["calc.py"] = LONG.replace("    total = a\n", f"    total = '{key}' and a\n", 1)
    project["test_calc.py"] = TESTS
    session = await agent.open(test_command=UNITTEST)
    await session.review.choose_trials(True)
    server.play(MISS, line("total -= b", "total += b"))
    await session.prompt(TASK)
    assert "total -= b" in allowed(server.chats[1]) and key not in json.dumps(server.chats)
    assert f"'{key}' and a\n    total += b" in project["calc.py"]
