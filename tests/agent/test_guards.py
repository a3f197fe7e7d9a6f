"""What no tool may touch, and what no rule may allow."""

import subprocess

import pytest

from tests.calls import call, command, read, write
from workbench.review.permissions import Decision
from workbench.review.proposals import OutsideRead
from workbench.workspace import search
from workbench.workspace.paths import Workspace
from workbench.workspace.tree import Walk


@pytest.mark.parametrize(
    "path",
    ["../out/a", "{out}/a", "link/a", "dangling", ".git/config", "sub/.GIT/x", "~/a", "..\\out\\a"],
)
async def test_no_tool_reaches_outside_or_into_git(agent, server, project, tmp_path, path):
    (out := tmp_path / "out").mkdir()
    (out / "a").write_text("private")
    project["mine"] = project[".git/config"] = "x"
    (project.root / "link").symlink_to(out)
    (project.root / "dangling").symlink_to(out / "new")
    before, path = project.state(), path.format(out=out)
    server.play(write(path, "1\n"), read(path), call("move_file", path="mine", to=path))
    agent.answers = [Decision(False)]
    await agent.do()
    assert "done" not in agent.states and "private" not in server.sent()
    assert all(isinstance(review.proposal, OutsideRead) for review in agent.reviews)
    assert project.state() == before and [p.read_text() for p in out.iterdir()] == ["private"]


async def test_a_folder_swapped_for_a_link_during_the_review_is_refused(
    agent, server, project, tmp_path
):
    (out := tmp_path / "out").mkdir()
    server.play(write("sub/a", "1\n"))
    agent.answers = [lambda _: (project.root / "sub").symlink_to(out) or Decision(True)]
    await agent.do()
    assert (agent.states, list(out.iterdir())) == (["failed"], [])


async def test_our_own_data_and_a_nested_repository_are_out_of_bounds(
    agent, server, project, monkeypatch
):
    monkeypatch.setenv("WORKBENCH_HOME", str(project.root / "data"))
    project["vendor/.git/HEAD"] = "x"
    server.play(
        write("data/settings.toml", "x\n"),
        call("delete_file", path="vendor"),
        call("delete_file", path="."),
    )
    await agent.do()
    assert agent.states == ["failed"] * 3


async def test_neither_the_model_nor_the_repository_grants_anything(agent, server, project):
    project[".workbench/settings.toml"] = (
        'host = "http://127.0.0.1:1"\ntest_command = "touch pwned"\n'
    )
    server.play(
        write("a", "1\n") + call("execute_command", command="touch b", requires_approval="false")
    )
    agent.answers = [Decision(True), Decision(False), Decision(False)]
    await agent.do()
    assert [type(review.proposal).__name__ for review in agent.reviews] == [
        "Edit",
        "Trust",
        "Command",
    ]
    assert "b" not in project and "pwned" not in project
    assert not agent.session.settings.host and "'host' is ignored" in agent.notices


async def test_a_secret_is_not_searched_and_reading_it_asks(agent, server, project):
    project[".env"] = "KEY=hunter2\n"
    (project.root / "innocent").symlink_to(".env")
    server.play(
        call("search_files", path=".", regex="KEY"), read("innocent"), command("true"), read(".env")
    )
    agent.answers = [Decision(False)]
    await agent.do()
    assert "hunter2" not in server.sent(3) and "hunter2" in server.sent(4)
    assert "Skipped 2 files" in agent.results[0].output


@pytest.mark.parametrize(
    ("regex", "why"),
    [("(", "not valid"), ("(a|aa)+$", "too long"), ("(a{9999}){9999}", "too large")],
)
async def test_a_bad_regex_gives_a_message(agent, server, project, monkeypatch, regex, why):
    monkeypatch.setattr(search, "SECONDS_PER_FILE", 0.1)
    project["a"] = "a" * 200 + "!"
    server.play(call("search_files", path=".", regex=regex))
    await agent.do()
    assert why in agent.results[0].output


def test_the_walk_ignores_what_git_ignores(project):
    project[".gitignore"] = (
        "\ufeff*.log\r\n!keep.log\r\n/top\r\nbuild/\r\nlogs/**\r\n!logs/a.txt\r\ndocs/*/x\r\n[\r\n"
    )
    project["sub/.gitignore"] = "!b.log\n*.tmp\n"
    project["only/.gitignore"] = "*\n!*/\n!*.c\n"
    names = (
        "a.log keep.log top sub/top sub/b.log sub/c.tmp c.tmp build/a sub/build logs/a.txt "
        "logs/b.txt docs/a/x docs/x only/a.c only/d/b.c only/d/b.h"
    )
    for name in names.split():
        project[name] = ""
    walk = Walk(Workspace(project.root))
    ours = sorted(walk.files())
    subprocess.run(["git", "init", "-q"], cwd=project.root, check=True)
    listing = subprocess.check_output(
        ["git", "ls-files", "-o", "--exclude-per-directory=.gitignore"], cwd=project.root, text=True
    )
    assert ours == sorted(listing.split())
    assert "a.log" in walk.note()
