"""The aids that let a weak model finish a task, and whole projects."""

import pytest

from tests.calls import finish, write
from tests.stand_in import MODEL
from workbench import events
from workbench.agent import briefing
from workbench.agent.permissions import Decision
from workbench.context import task_names
from workbench.models import profiles

KILN = "def heat():\n    return 1\n\n\ndef cool():\n    return 2\n\n\nprint(heat())\n"


def fenced(code, info="python"):
    return f"```{info}\n{code}```\n"


@pytest.mark.parametrize(
    ("task", "reply"),
    [
        (
            "Create new.py.",
            "Sure:\n" + fenced("x = 1\n") + "Run it:\n" + fenced("python new.py\n", "sh"),
        ),
        ("Can you make new.py?", fenced("x = 1\n") + "Example usage:\n" + fenced("print(x)\n")),
        ("Build it.", "### `new.py`\n\n" + fenced("x = 1\n")),
        ("Build it.", "1. **File: new.py**\n\n   ```py\n   x = 1\n   ```\n"),
        ("Build it.", fenced("x = 1\n", "python:new.py")),
        ("new.pyを作って", fenced("x = 1\n", "")),
    ],
)
async def test_a_block_meant_for_one_file_is_proposed(agent, server, project, task, reply):
    server.play(reply)
    await agent.do(task)
    assert len(agent.reviews) == 1 and project["new.py"] == "x = 1\n"


@pytest.mark.parametrize(
    ("task", "reply"),
    [
        ("What does kiln.py do?", "kiln.py:\n" + fenced("def heat():\n    return 9\n")),
        ("How would I write new.py?", fenced("x = 1\n")),
        ("Fix kiln.py.", "The fault is here:\n" + fenced("def heat():\n    return 1\n")),
        ("Fix kiln.py.", "Change the line to\n" + fenced("return 9\n")),
        ("Create a.py and b.py.", fenced("x = 1\n")),
        ("Create new.py.", fenced("x = 1\n") + "or\n" + fenced("x = 2\n")),
        ("Create new.py.", "```python\nx = 1\n"),
        ("Create run.sh.", "Start run.sh:\n" + fenced("bash run.sh\n", "bash")),
        ("Use Node.js.", fenced("let x\n", "js")),
    ],
)
async def test_an_illustration_is_not(agent, server, project, task, reply):
    project["kiln.py"] = KILN
    server.play(reply)
    assert (await agent.do(task)).text == reply.strip() and not agent.results


async def test_a_block_with_one_definition_takes_the_place_of_its_namesake(agent, server, project):
    project["kiln.py"] = KILN
    server.play(fenced("def cool():\n    return 3\n"))
    await agent.do("Make cool in kiln.py return 3.")
    assert project["kiln.py"] == KILN.replace("2", "3")


async def test_an_aid_can_be_turned_off(agent, server, project):
    project["kiln.py"] = KILN
    profiles.assign(MODEL, ["aids_off=" + ",".join(profiles.AIDS)])
    server.play("new.py\n" + fenced("x = 1\n"))
    await agent.do("Like kiln.py, create new.py.")
    assert not agent.results and [m["role"] for m in server.chats[0]["messages"]] == [
        "system",
        "user",
    ]
    assert server.chats[0]["messages"][1]["content"] == "Like kiln.py, create new.py."


async def test_a_small_model_gets_only_the_part_of_a_long_file_that_matters(agent, server, project):
    server.models[MODEL].parameters = 10**9
    project["long.py"] = "".join(f"def step_{n}():\n    return {n}\n\n\n" for n in range(200))
    await agent.do("Make step_77 in long.py return 0.")
    assert "return 77" in server.sent() and "return 78" not in server.sent()


async def test_a_quoted_text_finds_its_file(agent, server, project):
    project["a.txt"], project["b.txt"] = "Good mornin, all\n", "UNRELATED\n"
    await agent.do('It says "Good mornin". Correct that.')
    assert "Good mornin, all" in server.sent() and "UNRELATED" not in server.sent()


async def test_a_whole_project_a_follow_up_and_a_fix_from_a_log(agent, server, project):
    def source(name, code):
        return f"<source>\n<filename>{name}</filename>\n<code>\n{code}</code>\n</source>\n"

    files = {"pom.xml": "<project/>\n", "build.sh": "#!/bin/sh\n", "README.md": "# To-do\n"}
    app = "class App {\n  int count = 1 / 0;\n}\n"
    server.play(
        "".join(source(*file) for file in {**files, "src/App.java": app}.items()), "できました。"
    )
    await agent.do("TODOのWebアプリを作って", dialect="source")
    assert {name: project[name] for name in files} == files
    kinds = [type(e) for e in agent.events if isinstance(e, events.CallRead | events.Token)]
    assert events.Token in kinds[kinds.index(events.CallRead) :], "the files came only at the end"
    server.play("schema.sql\n" + fenced("CREATE TABLE todo (id INT);\n", "sql"), "追加しました。")
    assert (await agent.do("テーブル定義のSQLがないよ")).text == "追加しました。"
    assert project["schema.sql"] == "CREATE TABLE todo (id INT);\n"
    server.play(write("src/App.java", app.replace("1 / 0", "1")))
    await agent.do("java.lang.ArithmeticException: / by zero\n\tat App.<init>(App.java:2)")
    assert agent.all(events.UserMessage)[-1].attachments[0].text == app
    assert "1 / 0" not in project["src/App.java"]


