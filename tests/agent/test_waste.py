"""Replies that are stopped, and requests that are spared."""

import random

import pytest

from tests.calls import edit, write
from tests.sealing import FIXED, UNITTEST, lay_out
from workbench.agent import mended
from workbench.context import circling, retyping

WORDS = ["".join(random.Random(n).choices("abcdefghijklmnop", k=7)) for n in range(400)]
LONG = "".join(
    f"def {a}():\n    return {b!r}\n" for a, b in zip(WORDS[:200], WORDS[200:], strict=True)
)
CHANGED = LONG.replace(WORDS[205], "new")


@pytest.fixture
def slow(monkeypatch):
    """As if every token took long enough to be worth saving."""
    monkeypatch.setattr(retyping, "_LEAST_SAVED", 0)
    monkeypatch.setattr(circling, "_CODE_SECONDS", 0)


@pytest.mark.parametrize("reply", [write("a.py", CHANGED), f"a.py\n```py\n{CHANGED}```\n"], ids=len)
async def test_retyping_a_long_file_is_stopped_once(agent, server, project, slow, reply):
    project["a.py"] = LONG
    server.play(reply, write("a.py", CHANGED))
    await agent.do("Change @a.py")
    assert agent.states == ["failed", "done"] and project["a.py"] == CHANGED
    assert "replace_definition" in agent.results[0].output
    assert server.sent(1).count(WORDS[150]) == 1


@pytest.mark.parametrize(("name", "text"), [("b.py", LONG), ("a.py", LONG.upper())], ids=len)
async def test_a_copy_and_a_true_rewrite_are_no_retyping(agent, server, project, slow, name, text):
    project["a.py"] = LONG
    server.play(write(name, text.replace("DEF", "def").replace("RETURN", "return")))
    await agent.do("Change @a.py")
    assert "retyping" not in server.sent()


@pytest.mark.parametrize(
    "line", ["Step {n}: I look at the file again.", "- It can {w} a task for you."]
)
async def test_prose_that_goes_round_with_variations_is_cut(agent, server, line):
    lines = (line.format(n=n, w=WORDS[n * n % 41]) for n in range(600))
    server.play("\n".join(lines), "Short.")
    assert (await agent.do()).text == "Short." and "circles" in agent.notices


async def test_a_file_that_goes_round_is_stopped_but_gets_through_if_it_is_meant(
    agent, server, project, slow
):
    css = "".join(f".item-{n} {{\n  margin: {n}px;\n}}\n" for n in range(200))
    server.play(*[write("a.css", css)] * 2)
    await agent.do()
    assert agent.states == ["failed", "done"] and project["a.css"] == css


async def test_version_after_version_of_one_file_is_cut(agent, server):
    server.play("".join(write("a.txt", f"{word}\n") for word in WORDS[:50]))
    await agent.do()
    assert len(agent.results) < 6


@pytest.mark.parametrize(
    ("task", "is_done"),
    [
        ("The tests fail.", True),
        ("The tests fail in calc.py. Note the fix in NEWS.md.", False),
        ("The tests fail. Mend `add`, and write `add_all` too.", False),
    ],
)
async def test_a_fix_that_mends_the_tests_ends_the_task(agent, server, project, task, is_done):
    lay_out(project)
    project["NEWS.md"] = "# News\n"
    server.play(write("calc.py", FIXED), edit("NEWS.md", "# News", "# Fixed"))
    ending = await agent.do(task, test_command=UNITTEST)
    assert ending.outcome == "finished"
    assert (len(server.chats) == 1 and mended.WORDS in ending.text) == is_done


@pytest.mark.parametrize(
    ("row", "is_cut"), [("```\n\n", True), ("\n", True), (". . . .\n", False), ("~", False)]
)
async def test_endless_empty_lines_are_cut_and_a_drawing_is_not(agent, server, row, is_cut):
    server.play(f"Here:\n{row * 900}End.", "Short.")
    assert ((await agent.do()).text == "Short.") == is_cut
