"""What a model is told before it starts: the map, git, skills, and files that the task names."""

import os
import subprocess

import pytest

from tests.calls import read
from tests.conftest import until
from tests.stand_in import MODEL, tokens_in
from workbench import events, storage
from workbench.code import index
from workbench.context import gathering, overview
from workbench.workspace.paths import Workspace


def given(agent, kind):
    return [a.text for a in agent.all(events.UserMessage)[-1].attachments if a.kind == kind]


def git(project, *words):
    who = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    subprocess.run(["git", *who, *words], cwd=project.root, check=True, capture_output=True)


@pytest.fixture
def shop(project):
    for n in range(150):
        project[f"docs/a_page_with_a_long_name_{n}.md"] = f"Page {n}.\n"
    project["src/money.py"] = "class Money:\n    def rounded(self, places):\n        pass\n"
    project["src/till.js"] = "function applyDiscount(cart, rate) {\n  return cart\n}\n"
    for n in range(6):
        project[f"src/user{n}.py"] = f"from money import Money\n\ndef use{n}():\n    Money()\n"
    project["src/.env"] = "discount=1\n"
    return project


@pytest.fixture
def unhurried(monkeypatch):
    monkeypatch.setattr(gathering, "_READ_SECONDS", 60)
    monkeypatch.setattr(gathering, "_WALK_SECONDS", 60)


@pytest.mark.parametrize(
    ("task", "start"),
    [
        ("The discounts are wrong.", "src/till.js\nsrc/money.py\n"),
        ("説明して", "src/money.py\n  class Money\n    def rounded(self, places)\n"),
        ('" OR * NEAR( -x', "src/money.py\n"),
    ],
)
async def test_the_map_starts_with_what_fits_or_is_most_used(agent, shop, unhurried, task, start):
    await agent.do(task)
    (drawn,) = given(agent, "map")
    assert drawn.startswith(start) and ".env" not in drawn
    assert len(drawn) <= overview.MAP_BYTES and "docs/ 150" in drawn


async def test_a_later_task_adds_only_new_files_at_the_end(agent, server, shop, unhurried):
    await agent.do("The discounts are wrong.")
    shop["src/post.py"] = "def shipping_label(parcel):\n    pass\n"
    await agent.do("Discounts on a parcel?")
    assert given(agent, "map") == ["src/post.py\n  def shipping_label(parcel)"]
    assert server.sent(1).startswith(server.sent(0))


async def test_what_is_not_read_in_time_is_read_in_the_background(agent, shop, monkeypatch):
    monkeypatch.setattr(gathering, "_READ_SECONDS", 0)
    shop["sqlite3.py"] = "raise SystemExit('the project was imported')\n"
    monkeypatch.chdir(shop.root)
    monkeypatch.setenv("PYTHONPATH", os.path.dirname(os.path.dirname(events.__file__)))
    await agent.do("Look at till.")
    assert "src/till.js" in given(agent, "map")[0].split("\n")[:2]

    def is_read():
        with index.opened(Workspace(shop.root), patience=10) as opened:
            return opened.weights().get("src/money.py")

    await until(is_read)


def test_a_walk_that_runs_out_of_time_keeps_what_is_known(shop):
    with index.opened(Workspace(shop.root)) as opened:
        assert opened.refresh(present := opened.survey())
        assert opened.survey(0) == present and not opened.refresh(present)
        assert opened.signatures("src/money.py")


async def test_a_damaged_cache_costs_one_map(agent, shop, unhurried):
    (storage.project_folder(shop.root) / f"map-{index.FORMAT}.sqlite").write_text("junk" * 999)
    assert (await agent.do("The discounts.")).outcome == "finished"
    await agent.do("Explain applyDiscount.")
    assert "function applyDiscount" in given(agent, "")[0]
    with index.opened(Workspace(shop.root), patience=10) as opened:
        assert opened.signatures("src/till.js")


async def test_a_follow_up_brings_no_code_for_a_part_of_a_name(agent, shop, unhurried):
    await agent.do("Hello.")
    await agent.do("Now apply it.")
    assert given(agent, "") == []


