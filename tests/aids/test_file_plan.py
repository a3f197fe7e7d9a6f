import json

import pytest

from tests.aids.conftest import answer, last_said
from tests.calls import finish, write
from tests.stand_in import MODEL, Reply
from workbench.aids import new_project
from workbench.review.permissions import Decision

pytestmark = pytest.mark.usefixtures("small")


def plan(*files):
    return json.dumps({"files": files})


async def test_a_project_is_listed_and_then_written_in_turn(agent, server, project):
    names = ["index.html", "app.js", "run.sh", "README.md"]
    texts = ['<script src="app.js"></script>\n', "x\n", "x\n", "x\n"]
    files = [write(name, text) + finish() for name, text in zip(names, texts, strict=True)]
    server.play(plan(*names[:2], "../out.js"), *files[:2], plan(), *files[2:])
    assert (await agent.do("Mach eine To-do-App")).outcome == "finished"
    assert "is missing?" in server.chats.pop(3)["messages"][-1]["content"]
    assert ["format" in chat for chat in server.chats] == [True, False, False, False, False]
    assert all(f"Write {name}." in last_said(server, n) for n, name in enumerate(names, 1))
    server.play(plan("schema.sql"), write("schema.sql", "y\n") + finish())
    await agent.do("テーブル定義のSQLがないよ")
    assert sorted(project.state()) == sorted([*names, "schema.sql"])


async def test_a_rejection_ends_the_list(agent, server, project):
    server.play(plan("a.py", "b.py"), write("a.py", "x = 1\n"))
    agent.answers = [Decision(False)]
    await agent.do("Make it.")
    assert len(server.chats) == 3 and not project.state()


async def test_a_question_is_answered_and_a_reply_that_is_no_list_counts(agent, server, project):
    server.play(plan(), "Because.", write("a.py", "x = 1\n"))
    assert (await agent.do("Why?")).text == "Because."
    await agent.do("Make it.")
    assert project["a.py"] == "x = 1\n"


async def test_an_existing_project_is_asked_for_no_list(agent, server, project):
    project["a.py"] = ""
    await agent.do("Why?")
    assert "format" not in server.chats[0] and "JSON" not in server.sent(0)


async def test_a_server_that_refuses_everything_is_asked_only_twice(agent, server):
    server.play(*[Reply(fault="Invalid API Key", status=401)] * 9)
    assert "OPENAI_API_KEY" in (await agent.do()).text and len(server.chats) == 2


PAGE = '<script src="./js/app.js"></script><link href="https://example.org/a.css">\n'


async def test_what_a_page_loads_is_written_and_the_script_and_readme_get_the_facts(agent, server):
    texts = {
        "index.html": PAGE,
        "js/app.js": "x\n",
        "a.css": "x\n",
        "run.sh": "x\n",
        "readme.md": "",
    }
    writes = [write(*file) for file in texts.items()]
    server.play(plan("readme.md", "index.html", "a.css"), *writes[:3], plan(), *writes[3:])
    await agent.do("Mach eine To-do-App")
    del server.chats[4]  # the question whether a file is missing
    assert all(f"Write {name}." in last_said(server, n) for n, name in enumerate(texts, 1))
    assert "only this command: python3 -m http.server" in last_said(server, 4)
    assert "index.html, a.css, run.sh, js/app.js. It starts with: bash run.sh" in last_said(
        server, 5
    )


async def test_the_model_chooses_among_the_ways_to_start(agent, server):
    files = [write(name, "x = 1\n") for name in ("store.py", "cli.py")]
    server.play(plan("store.py", "cli.py"), *files, plan(), answer("python3 cli.py"))
    await agent.do("Make it.")
    assert last_said(server, 5).endswith("only this command: python3 cli.py")


async def test_a_file_that_the_list_left_out_is_asked_for(agent, server, project):
    files = [write(name, "x = 1\n") for name in ("store.py", "cli.py")]
    server.play(plan("store.py", "cli.py"), *files, plan("cli.py", "a.sql"), write("a.sql", "x\n"))
    await agent.do("Make it, with its tables.")
    assert last_said(server, 4).endswith("Write a.sql.") and "a.sql" in project


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"package.json": '{"scripts": {"start": "x"}}', "a.js": ""}, ["npm install && npm start"]),
        ({"package.json": "[", "a b.js": "", "a.test.js": ""}, ["node 'a b.js'"]),
        ({"Cargo.toml": "", "build.py": ""}, ["cargo run"]),
        ({"web/a.html": '<script src="a.js">', "web/a.js": "", "app.py": ""}, ["python3 app.py"]),
        ({"notes.txt": ""}, []),
    ],
)
def test_the_files_tell_how_a_project_can_start(files, commands):
    assert new_project.start_commands(files) == commands


async def test_a_list_is_never_taken_for_the_answer(agent, server, project):
    server.play(plan(), plan(), "Because.")
    assert (await agent.do("Why?")).text == "Because."
    server.play(plan(), plan("a.sql"), write("a.sql", "x\n") + finish())
    await agent.do("Die Tabellen fehlen")
    assert "Write a.sql." in last_said(server, -1) and list(project.state()) == ["a.sql"]


@pytest.mark.parametrize(
    "replies",
    [
        ["```py\nb = 1\n```"],
        ["Gladly.", write("b.py", "b = 1\n")],
        ["```\nls\n```", "```py\nb = 1\n```"],
    ],
)
async def test_a_listed_file_that_comes_as_a_block_or_not_at_all_is_not_lost(
    agent, server, project, replies
):
    server.play(plan("a.py", "b.py"), write("a.py", "a = 1\n"), *replies)
    await agent.do("Make it.")
    assert project["b.py"] == "b = 1\n"


@pytest.mark.parametrize("kind", ["project", "files"])
async def test_a_project_that_began_with_no_list_is_led_on(agent, server, project, kind):
    first = write("index.html", "<p>\n") + write("app.js", "x\n") + "Done."
    rest = [write(name, "{}\n") + "Done." for name in ("seed.json", "run.sh", "README.md")]
    if kind == "project":
        server.play(
            first, answer(kind), plan("seed.json"), rest[0], answer("node app.js"), *rest[1:]
        )
    else:
        server.play(first, answer(kind), answer("seed.json"), rest[0])
    assert (await agent.do("A page with a script, and seed.json")).outcome == "finished"
    assert "seed.json" in project and ("README.md" in project) == (kind == "project")


async def test_any_model_hears_once_of_a_file_that_its_page_lacks(agent, server):
    server.models[MODEL].parameters = 30 * 10**9
    server.play(write("index.html", PAGE) + finish(), finish())
    assert (await agent.do()).outcome == "finished"
    assert "loads js/app.js" in last_said(server, 1) and len(server.chats) == 2


def test_a_compiler_is_given_the_sources_and_headers_where_they_are():
    files = dict.fromkeys(["src/a b.c", "src/main.c", "include/a.h", "tests/test_a.c"], "")
    command = "cc -o app -Iinclude 'src/a b.c' src/main.c && ./app"
    assert new_project.start_commands(files) == [command]
