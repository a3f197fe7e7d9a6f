"""What undo knows of a command: ignored files, background jobs, and the user's saves meanwhile."""

import asyncio
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.calls import call, command, edit, read, write
from tests.conftest import WORKBENCH, until
from workbench import events
from workbench.review.permissions import Decision
from workbench.session.launch import Launch
from workbench.session.session import Session
from workbench.undo import large_copies, survey
from workbench.workspace import changes

PYTHON = f"{sys.executable} -S"
WAIT = "until [ -e ../go ]; do sleep 0.03; done"


async def test_ignored_files_come_back_but_stay_out_of_the_conversation(agent, server, project):
    project[".gitignore"], project[".env"] = ".env\ndata/\n*.log\n", "A=1\n"
    project["data/raw/in.csv"] = "1\n"
    with closing(sqlite3.connect(project.root / "data/app.db")) as database, database:
        database.execute("CREATE TABLE users AS SELECT zeroblob(300000)")
    project["drop.py"] = (
        "import sqlite3\nsqlite3.connect('data/app.db').execute('DROP TABLE users')"
    )
    before = project.state()
    server.play(command(f"echo A=2 > .env; rm -r data/raw; {PYTHON} drop.py > out.log"))
    await agent.do()
    assert project["../project/.env"] == "A=2\n" and not agent.all(events.FilesChanged)
    await agent.session.changes.undo()
    assert project.state() == before


async def test_what_has_no_copy_is_named(agent, server, project, monkeypatch):
    monkeypatch.setattr(changes, "MAX_FILE_BYTES", 100)
    monkeypatch.setattr(survey, "MAX_IGNORED_FILES", 4)
    monkeypatch.setattr(survey, "MAX_IGNORED_BYTES", 30)
    monkeypatch.setattr(large_copies, "NAMED_BYTES", 39)
    project[".gitignore"] = "*.bin\n.env\ndist/\npictures/\n"
    project[".env"], project["model.bin"], project["huge.txt"] = "A=1\n", "x" * 40, "x" * 101
    for name in ("dist/js/a.js", "node_modules/m/i.js", *(f"pictures/{n}" for n in range(5))):
        project[name] = "x"
    server.play(command("rm -r node_modules .env model.bin huge.txt; echo y > dist/js/a.js"))
    await agent.do()
    assert "too large to copy: huge.txt, model.bin." in agent.notices
    await agent.session.changes.undo()
    assert project[".env"] == "A=1\n" and "Left model.bin alone" in agent.notices
    assert agent.notices.count("no copy of dist/, node_modules/,") == 2


@pytest.mark.parametrize(
    "text",
    [
        "rm big; echo x > model.bin",
        "mv big other; echo x >> other",
        "sh clean.sh",
        "rm -r pictures",
        "rm pictures/[12]",
        "chmod 700 pictures d; mkdir -m 500 new",
    ],
)
async def test_large_files_bulky_folders_and_modes_come_back(
    agent, server, project, monkeypatch, text
):
    monkeypatch.setattr(changes, "MAX_FILE_BYTES", 100)
    monkeypatch.setattr(survey, "MAX_IGNORED_FILES", 4)
    monkeypatch.setattr(survey, "MAX_IGNORED_BYTES", 30)
    project[".gitignore"], project["clean.sh"] = "*.bin\npictures/\n", "rm big *.bin"
    project["model.bin"], project["big"], project["d/f"] = "m" * 40, "b" * 101, "f"
    for number in range(5):
        project[f"pictures/{number}"] = str(number)
    before = project.state()
    server.play(command(text))
    await agent.do()
    after = project.state()
    await agent.session.changes.undo()
    assert project.state() == before != after
    await agent.session.changes.redo()
    assert project.state() == after


async def test_a_tree_too_large_to_copy_is_recorded_in_part(agent, server, project, monkeypatch):
    monkeypatch.setattr(survey, "MAX_BYTES", 10)
    monkeypatch.setattr(survey, "MAX_IGNORED_FILES", 4)
    for name in ("src/a", *(f"data/{number}" for number in range(5))):
        project[name] = "123"
    before = project.state()
    server.play(command("rm data/1; echo x > src/a"))
    await agent.do()
    await agent.session.changes.undo()
    assert project.state() == before and "no copy of data/," in agent.notices


