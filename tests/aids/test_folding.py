import importlib
import inspect
import random

import pytest

from tests.aids.test_mending import STEPS
from tests.calls import call, write
from workbench.aids.folding import folded
from workbench.code import docstrings, parts, syntax
from workbench.context.mentions import of_file

pytestmark = pytest.mark.usefixtures("small")

REST = "\n    For example::\n\n        >>> half(4)\n        2\n"
HALF = f'def half(n):\n    """\n    Halve it.\n{REST}    """\n    return n / 2\n'
SHORT = HALF.replace(REST, "")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("written", "lands"),
    [
        (SHORT.replace("/", "//"), HALF.replace("/", "//")),
        ('def half(n):\n    """Halve it."""\n    return n // 2\n', HALF.replace("/", "//")),
        (SHORT.replace("it.", "n."), HALF.replace("it.", "n.")),
        (SHORT.replace("def half", "def halve"), HALF.replace("def half", "def halve")),
        (HALF.replace("/", "//"), HALF.replace("/", "//")),
        ("def half(n):\n    return n / 2\n", "def half(n):\n    return n / 2\n"),
    ],
)
async def test_what_was_not_shown_of_a_docstring_is_kept(
    agent, server, project, written, lands, newline
):
    project["long.py"] = (HALF + "\n\n" + STEPS).replace("\n", newline)
    server.play(write("long.py", written))
    await agent.do("Change half in long.py.")
    assert "Halve it." in server.sent(0) and "For example" not in server.sent(0)
    assert project["long.py"] == (lands + "\n\n" + STEPS).replace("\n", newline)


async def test_the_review_names_it_for_any_tool(agent, server, project):
    project["long.py"] = HALF + STEPS
    server.play(call("replace_definition", path="long.py", content=SHORT.replace("/", "//")))
    await agent.do("Change half in long.py.")
    assert "docstring" in agent.reviews[0].proposal.repairs[0] and REST in project["long.py"]


@pytest.mark.parametrize("task", ['In half, "For example" must go.', "@long.py:1-10 Shorten it."])
async def test_a_docstring_that_the_task_points_at_is_shown_and_can_be_cut(
    agent, server, project, task
):
    project["long.py"] = HALF + STEPS
    server.play(write("long.py", SHORT))
    await agent.do(f"{task} See long.py")
    assert "half(4)" in server.sent(0) and project["long.py"] == SHORT + STEPS


@pytest.mark.parametrize("module", ["statistics", "difflib", "ipaddress", "textwrap"])
def test_a_folded_definition_that_is_copied_gives_the_same_file(module):
    text = inspect.getsource(importlib.import_module(module))
    found = [d for d in syntax.definitions("a.py", text) if len(d.lines) in range(12, 80)]
    hidden = 0
    for definition in random.Random(1).sample(found, 5):
        lines = definition.lines
        whole = of_file("a.py", text, 10**6, lines.start + 1, lines.stop)
        shown = folded(whole, "a.py", text, "", 0).text
        hidden += shown != whole.text
        placed = parts.in_place("a.py", text, lines, shown)
        assert docstrings.restored("a.py", text, placed, shown) == text
    assert hidden
