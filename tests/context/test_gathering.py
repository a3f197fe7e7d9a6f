import pytest

from tests.calls import call
from tests.stand_in import MODEL
from workbench import events
from workbench.models import profiles
from workbench.models.pace import Pace


@pytest.fixture
def small(server):
    server.models[MODEL].parameters = 10**9


def filler(count, word="step"):
    return "".join(f"def {word}_{n}():\n    return {n}\n\n\n" for n in range(count))


def invoices(count):
    """Functions that all fit the words of a task alike, and are too many to show."""
    body = "    # Round the invoice total.\n" + "    value += 1\n" * 40
    return "".join(f"def way_{n}(value):\n{body}    return 'way {n}'\n\n\n" for n in range(count))


async def test_a_small_model_gets_only_the_part_that_matters(agent, server, project, small):
    project["long.py"] = "".join(f"def step_{n}():\n    return {n}\n\n\n" for n in range(200))
    await agent.do("Make step_77 in long.py return 0.")
    assert "return 77" in server.sent(0) and "return 78" not in server.sent(0)
    assert agent.all(events.UserMessage)[0].attachments[0].part == events.Part(309, 310, 800)


@pytest.mark.parametrize(
    "task",
    ['It says "Good mornin".', "Da steht „Good mornin“.", "「Good mornin」と出る", "greetを直して"],
)
async def test_a_quoted_text_or_a_defined_name_finds_its_file(agent, server, project, task):
    project["a.py"], project["b.py"] = (
        "def greet():\n    print('Good mornin, all')\n",
        "UNRELATED\n",
    )
    await agent.do(task)
    assert "Good mornin, all" in server.sent(0) and "UNRELATED" not in server.sent(0)


@pytest.mark.parametrize("files", [2, 9])
async def test_with_no_clue_a_small_model_gets_a_tiny_project(agent, server, project, small, files):
    for number in range(files):
        project[f"f{number}.py"] = "POSTAGE = 5\n"
    await agent.do("Es ist zu teuer.")
    assert server.sent(0).count("POSTAGE") == (2 if files == 2 else 0)


@pytest.mark.parametrize(
    ("test", "imports", "module"),
    [
        ("tests/test_a.py", "from shop import total\n", "src/shop/cart.py"),
        ("test/a.test.js", "const { total } = require('../lib');\n", "lib/cart.js"),
    ],
)
async def test_a_test_brings_the_code_that_it_uses(agent, server, project, test, imports, module):
    code = "def total(): 'THE CODE'" if module.endswith("py") else "function total() { 'THE CODE' }"
    project[test], project[module], project["other.py"] = imports, code, "# UNRELATED\n"
    await agent.do(f"{test} ist rot.")
    assert "THE CODE" in server.sent(0) and "UNRELATED" not in server.sent(0)


async def test_a_named_test_does_not_hide_a_named_function(agent, server, project):
    project["test_a.py"] = "def test_total():\n    pass\n"
    project["a.py"] = "def total():\n    return 'THE CODE'\n"
    await agent.do("test_total fails: total is wrong.")
    assert "THE CODE" in server.sent(0) and "def test_total" in server.sent(0)


async def test_a_description_finds_a_definition_by_its_comments_and_strings(agent, server, project):
    late = 'def fee(days):\n    """The charge for a late return."""\n    return days * 7041\n'
    project["a.py"], project["b.py"] = filler(200) + late + filler(200, "other"), filler(99)
    await agent.do("The charge is too high when a book comes back late, as in loans.csv.")
    assert "7041" in server.sent(0) and "return 50" not in server.sent(0)


async def test_a_re_export_leads_to_the_definition(agent, server, project):
    project["shop/__init__.py"] = "from shop.inner import sum_up as grand_total\n"
    project["shop/inner.py"] = filler(200) + "def sum_up():\n    return 7041\n"
    await agent.do("grand_total is wrong.")
    assert "7041" in server.sent(0)


@pytest.mark.parametrize("definition", ["def net_price(x):\n    return x\n", ""])
async def test_a_name_brings_its_uses_even_if_nothing_defines_it(
    agent, server, project, definition
):
    project["a.py"] = definition
    for name in "bc":
        project[f"{name}.py"] = filler(200) + f"def f():\n    return net_price('{name}')\n"
    await agent.do("net_price → price")
    assert all(f"net_price('{name}')" in server.sent(0) for name in "bc")