@pytest.fixture
def small(server):
    server.models[MODEL].parameters = 10**9


def last_said(server, index):
    return server.chats[index]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("task", "hint"),
    [
        ("Write tests for heat in kiln.py, in test_kiln.py.", "Write test_kiln.py."),
        ("Make oven.py, which reads data.csv, like kiln.py.", "Write oven.py."),
        ("`cool` should return 3.", "write the corrected kiln.py."),
        ("Remove cool from kiln.py", "write the corrected kiln.py."),
        ("Remove the old kiln.py", "<delete_file>\n<path>kiln.py</path>\n</delete_file>"),
        ("Rename kiln.py to oven.py", "<to>oven.py</to>\n</move_file>"),
        ("Move kiln.py into the lib folder", "<to>lib/kiln.py</to>\n</move_file>"),
        ("kiln.py is unused. Remove it.", "<path>kiln.py</path>\n</delete_file>"),
        ("cool in kiln.py is unused. Remove it.", "write the corrected kiln.py."),
        ("Write a test for cool", "Write test_kiln.py."),
        ("Write a script to cool tea", "Write a script to cool tea"),
        ("What does kiln.py do?", "Answer in plain text."),
        ("Thanks, kiln.py works.", "Thanks, kiln.py works."),
    ],
)
async def test_a_small_model_is_told_where_to_start(agent, server, project, small, task, hint):
    project["kiln.py"] = KILN
    await agent.do(task)
    assert last_said(server, 0).endswith(hint)


async def test_it_is_asked_for_what_it_left_out(agent, server, project, small):
    server.play(write("a.py", "a = 1\n") + finish(), write("b.py", "b = 1\n"))
    assert (await agent.do("Create a.py and b.py.")).outcome == "finished"
    assert last_said(server, 1) == "Write b.py." and "b.py" in project


async def test_a_futile_write_is_asked_for_again_a_bounded_number_of_times(
    agent, server, project, small
):
    project["kiln.py"] = KILN
    server.play(write("kiln.py", KILN) + finish(), *["I did it."] * 9)
    await agent.do("Fix kiln.py.")
    assert len(server.chats) == 3 and server.sent(1).count("def cool") == 1
    assert "has not changed any file" in agent.notices


async def test_so_is_one_for_a_file_that_the_words_did_not_single_out(
    agent, server, project, small
):
    project["kiln.py"], project["oven.py"] = KILN, "x = 1\n"
    server.play(write("kiln.py", KILN) + finish())
    await agent.do("kiln.py and oven.py disagree.")
    assert last_said(server, 1).endswith("write_to_file for kiln.py.")


@pytest.mark.parametrize(
    ("task", "names"),
    [
        ("Rename the helper `calc` as total.", ("calc", "total")),
        ("Change the name of calc in a.py to total", ("calc", "total")),
        ("The class Box should be named Crate.", ("Box", "Crate")),
        ("getX in a.js is unclear, rename it to width.", ("getX", "width")),
        ("TMP is a poor name. Call it SCRATCH_DIR everywhere.", ("TMP", "SCRATCH_DIR")),
        ("load_all runs once. Call it twice instead.", None),
        ("Add one like load_all, but call it load_one instead.", None),
        ("load_all uses get_x. Rename it to fetch.", None),
        ("a.py should be named b.py", None),
    ],
)
def test_a_rename_is_recognised_only_where_it_is_plain(task, names):
    assert task_names.renaming(task) == names


@pytest.mark.parametrize(
    ("body", "sent_back"), [("    pass\n", True), ("    x = 1\n    return x\n", False)]
)
async def test_a_removal_that_takes_other_lines_along_is_sent_back(
    agent, server, project, small, body, sent_back
):
    project["a.py"] = (
        "def f():\n    trace(1)\n    x = 1\n    trace(2)\n    trace(3)\n    return x\n"
    )
    server.play(write("a.py", "def f():\n" + body))
    await agent.do("Remove the trace calls from a.py.")
    assert ("must stay: `x = 1`, `return x`" in agent.results[0].output) == sent_back


async def test_coaching_never_argues_with_a_rejection(agent, server, small):
    agent.answers = [Decision(False)]
    server.play(write("a.py", "a = 1\n"))
    await agent.do("Create a.py.")
    assert len(server.chats) == 2 and not agent.all(events.Nudge)


