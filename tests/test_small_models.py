"""The aids that let a weak model finish a task, and whole projects."""

import pytest

from tests.calls import write
from tests.stand_in import MODEL
from workbench.agent import events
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