async def test_an_addition_gets_the_neighbours_that_it_names(agent, server, project):
    project["a.py"] = filler(300)
    project["b.py"] = "def roman(n):\n    return hex(n) + 'UNRELATED'\n"
    await agent.do("Add a function beside step_120 and step_121. Use hex().")
    assert "return 120" in server.sent(0) and "return 121" in server.sent(0)
    assert "UNRELATED" not in server.sent(0)


@pytest.mark.parametrize("size", [10**9, 3 * 10**10])
async def test_a_word_in_an_answer_is_no_name(agent, server, project, size):
    server.models[MODEL].parameters = size
    project["v.rs"] = "struct V(u32);\n\nimpl V {\n    fn new() -> V {\n        V(7041)\n    }\n}\n"
    project["a.rs"] = project["b.rs"] = project["c.rs"] = "fn scale() {}\n"
    server.play("Should it change its argument, or return a new one?")
    await agent.do("Change a.rs.")
    await agent.do("return new")
    assert agent.all(events.UserMessage)[1].shown_files == []


async def test_what_is_shown_follows_the_pace(agent, server, project):
    project["a.py"], shown = invoices(40), []
    for bytes_a_second in (10, 100, 10_000):
        for _ in range(5):
            await Pace(server.url).note(MODEL, bytes_a_second * 1000, 1000)
        await agent.open()
        await agent.do("The invoice total is rounded down.")
        await agent.session.close()
        shown.append(server.last_said(-1).count("# Round"))
    agent.session = None
    assert 0 < shown[0] < shown[1] < shown[2]


@pytest.mark.parametrize("off", ["handover", "map", "baseline"])
async def test_each_part_can_be_turned_off_by_its_name(agent, server, project, off):
    profiles.assign(MODEL, [f"aids_off={off}"])
    project["a.py"], project["zebra.py"] = "def net_price():\n    return 7041\n", ""
    await agent.do("net_price is wrong.", test_command="echo a.py:2: It 'broke'; false")
    marks = {"handover": "7041", "map": "zebra.py", "baseline": "It broke"}
    assert [name for name, mark in marks.items() if mark not in server.last_said(0)] == [off]


async def test_a_link_that_leads_in_a_circle_is_only_listed(agent, server, project):
    (project.root / "circle").symlink_to("circle")
    server.play(call("list_files", path="."))
    assert (await agent.do("Hallo.")).outcome == "finished" and "circle" in agent.results[0].output


async def test_a_function_that_is_cut_keeps_its_heading(agent, server, project):
    body = "".join(f"    total += weight * {n}\n" for n in range(600))
    project["scale.py"] = f"def weigh(\n    weight,\n    total=7,\n):\n{body}"
    await agent.do("ValueError: too heavy\n  at scale.py:500")
    assert "total=7" in server.sent(0) and "weight * 495\n" in server.sent(0)
    assert "weight * 100\n" not in server.sent(0)


async def test_the_parameters_of_a_signature_bring_no_namesakes(agent, server, project):
    project["a.py"] = filler(60) + "def look_up(key):\n    return 'THE CODE'\n"
    project["b.py"] = filler(60, "hop") + "def dry_run():\n    return 'UNRELATED'\n"
    await agent.do("look_up(key, dry_run=False)")
    [message] = agent.all(events.UserMessage)
    assert [name for given in message.attachments for name in given.seen][:1] == ["a.py"]


@pytest.mark.parametrize(
    "task", ["I get ValueError: the kiln is too hot.", "Kiln(9) raises TooHot. Why?"]
)
async def test_the_function_that_raises_comes_whole(agent, server, project, small, task):
    steps = "".join(f"        self.part_{n} = {n}\n" for n in range(8))
    project["kiln.py"] = (
        f"{filler(60)}class TooHot(ValueError):\n    pass\n\n\nclass Kiln:\n"
        f"    def __init__(self, heat):\n{steps}        if heat < 99:\n"
        "            raise TooHot('the kiln is too hot')\n"
    )
    await agent.do(task)
    assert f"def __init__(self, heat):\n{steps}" in server.sent(0)


async def test_a_long_function_named_by_a_plain_word_comes_first(agent, server, project):
    body = "".join(f"    if n < {n}:\n        return 'of the kind {n}' * n\n" for n in range(150))
    project["span.py"] = f"def spantext(n):\n{body}\n\ndef exact(n):\n    return '2 hours'\n"
    await agent.do("spantext should round, so that 110 minutes give '2 hours'.")
    assert "def spantext(n):" in server.sent(0)