@pytest.mark.parametrize(("reason", "again"), [("Call it b.", True), ("Leave it for now.", False)])
async def test_a_reason_may_ask_for_another_try(agent, server, small, reason, again):
    agent.answers = [Decision(False, reason)]
    server.play(write("a.py", "a = 1\n") + finish())
    await agent.do("Create a.py.")
    assert last_said(server, 1).endswith("write the corrected a.py.") == again


NOTES = "# Notes\n\n## Old\n\n- one\n"


@pytest.mark.parametrize(
    ("task", "name", "written", "mended"),
    [
        (
            "Fix it.",
            "kiln.py",
            KILN.replace("return 2", "return 2  + 1").replace("return 1", "return  1"),
            KILN.replace("2", "2 + 1"),
        ),
        (
            "Fix it.",
            "kiln.py",
            'def cool():\n     """Doc."""\n    return 3\n',
            KILN.replace("return 2", '"""Doc."""\n    return 3'),
        ),
        (
            "Rename heat to warm.",
            "kiln.py",
            KILN.replace("def heat", "def warm"),
            KILN.replace("heat", "warm"),
        ),
        (
            "Use kiln.py.",
            "new.py",
            "print(cool(), sys.argv)\n",
            "from kiln import cool\nimport sys\nprint(cool(), sys.argv)\n",
        ),
        (
            "Go.",
            "new.py",
            "def f(os):\n    return os.name  # mine\n",
            "def f(os):\n    return os.name  # mine\n",
        ),
        (
            "Make a.js, a CommonJS module with warm(x).",
            "a.js",
            "const warm = (x) => x;\n",
            "const warm = (x) => x;\n\nmodule.exports = { warm };\n",
        ),
        ("Make a.js for my page, with warm().", "a.js", *["function warm() {}\n"] * 2),
        (
            "Fix it.",
            "kiln.py",
            KILN.replace("    return 2", "     x = 1\n     return 2"),
            KILN.replace("    return 2", "    x = 1\n    return 2"),
        ),
        (
            "Add a function warm that doubles heat().",
            "kiln.py",
            KILN.replace("return 1", "return 7") + "def warm():\n    return 2 * heat()\n",
            KILN + "def warm():\n    return 2 * heat()\n",
        ),
        (
            "Add a function warm, called by heat.",
            "kiln.py",
            *[KILN.replace("return 1", "return warm()") + "def warm():\n    pass\n"] * 2,
        ),
        ("Add New at the top.", "notes.md", "## New\n", "# Notes\n\n## New\n\n## Old\n\n- one\n"),
        ("Add New.", "notes.md", "## New\n", NOTES + "\n## New\n"),
    ],
)
async def test_its_slips_are_mended_before_the_review(
    agent, server, project, small, task, name, written, mended
):
    project["kiln.py"], project["notes.md"] = KILN, NOTES
    server.play(write(name, written))
    await agent.do(task)
    assert agent.reviews[0].proposal.after == project[name] == mended


async def test_a_strong_model_gets_no_coaching_and_its_text_stays_exact(agent, server, project):
    server.play(write("a.py", "a  = sys.argv\n"))
    await agent.do("Create a.py and b.py.")
    assert last_said(server, 0) == "Create a.py and b.py." and len(server.chats) == 2
    assert project["a.py"] == "a  = sys.argv\n"


STEPS = (
    "RETRIES = 3\n\n\n"
    + "".join(f"def step_{n}():\n    return {n}\n\n\n" for n in range(10, 80))
    + "print(1)\n"
)


@pytest.mark.parametrize(
    ("task", "old", "new"),
    [
        ("Set the retries in long.py to 5.", "RETRIES = 3", "RETRIES = 5"),
        ("Make step_40 in long.py return 0.", "return 40", "return 0"),
        ("Remove step_40 from long.py.", "\n\ndef step_40():\n    return 40\n", ""),
        ("Rename step_40 to leap in long.py.", "step_40", "leap"),
        (
            "Add a function last to long.py.",
            "return 79\n",
            "return 79\n\n\ndef last():\n    pass\n",
        ),
    ],
)
async def test_a_rewritten_excerpt_goes_back_into_its_file(
    agent, server, project, small, task, old, new
):
    project["long.py"] = STEPS
    shown = (await briefing.compose(await agent.open(), task)).attachments[0].text
    assert len(shown) < 150
    server.play(write("long.py", shown.replace(old, new)))
    await agent.do(task)
    assert project["long.py"] == STEPS.replace(old, new)


async def test_with_no_clue_a_small_model_gets_the_file_with_the_most_words_in_common(
    agent, server, project, small
):
    project["a.py"], project["b.py"] = "def add_postage(x):\n    return x - 5\n", "UNRELATED = 1\n"
    await agent.do("The postage is wrong.")
    assert "x - 5" in server.sent() and "UNRELATED" not in server.sent()
