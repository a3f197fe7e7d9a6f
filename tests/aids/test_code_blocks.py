import pytest

from tests.aids.conftest import KILN, answer, last_said
from tests.calls import block, edit, read, write
from tests.stand_in import MODEL
from workbench import events
from workbench.models import profiles


def fenced(code, info="python"):
    return f"```{info}\n{code}```\n"


@pytest.mark.parametrize(
    "reply",
    [
        "### `new.py`\n\n" + fenced("x = 1\n") + "Run it:\n" + fenced("python new.py\n", "sh"),
        "1. **File: new.py**\n\n   ```py\n   x = 1\n   ```\n",
        "Datei: new.py\n" + fenced("x = 1\n"),
        fenced("x = 1\n", "python:new.py"),
        fenced("new.py\nx = 1\n"),
    ],
)
async def test_a_labelled_block_is_proposed(agent, server, project, reply):
    server.play(reply, answer("change"))
    await agent.do("Build it.")
    assert len(agent.reviews) == 1 and project["new.py"] == "x = 1\n"
    assert [read.call.id for read in agent.all(events.CallRead)] == [agent.reviews[0].call_id]
    assert "was a code block" in agent.reviews[0].proposal.warnings[0]


async def test_a_labelled_block_that_only_illustrates_is_not_written(agent, server, project):
    server.play("new.py\n" + fenced("x = 1\n"), answer("answer"))
    await agent.do("Wie sähe das aus?")
    assert not agent.reviews and not profiles.profile_of(MODEL).guided


async def test_edits_may_name_their_files_inside_the_fence(agent, server, project):
    project["a.py"], project["Justfile"] = "a = 1\n", "b\n"
    server.play(fenced(f"a.py\n{block('a = 1', 'a = 2')}\nJustfile\n{block('b', 'c')}"))
    await agent.do()
    assert (project["a.py"], project["Justfile"]) == ("a = 2\n", "c\n")


@pytest.mark.parametrize("calls_well", [False, True])
async def test_a_block_in_place_of_a_call_brings_examples_and_that_is_remembered(
    agent, server, calls_well
):
    server.models[MODEL].abilities = ("completion", "tools")
    server.play(*[write("old.py", "y = 1\n"), "Written."] * calls_well)
    await (agent.do() if calls_well else agent.open())
    server.play("new.py\n" + fenced("x = 1\n"), answer("change"))
    await agent.do()
    assert ("zorp" in server.sent(), "tools" in server.chats[-1]) == (not calls_well, calls_well)
    assert profiles.profile_of(MODEL).guided is (None if calls_well else True)


async def test_a_change_that_is_only_described_is_asked_for_and_then_fails(agent, server, project):
    project["kiln.py"] = KILN
    server.play(*["Change the line to\n" + fenced("return 9\n"), answer("change")] * 3)
    ending = await agent.do("Fix kiln.py.")
    assert "replace_in_file" in last_said(server, 2)
    assert ending.outcome == "failed" and "kiln.py is as it was" in ending.text


@pytest.mark.parametrize("task", ["Explain kiln.py", "Erkläre mir kiln.py", "Fix kiln.py."])
@pytest.mark.parametrize("lead", ["", "kiln.py:\n", "So steht es in kiln.py:\n"])
@pytest.mark.parametrize("meant", ["change", "answer", "no such option"])
async def test_of_any_other_block_the_model_is_asked(agent, server, project, task, lead, meant):
    project["kiln.py"] = KILN
    server.play(lead + fenced("def cool():\n    return 3\n"), answer(meant))
    await agent.do(task)
    first, question = server.chats[:2]
    assert question["format"]["properties"]["answer"]["enum"] == ["change", "answer"]
    assert question["messages"][: len(first["messages"])] == first["messages"]
    assert project["kiln.py"] == (KILN.replace("2", "3") if meant == "change" else KILN)


@pytest.mark.parametrize(
    ("task", "reply"),
    [
        ("Fix kiln.py.", "The fault is here:\n" + fenced("def heat():\n    return 1\n")),
        ("Create a.py and b.py.", fenced("x = 1\n")),
        ("Create new.py.", fenced("x = 1\n") + "or\n" + fenced("x = 2\n")),
        ("Create new.py.", "```python\nx = 1\n"),
        ("Create run.sh.", "Start run.sh:\n" + fenced("bash run.sh\n", "bash")),
        ("Use Node.js.", fenced("let x\n", "js")),
    ],
)
async def test_a_block_with_no_one_place_stays_prose(agent, server, project, task, reply):
    project["kiln.py"] = KILN
    server.play(reply, answer("change"))
    await agent.do(task)
    assert not agent.reviews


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
    server.play(
        "schema.sql\n" + fenced("CREATE TABLE todo (id INT);\n", "sql"),
        answer("change"),
        "追加しました。",
    )
    assert (await agent.do("テーブル定義のSQLがないよ")).text == "追加しました。"
    assert project["schema.sql"] == "CREATE TABLE todo (id INT);\n"
    server.play(write("src/App.java", app.replace("1 / 0", "1")))
    await agent.do("java.lang.ArithmeticException: / by zero\n\tat App.<init>(App.java:2)")
    assert app in server.sent(-2)
    assert "1 / 0" not in project["src/App.java"]


async def test_a_block_after_a_write_that_changed_nothing_is_the_change(agent, server, project):
    project["a.py"] = "def f():\n    return 1\n"
    server.play(write("a.py", project["a.py"]), "Oh:\n```python\ndef f():\n    return 2\n```")
    await agent.do("Fix a.py.")
    assert project["a.py"] == "def f():\n    return 2\n"