async def test_git_is_told_of_when_it_changes_and_runs_nothing(agent, server, project, monkeypatch):
    monkeypatch.setattr("workbench.workspace.git._STATE_SECONDS", 30)
    project["a.txt"], project[".gitattributes"] = "1\n", "*.txt filter=a=b\n"
    git(project, "init", "-b", "topic")
    git(project, "add", ".")
    git(project, "commit", "-m", "one")
    for key in ("core.fsmonitor", "filter.a=b.clean", "filter.a=b.process"):
        git(project, "config", key, "touch ran")
    git(project, "config", "filter.a=b.required", "true")
    await agent.do()
    assert given(agent, "git") == ["On branch topic\nNothing is uncommitted"]
    await agent.do()
    assert given(agent, "git") == []
    project["a.txt"], project["né.md"] = "2\n", ""
    await agent.do()
    assert given(agent, "git") == ["On branch topic\nUncommitted:\nM a.txt\n?? né.md"]
    assert "ran" not in project and server.sent(2).startswith(server.sent(1))


async def test_a_skill_is_listed_and_loaded_on_demand(agent, server, project, home):
    project[".claude/skills/release/SKILL.md"] = (
        "\ufeff---\r\ndescription: >\r\n  Cut a\r\n  release.\r\nx: y\r\n---\r\nTAG IT"
    )
    (home / "skills/notes").mkdir(parents=True)
    (home / "skills/notes/skill.md").write_text('---\ndescription: "Write notes"\n---\nSee form.md')
    (home / "skills/notes/form.md").write_text("THE FORM")
    (home / "private.txt").write_text("hunter2")
    paths = ("release", "notes/form.md", "notes/../../private.txt", "relase")
    server.play(*(read(f"skill:{path}") for path in paths))
    await agent.do()
    assert "skill:notes: Write notes\nskill:release: Cut a release.\n" in server.sent(0)
    assert "TAG IT" not in server.sent(0) and "TAG IT" in server.sent(1)
    assert agent.states == ["done", "done", "failed", "failed"]
    assert "THE FORM" in server.sent() and "hunter2" not in server.sent()


async def test_a_skill_may_have_a_space_in_its_name(agent, server, project):
    project[".claude/skills/Code review/SKILL.md"] = "---\ndescription: Reviews\n---\nREAD IT"
    server.play(read("skill:code-review"))
    await agent.do()
    assert "skill:code-review: Reviews" in server.sent(0) and "READ IT" in server.sent(1)


@pytest.mark.parametrize(
    ("task", "shown", "hidden"),
    [
        ("Never touch parser.py", "1-2: def rule_0(text):", "return"),
        ("Fix rule_77 in parser.py", "return text * 77", "return text * 78"),
        ("See @parser.py", "return text * 299", "outline"),
    ],
)
async def test_a_long_file_that_is_only_mentioned_is_outlined(agent, project, task, shown, hidden):
    project["parser.py"] = "".join(
        f"def rule_{n}(text):\n    return text * {n}\n" for n in range(300)
    )
    await agent.do(task)
    (file,) = (a for a in agent.all(events.UserMessage)[0].attachments if not a.kind)
    assert shown in file.text and hidden not in file.label + file.text


@pytest.mark.parametrize("dialect", ["native", "cline", "source"])
@pytest.mark.parametrize(("folder", "limit"), [("src", 1700), (".git", 1775)])
async def test_the_first_request_is_short_and_has_no_made_up_turns(
    agent, server, project, dialect, folder, limit
):
    (project.root / folder).mkdir()
    server.models[MODEL].abilities = ("completion", "tools")
    await agent.do(dialect=dialect)
    assert [message["role"] for message in server.chats[0]["messages"]] == ["system", "user"]
    assert "run_subtask" in str(server.chats[0]) and tokens_in(server.chats[0]) < limit
    assert agent.all(events.ContextUse)[0].used < limit


@pytest.mark.parametrize("dialect", ["native", "cline"])
async def test_a_small_model_pays_for_none_of_the_advanced_tools(agent, server, project, dialect):
    server.models[MODEL].abilities, server.models[MODEL].parameters = ("completion", "tools"), 10**9
    project[".agents/skills/a/SKILL.md"] = "Do a."
    await agent.do(dialect=dialect)
    request = str(server.chats[0])
    assert "zorp" in request and "search_files" in request
    assert not any(word in request for word in ("subtask", "background", "todo", "skill:"))
