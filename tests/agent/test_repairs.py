import textwrap

import pytest

from tests.calls import KILN, call, write

pytestmark = pytest.mark.usefixtures("small")

GET = 'def get(d):\n    return d.get("get")\n'
CALC = "def calc(x):\n    return x + 1\n"
AREA = "def area(r):\n    return 3 * r * r\n"
DOUBLE = "\n\ndef double(x):\n    return 2 * x\n"


@pytest.mark.parametrize(
    ("task", "name", "before", "written"),
    [
        ("Rename get to fetch", "a.py", GET, GET.replace("def get", "def fetch")),
        (
            "Rename calc to total and add a new calc",
            "a.py",
            CALC,
            CALC.replace("calc", "total") + "\n\n" + CALC.replace("+", "-"),
        ),
        (
            "Add a function double; area has pi wrong as well",
            "a.py",
            AREA,
            AREA.replace("3", "3.14") + DOUBLE,
        ),
        ("Add a label", "a.py", "x = 1\n", 'x = "name  : value"\n'),
        ("Add a row", "a.txt", "one\n", "one\nname  : value\n"),
        ("Add New at the top", "a.md", "# Old\n\none\n\ntwo\n", "# New\n"),
        ("Entferne double", "a.py", AREA + DOUBLE, AREA),
        ("Use them", "a.py", "x = 1\n", "print(sys.argv)\n"),
        ("Twice", "a.py", CALC, CALC + CALC.replace("+", "-")),
        ("Drop one", "a.py", GET + CALC + DOUBLE, GET + CALC.replace("1", "2")),
        ("Use an alias", "a.py", "X = int\n", "type X = int\n"),
        ("Explain it there", "tsconfig.json", "{}\n", "// strict\n{}\n"),
    ],
)
async def test_a_correct_reply_lands_as_written(
    agent, server, project, task, name, before, written
):
    project[name] = before
    server.play(write(name, written))
    await agent.do(f"{task} ({name})")
    assert project[name] == written and not agent.reviews[0].proposal.repairs


@pytest.mark.parametrize(
    ("name", "written", "mended"),
    [
        (
            "new.py",
            'def f():\n     """Doc.\n     More."""\n    return 3\n',
            'def f():\n    """Doc.\n     More."""\n    return 3\n',
        ),
    ],
)
async def test_what_is_broken_is_repaired_and_the_review_says_so(
    agent, server, project, name, written, mended
):
    project["kiln.py"] = KILN
    server.play(write(name, written))
    await agent.do("See kiln.py.")
    proposal = agent.reviews[0].proposal
    assert proposal.after == project[name] == mended
    assert proposal.warnings == proposal.repairs and len(proposal.repairs) == 1


async def test_definitions_that_the_model_means_to_go_are_not_put_back(agent, server, project):
    project["a.py"] = AREA
    server.play(*[write("a.py", CALC)] * 2)
    await agent.do("Ersetze area in a.py.")
    assert project["a.py"] == CALC


STEPS = (
    "RETRIES = 3\n\n\n"
    + "".join(f"def step_{n % 1000}():\n    return {n}\n\n\n" for n in range(-70, 80))
    + "print(1)\n"
)


@pytest.mark.parametrize("name", ["long.py", "kiln.py"])
async def test_a_part_that_is_sent_as_the_file_costs_the_rest_nothing(agent, server, project, name):
    project["long.py"], project["kiln.py"] = STEPS, KILN
    before = project.state()
    server.play(write(name, "def cool():\n    return 0\n"))
    await agent.do(f"Change cool and step_40 in {name}.")
    assert project.state() == before and "replace_definition" in agent.results[0].output


def long_class(name):
    methods = "".join(f"\n    def get_{n}(self):\n        return {n}\n" for n in range(20))
    return f"class {name}:\n    def __init__(self):\n        self.name = '{name}'\n{methods}"


CLASSES = "import re\n\n\n" + "\n\n".join(map(long_class, ["Box", "Bag", "Bin"]))
OPENING = "class Bag:\n    def __init__(self):\n        self.name = 'Bag'\n"
METHOD = "    def size(self):\n        return 7\n"


@pytest.mark.parametrize("task", ["Give Bag a method size().", "Bag needs size(), like get_3."])
@pytest.mark.parametrize(
    "written",
    [
        f"{OPENING}\n{METHOD}",
        f"class Bag:\n{METHOD}",
        f"class Bag:\n    # ... existing code ...\n\n{METHOD}",
        METHOD,
        textwrap.dedent(METHOD),
    ],
)
async def test_a_method_goes_into_the_long_class_that_was_shown(
    agent, server, project, task, written
):
    project["long.py"] = CLASSES
    server.play(call("replace_definition", path="long.py", content="\n" + written))
    await agent.do(f"long.py: {task}")
    assert "get_5" not in server.sent(0) and "'Box'" not in server.sent(0)
    before, _, after = project["long.py"].partition(f"\n{METHOD}")
    assert before + after == CLASSES and "class Bag" in before and "class Bin" in after


async def test_distant_definitions_are_shown_and_put_back_without_what_lies_between(
    agent, server, project
):
    project["long.py"] = STEPS
    written = "def step_7():\n    return math.e\n\n\ndef step_70():\n    return 0\n"
    server.play(call("replace_definition", path="long.py", content=f"import math\n\n{written}"))
    await agent.do("Change step_7 and step_70 in long.py.")
    assert "return 70" in server.sent(0) and "return 8" not in server.sent(0)
    changed = STEPS.replace("return 7\n", "return math.e\n").replace("return 70", "return 0")
    assert project["long.py"] == f"import math\n{changed}"


async def test_a_placeholder_in_a_function_goes_back(agent, server, project):
    project["long.py"], code = STEPS, "def step_7():\n    # ... existing code ...\n    pass\n"
    server.play(call("replace_definition", path="long.py", content=code))
    await agent.do("Change step_7 in long.py.")
    assert "stands in for code" in agent.results[0].output and not agent.reviews
