import pytest

from tests.aids.conftest import KILN, answer
from tests.calls import write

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
        (
            "new.py",
            "print(cool(), sys.argv)\n",
            "from kiln import cool\nimport sys\nprint(cool(), sys.argv)\n",
        ),
        ("kiln.py", "def cool():\n    return 3\n", KILN.replace("2", "3")),
    ],
)
async def test_what_is_broken_is_repaired_and_the_review_says_so(
    agent, server, project, name, written, mended
):
    project["kiln.py"] = KILN
    server.play(write(name, written), answer("stay"))
    await agent.do("See kiln.py.")
    proposal = agent.reviews[0].proposal
    assert proposal.after == project[name] == mended
    assert proposal.warnings == proposal.repairs and len(proposal.repairs) == 1


async def test_definitions_that_the_model_means_to_go_are_not_put_back(agent, server, project):
    project["a.py"] = AREA
    server.play(write("a.py", CALC), answer("go"))
    await agent.do("Ersetze area in a.py.")
    assert project["a.py"] == CALC


STEPS = (
    "RETRIES = 3\n\n\n"
    + "".join(f"def step_{n % 1000}():\n    return {n}\n\n\n" for n in range(-70, 80))
    + "print(1)\n"
)


@pytest.mark.parametrize(
    ("task", "written", "old", "new"),
    [
        ("Make step_40 return 0.", "def step_40():\n    return 0\n", "return 40", "return 0"),
        ("Rename step_40 to leap.", "def leap():\n    return 40\n", "step_40", "leap"),
        (
            "Add last.",
            "def last():\n    pass\n",
            "return 79\n",
            "return 79\n\n\ndef last():\n    pass\n",
        ),
        ("RETRIES soll 5 sein.", "RETRIES = 5\n\n\ndef step_930():\n", "S = 3", "S = 5"),
    ],
)
async def test_a_rewritten_excerpt_goes_back_into_its_file(
    agent, server, project, task, written, old, new
):
    project["long.py"] = STEPS
    server.play(write("long.py", written))
    await agent.do(f"long.py: {task}")
    assert project["long.py"] == STEPS.replace(old, new)