@pytest.mark.parametrize(
    ("text", "folder"),
    [
        ("find pictures -name '[12]' -delete", "pictures"),
        ("sh -c 'echo more >> pictures/1'", "pictures"),
        ("grep -rl mine vendor | xargs sed -i.b s/mine/new/", "vendor"),
        ("sh -c 'rm -r lib'", "lib/.git"),
    ],
)
async def test_a_loss_without_a_copy_is_named_at_once_and_at_the_undo(
    agent, server, project, monkeypatch, text, folder
):
    monkeypatch.setattr(survey, "MAX_IGNORED_FILES", 4)
    project[".gitignore"], project["vendor/conf/a"] = "pictures/\nvendor/\n", "mine\n"
    project["lib/.git/HEAD"], project[".git/HEAD"] = "ref\n", "ref\n"
    for number in range(5):
        project[f"pictures/{number}"] = "x"
    server.play(command("sh -c 'cat pictures/1; echo > .git/index'") + command(text))
    await agent.do()
    assert agent.notices.count("no copy") == 1
    await agent.session.changes.undo()
    assert agent.notices.count(f"no copy of {folder}/,") == 2


@pytest.mark.parametrize("text", ["mv pkg lib", "mkdir a; mv pkg a/b", "sh -c 'mv pictures old'"])
async def test_a_moved_folder_goes_back_with_what_has_no_copy(
    agent, server, project, monkeypatch, text
):
    monkeypatch.setattr(survey, "MAX_IGNORED_FILES", 4)
    project[".gitignore"] = "pictures/\n"
    for name in ("a.py", "in/b.py", "__pycache__/a.pyc", "in/.git/HEAD", "node_modules/m/i.js"):
        project[f"pkg/{name}"] = name
    for number in range(5):
        project[f"pictures/{number}"] = "x"
    before = project.state()
    server.play(command(text))
    await agent.do()
    after = project.state()
    await agent.session.changes.undo()
    assert project.state() == before != after and "no copy" not in agent.notices
    await agent.session.changes.redo()
    assert project.state() == after


async def test_all_that_changed_in_a_slow_command_is_listed_and_a_file_can_be_kept(
    agent, server, project
):
    project["mine.txt"], project["its.txt"], project["gone"] = "old\n", "old\n", "x\n"
    before = project.state()
    project["../s.sh"] = f"echo new > its.txt; rm gone; touch made ../ready; {WAIT}"
    server.play(command("sh ../s.sh"))
    task = asyncio.create_task(agent.do())
    await until(lambda: "../ready" in project)
    project["mine.txt"], project["../go"] = "mine\n", ""
    await task
    changes, after = agent.session.changes, project.state()
    assert (await changes.preview_undo()).listing() == [
        ("gone", "restore", True),
        ("its.txt", "restore", True),
        ("made", "remove", True),
        ("mine.txt", "restore", True),
    ]
    assert project.state() == after
    await changes.undo(choices={"mine.txt": False})
    assert project.state() == before | {"mine.txt": after["mine.txt"]}
    await changes.undo_the_rest()
    assert project.state() == before


def test_redo_gives_back_one_file_and_then_the_rest(server, project, cli):
    project["a"], project["d/b c"] = "old\n", "old\n"
    server.play(command("echo new | tee a 'd/b c' made"))
    cli("run", "Go.", "--approve", "all")
    after = project.state()
    assert cli("undo").stdout == "Restored 2 files: a, d/b c\nRemoved 1 file: made\n"
    assert cli("redo", "./d/b c").stdout == "Redid 1 file: d/b c\n"
    assert (project["a"], project["d/b c"]) == ("old\n", "new\n")
    refused = cli("redo", "d/b c")
    assert refused.returncode == 1 and "did not take back d/b c" in refused.stderr
    cli("redo", str(project.root))
    assert project.state() == after


