"""Only exact repetition is a loop, and waiting is never one."""

import random
import sys

import pytest

from tests.calls import call, command, edit, fenced, read, write
from workbench.agent import limits

WORDS = ["".join(random.Random(n).choices("abcdefghijklmnop", k=7)) for n in range(400)]
LONG = "".join(f"def f{n}(x):\n    return x + {n}\n\n\n" for n in range(300))
posix = pytest.mark.skipif(sys.platform == "win32", reason="uses a POSIX shell")


@pytest.fixture
def slow(monkeypatch):
    """As if the model were so slow that every repetition had cost time."""
    monkeypatch.setattr(limits, "CODE_SECONDS", 0)


@pytest.mark.parametrize(
    "answer",
    [
        f"Here it is:\n\n{fenced(LONG)}",
        "\n".join(f"{n}. Step {n}: look at the file again." for n in range(600)),
        "\n".join(f"- It can {word} a task for you." for word in WORDS),
    ],
    ids=["a quoted file", "numbered lines", "similar lines"],
)
async def test_an_answer_that_only_resembles_itself_is_whole(agent, server, project, slow, answer):
    project["big.py"] = LONG
    server.play(answer)
    assert (await agent.do("Print @big.py")).text == answer.strip()


async def test_a_long_file_may_be_written_out_again(agent, server, project, slow):
    project["big.py"] = LONG
    server.play(write("big.py", changed := LONG.replace("+ 299", "- 299")))
    await agent.do("Change @big.py")
    assert agent.states == ["done"] and project["big.py"] == changed


@pytest.mark.parametrize(
    ("row", "is_cut"),
    [
        ("I look at the file again. ", True),
        (" ".join(WORDS[:250]) + "\n", True),
        ("```\n\n", True),
        ("\n", True),
        (". . . .\n", False),
        ("~", False),
    ],
    ids=["a sentence", "a paragraph", "fences", "lines", "dots", "a rule"],
)
async def test_endless_prose_is_cut_and_a_drawing_is_not(agent, server, row, is_cut):
    server.play(f"Here:\n{row * max(3000 // len(row), 7)}End.", "Short.")
    assert ((await agent.do()).text == "Short.") == is_cut


async def test_code_that_repeats_is_cut_once_if_it_costs_time(agent, server, project, slow):
    server.play(*[write("a.csv", zeros := "0,0,0,0\n" * 500)] * 2)
    await agent.do()
    assert agent.states == ["failed", "done"] and project["a.csv"] == zeros
    assert "If that is meant" in agent.results[0].output


async def test_a_reply_that_keeps_making_the_same_calls_is_cut(agent, server, project):
    project["a"] = project["b"] = "1\n"
    server.play((read("a") + read("b")) * 50)
    await agent.do()
    assert len(agent.results) == 2 * limits.STOPPED_AT


@pytest.mark.parametrize(
    "steps",
    [
        [read("a")],
        [edit("a", "absent", "x")],
        [command("echo x >> log")],
        [edit("a", "1", "2"), edit("a", "2", "1")],
    ],
    ids=len,
)
async def test_the_same_steps_with_the_same_results_end_the_task(agent, server, project, steps):
    project["a"] = "1\n"
    server.play(*steps * 20)
    ending = await agent.do("@a")
    assert ending.outcome == "failed" and "stuck in a loop" in ending.text
    assert len(server.chats) == limits.STOPPED_AT * len(steps)
    assert "3 times, with the same result" in server.last_said(limits.WARNED_AT * len(steps))


@posix
@pytest.mark.parametrize(
    "steps",
    [
        [call("execute_command", command="sleep 60", background="true"), *[read("job:1")] * 7],
        [call("execute_command", command="sleep 60", background="true"), *[command("ls")] * 7],
        [command("sleep 0.01; echo pending")] * 7,
        [command(f"{sys.executable} -c 'import time; print(time.time() % 100)'")] * 7,
        [write("a.txt", f"{word}\n") + command("false") for word in WORDS[:7]],
        [edit("absent", word, "x") for word in WORDS[:9]],
    ],
    ids=["a job", "beside a job", "sleep", "a figure", "other edits", "other misses"],
)
async def test_waiting_and_trying_something_else_are_no_loop(agent, server, steps):
    server.play(*steps, "It has ended.")
    assert (await agent.do()).text == "It has ended." and "repeated" not in agent.notices