README = "# Demo\n\n```sh\nbash run.sh\n```\n\nLayout:\n```\napp.py\n```\n\nThe end.\n"


async def test_a_project_in_blocks_lands_whole_and_gets_its_script(agent, server, project):
    server.play(
        "### 1. app.py\n\nIt serves\nthe page.\n\n" + fenced("import store\n")
        + "Next, make a file `store.py` that holds:\n" + fenced("x = 1\n")
        + "You can use `store.py` so:\n" + fenced("print(store.x)\n")
        + "**README.md**\n" + fenced(README, "markdown")
        + "**App.js**\n" + fenced("go();\n", "js"),
        *(answer("change"), "Done.", answer("project"), '{"files": []}', answer("python3 app.py")),
        fenced("python3 app.py\n", "bash"),
    )  # fmt: skip
    assert (await agent.do("Eine kleine Seite, ohne Node.js")).outcome == "finished"
    assert {name: project[name] for name in project.state()} == {
        "app.py": "import store\n",
        "store.py": "x = 1\n",
        "README.md": README,
        "App.js": "go();\n",
        "run.sh": "python3 app.py\n",
    }


async def test_after_a_write_only_a_block_for_a_new_file_counts(agent, server, project):
    report = "a.py\n" + fenced("a = 2\n") + "b.py\n" + fenced("b = 1\n")
    server.play(write("a.py", "a = 1\n"), report, answer("change"))
    await agent.do()
    assert (project["a.py"], project["b.py"]) == ("a = 1\n", "b = 1\n")


async def test_a_model_that_explores_well_loses_its_examples_until_it_slips(
    agent, server, project, small
):
    async def is_guided_in_a_new_run(*replies):
        project["kiln.py"] = KILN
        if agent.session:
            await agent.session.close()
        await agent.open()
        server.chats.clear()
        server.play(*replies)
        await agent.do()
        return "zorp" in server.sent(0)

    good = read("kiln.py"), edit("kiln.py", "    return 1", "    return 3"), "Changed."
    assert [await is_guided_in_a_new_run(*good) for _ in range(3)] == [True, True, False]
    assert not await is_guided_in_a_new_run("b.py\n" + fenced("x = 1\n"), answer("change"))
    assert await is_guided_in_a_new_run()


@pytest.mark.parametrize("meant", ["change", "answer"])
@pytest.mark.parametrize(
    "reply",
    [
        fenced(block("b = 2", "b = 3"), ""),
        fenced("--- a/z.cfg\n+++ b/z.cfg\n@@ -1,2 +1,2 @@\n a = 1\n-b = 2\n+b = 3\n", "diff"),
        "In z.cfg:\n" + fenced(" a = 1\n-b = 2\n+b = 3\n", "diff"),
    ],
    ids=["nameless", "diff", "bare diff"],
)
async def test_a_diff_in_a_fence_may_be_a_change(agent, server, project, reply, meant):
    project["z.cfg"], project["y.cfg"] = "a = 1\nb = 2\n", "c = 3\n"
    server.play(reply, answer(meant))
    await agent.do("@y.cfg @z.cfg")
    assert project["z.cfg"] == f"a = 1\nb = {3 if meant == 'change' else 2}\n"


async def test_a_class_in_a_block_goes_to_the_file_that_has_it(agent, server, project):
    box = "class {}:\n    def __init__(self):\n        self.n = {}\n"
    project["a.py"], project["b.py"] = box.format("Oven", 1), box.format("Kiln", 1)
    server.play("So:\n" + fenced(box.format("Kiln", 2)), answer("change"))
    await agent.do("@a.py @b.py: hotter")
    assert (project["a.py"], project["b.py"]) == (box.format("Oven", 1), box.format("Kiln", 2))


@pytest.mark.parametrize("task", ["Fix src/oven/kiln.py.", "Fix kiln.py."])
@pytest.mark.parametrize("lead", ["", "kiln.py:\n", "Here is `oven/kiln.py` as it should be:\n"])
async def test_a_short_name_stands_for_the_file_that_was_shown(agent, server, project, task, lead):
    project["src/oven/kiln.py"] = KILN
    server.play(lead + fenced("def cool():\n    return 3\n"), answer("change"))
    await agent.do(task)
    assert [review.proposal.path for review in agent.reviews] == ["src/oven/kiln.py"]
    assert project["src/oven/kiln.py"] == KILN.replace("2", "3")


async def test_a_call_with_a_short_name_is_told_the_whole_one(agent, server, project):
    project["src/oven/kiln.py"] = KILN
    server.play(edit("kiln.py", "2", "3"))
    await agent.do("Fix kiln.py.")
    assert not agent.reviews and "Do you mean src/oven/kiln.py?" in last_said(server, 1)


async def test_a_makefile_is_a_projects_script(agent, server, project):
    files = {"src/main.c": "int main() {}\n", "Makefile": "all:\n\tcc src/main.c\n"}
    blocks = "".join(f"{name}\n{fenced(text, '')}" for name, text in files.items())
    server.play(blocks, answer("change"), "Done.", answer("project"), '{"files": []}')
    server.play(write("README.md", "Run make.\n") + "Done.")
    assert (await agent.do("Ein kleines Programm")).outcome == "finished"
    assert all(name in project for name in (*files, "README.md")) and "run.sh" not in server.sent()