@pytest.mark.parametrize(
    ("typed", "result"), [("\n", "old old"), ("n\n", "new new"), ("2 9\ny\n", "old new")]
)
def test_at_a_terminal_undo_shows_its_list_first(server, project, cli, typed, result):
    project["a"] = project["b"] = "old"
    server.play(command("printf new | tee a b"))
    cli("run", "Go.", "--approve", "all")
    ours, theirs = os.openpty()
    ends = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen([*WORKBENCH, "undo"], cwd=project.root, **ends):
        for line in typed.splitlines(True):
            shown = b""
            while b"untick]" not in shown:
                shown += os.read(ours, 4096)
            assert b"1  [x]  restore  a" in shown and project["a"] == "new"
            os.write(ours, line.encode())
    os.close(ours), os.close(theirs)
    assert f"{project['a']} {project['b']}" == result


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
async def test_my_edit_of_a_utf16_file_stays(agent, server, project, encoding):
    project["a.ps1"] = "\ufeff1\n2\nਊ\n4\n".encode(encoding)
    server.play(read("a.ps1") + edit("a.ps1", "2", "two"))
    await agent.do()
    project["a.ps1"] = "\ufeff1\ntwo\nਊ\n4\nmine\n".encode(encoding)
    await agent.session.changes.undo()
    assert (project.root / "a.ps1").read_text("utf-16") == "1\n2\nਊ\n4\nmine\n"


@pytest.mark.parametrize("ends", ["", "; sleep 100"])
@pytest.mark.parametrize("by_the_shell", [True, False])
async def test_a_jobs_changes_are_undone_with_its_task(agent, server, project, ends, by_the_shell):
    project["a"], project["mine"] = "1\n2\n3\n", "old\n"
    text = f"{WAIT}; echo 4 >> a; touch ../done{ends}"
    server.play(command(f"({text}) &" if by_the_shell else text), "Done.", write("b", "b\n"))
    session = await agent.open()
    task = asyncio.create_task(agent.do())
    if not by_the_shell:
        await until(lambda: session.processes.foreground)
        session.processes.to_background()
    await task
    project["mine"], project["../go"] = "mine\n", ""
    await until(lambda: "../done" in project)
    await agent.do("More.")
    await session.changes.undo()
    assert "b" not in project and project["a"] == "1\n2\n3\n4\n"
    await session.changes.undo()
    assert (project["a"], project["mine"]) == ("1\n2\n3\n", "mine\n")


def test_a_job_that_ends_with_the_run_is_undone(server, project, cli):
    project["a"] = "old\n"
    job = call("execute_command", command="sleep 1.7; echo new > a; sleep 100", background="true")
    server.play(job + command("until grep -q new a; do sleep 0.05; done"))
    cli("run", "Go.", "--approve", "all")
    assert project["a"] == "new\n" and cli("undo").stdout == "Restored 1 file: a\n"


async def test_undo_and_redo_stay_within_their_conversation(agent, server, project):
    async def approve(_):
        return Decision(True)

    first = await agent.open()
    second = Session(Launch(project.root, first._launch.config, agent.url), [].append, approve)
    await second.open()
    await second.use()
    server.play(write("a", "a\n"), "Done.", write("b", "b\n"), "Done.")
    await first.prompt("One.")
    await second.changes.undo()
    await second.prompt("Two.")
    assert sorted(project.state()) == ["a", "b"]
    for _ in range(2):
        await first.changes.undo()
        assert list(project.state()) == ["b"]
    await second.changes.undo()
    await first.changes.redo()
    assert list(project.state()) == ["a"]
    await second.close()


async def test_a_large_file_that_a_tool_deletes_comes_back(agent, server, project, monkeypatch):
    monkeypatch.setattr(changes, "MAX_FILE_BYTES", 5)
    project["d/big"] = "0123456789"
    before = project.state()
    server.play(call("delete_file", path="d"))
    await agent.do()
    for _ in range(2):
        assert not project.state()
        await agent.session.changes.undo()
        assert project.state() == before
        await agent.session.changes.redo()
