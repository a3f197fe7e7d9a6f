"""What a draft's commands do to ignored files and databases is neither forced on us nor lost."""

import subprocess

import pytest

from tests.agent.test_draft_losses import LAND, files
from tests.agent.test_drafts import draft
from tests.calls import command, finish, write
from tests.databases import Database, rows_of, sql
from tests.sealing import on_each_seal
from tests.stand_in import Reply
from workbench.review.permissions import Decision

pytestmark = on_each_seal


@pytest.mark.parametrize(
    ("ignored", "query"),
    [("app.db*", "SELECT * FROM t"), ("app.db", "DELETE FROM t"), ("", "SELECT * FROM t")],
)
def test_a_running_app_keeps_its_rows(server, project, cli, ignored, query):
    project[".gitignore"] = ignored
    server.play(command(sql("app.db", query)) + write("notes.txt", "n\n") + finish())
    with Database(project.root / "app.db") as app:
        app.insert(1)
        said = cli(*LAND).stderr
        app.insert(2)
    assert rows_of(project.root / "app.db") == [1, 2] and project["notes.txt"] == "n\n"
    assert "app.db is open in another program" in said and "The draft is kept" in said


@pytest.mark.parametrize("yes", [True, False])
async def test_an_ignored_file_that_exists_lands_only_by_a_yes(agent, server, project, yes):
    project[".gitignore"], project["my.cfg"], project["old.cfg"] = "*.cfg\n", "a\n", "o\n"
    server.play(command("echo b | tee my.cfg new.cfg work.txt; rm old.cfg") + finish())
    (await agent.open()).review.permissions.approve = "all"
    agent.answers = [Decision(yes), Decision(yes)]
    await draft(agent)
    assert [review.proposal.path for review in agent.reviews] == ["my.cfg", "old.cfg"]
    mine = {"my.cfg": "b\n"} if yes else {"my.cfg": "a\n", "old.cfg": "o\n"}
    assert files(project) == {"new.cfg": "b\n", "work.txt": "b\n"} | mine
    assert not agent.session.changes.has_draft()


@pytest.mark.parametrize("folder", ["out", "dist"])
def test_a_new_ignored_result_lands_and_caches_do_not(server, project, cli, folder):
    project[".gitignore"], project["raw"] = f"{folder}/\n*.o\n.cache/\n", "1\n"
    server.play(command(f"mkdir {folder} .cache; rev raw | tee {folder}/r a.o .cache/c; rm raw"))
    done = cli(*LAND)
    assert (done.returncode, files(project)) == (0, {f"{folder}/r": "1\n"})
    assert "do not land: .cache, a.o." in done.stderr


@pytest.mark.parametrize("then", ["", "; rm raw"])
def test_with_nobody_to_ask_a_replaced_result_waits_with_its_source(server, project, cli, then):
    project[".gitignore"], project["raw"], project["clean.csv"] = "*.csv\n", "new\n", "old\n"
    before = project.state()
    server.play(command(f"cat raw > clean.csv{then}"))
    done = cli(*LAND)
    assert (done.returncode, project.state()) == (3, before) and "The draft is kept" in done.stderr


@pytest.mark.parametrize("discards", [True, False])
async def test_my_own_change_to_the_file_wins(agent, server, project, discards):
    project[".gitignore"] = "*.tmp\n"
    meanwhile = Reply(finish(), before=lambda: project.__setitem__("a.tmp", "mine\n"))
    server.play(command("echo its > a.tmp"), meanwhile)
    agent.answers = [Decision(discards)]
    await draft(agent)
    assert "project too" in agent.reviews[0].proposal.detail
    assert files(project) == {"a.tmp": "mine\n"} and agent.session.changes.has_draft() != discards


def test_a_queued_task_stays_for_what_no_rule_may_land(server, project, cli):
    project[".gitignore"], project["my.cfg"] = "*.cfg\n", "a\n"
    server.play(command("echo b | tee my.cfg work.txt") + finish())
    for words in (["add", "Go."], ["run"]):
        cli("queue", *words)
    said = cli("queue", "land", "1", "--approve", "all").stderr
    assert files(project) == {"my.cfg": "a\n", "work.txt": "b\n"} and "stays in the queue" in said
    assert cli("queue", "land", "1", "--approve", "all").returncode == 3
    cli("queue", "undo", "1")
    assert files(project) == {"my.cfg": "a\n"}


def test_no_landed_file_names_the_sandboxs_copy(server, project, cli, each_seal):
    server.play(command("yes $PWD/a.png | head -n 40000 > list.txt"))
    cli(*LAND)
    assert project["list.txt"] == f"{project.root}/a.png\n" * 40_000
    server.play(command("printf '%s\\0' $PWD > paths.bin"))
    said = cli(*LAND).stderr
    if each_seal == "bubblewrap":
        assert project["paths.bin"] == f"{project.root}\0"
    else:
        assert "paths.bin" not in project and "the sandbox's copy" in said


@pytest.mark.parametrize("is_used_since", [False, True])
async def test_a_new_log_beside_my_database_needs_my_yes(agent, server, project, is_used_since):
    project[".gitignore"], path = "app.db*\n", project.root / "app.db"
    with Database(path) as app:
        app.insert(1)
    dies = sql("app.db", "DELETE FROM t").replace("d.close()", "import os; os._exit(0)")
    use = sql(str(path), "INSERT INTO t VALUES (2)") if is_used_since else "true"
    server.play(command(dies), Reply(finish(), before=lambda: subprocess.run(use, shell=True)))
    (await agent.open()).review.permissions.approve = "all"
    agent.answers = [Decision(is_used_since)]
    await draft(agent)
    assert len(agent.reviews) == 1 and rows_of(path) == [1, 2][: 1 + is_used_since]
