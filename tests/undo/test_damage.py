"""Our own files, when they are damaged or cannot be written."""

import errno
import os
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.calls import command, write
from tests.undo import write_file
from workbench import storage
from workbench.problem import Problem
from workbench.session import journal
from workbench.undo import reverting, schema, writes
from workbench.undo.checkpoints import Checkpoints
from workbench.undo.recording import Author, Recording
from workbench.workspace.paths import Workspace


def damage(path, at):
    data = bytearray(path.read_bytes())
    data[at] ^= 0xFF
    path.write_bytes(data)


def test_a_damaged_header_of_the_checkpoints_is_named_and_costs_nothing(server, project, cli):
    project["a"] = "old\n"
    server.play(write("a", "new\n"), "Done.", command("rm a"))
    for word in ("run", "run", "undo", "undo"):
        if (path := Checkpoints(project.root).path).exists():
            damage(path, 3)
        done = cli(word, *(["Go.", "--approve", "all"] if word == "run" else []))
        assert done.returncode == 0
    assert "checkpoints.sqlite, was damaged" in done.stderr and project["a"] == "old\n"


def test_no_damaged_byte_of_the_checkpoints_crashes_or_restores_a_wrong_text(project):
    workspace, store = Workspace(project.root), Checkpoints(project.root)
    note, names = storage.running_folder(project.root) / "x", ["a", "b", "c"]
    for name in names:
        project[name] = f"old {name}"
    for name in names:
        recording = Recording(workspace, note, Author("task", name, "make"))
        recording.begin()
        project[name] = f"new {name}"
        recording.end()
    sound, restored = store.path.read_bytes(), 0
    places = random.Random(0).sample([at for at, byte in enumerate(sound) if byte], 40)
    for at in [*places, 16, 18]:  # the header's page size and write version
        shutil.rmtree(store.path.parent)
        Checkpoints(project.root).path.write_bytes(sound)
        damage(store.path, at)
        for name in names:
            project[name] = f"new {name}"
        try:
            writes.tidy(workspace)
        except Problem as problem:
            assert "newer Workbench" in str(problem)
            continue
        reverting.undo(workspace)
        assert sorted(project.state()) == names
        assert all(project[name] in (f"old {name}", f"new {name}") for name in names)
        restored += sum(project[name] == f"old {name}" for name in names)
        # Later work is recorded as ever.
        before, recording = (
            project.state(),
            Recording(workspace, note, Author("later", "call", "make")),
        )
        recording.begin()
        write_file(workspace, "later", "call", "d", None, b"d")
        recording.end()
        reverting.undo(workspace)
        assert project.state() == before
    assert restored > 2.5 * len(places)


def test_a_damaged_copy_is_named_and_the_other_files_come_back(project):
    workspace = Workspace(project.root)
    for name in "ab":
        project[name] = f"old {name}"
        write_file(workspace, "task", name, name, project[name].encode(), b"new")
    with Checkpoints(project.root).open() as ledger:
        query = "UPDATE contents SET data = x'7801ff' WHERE digest = ?"
        ledger.database.execute(query, (storage.digest(b"old a"),))
    report = reverting.undo(workspace).report()
    assert report == "Restored 1 file: b\nLeft a alone: its recorded copy is damaged."


def test_released_checkpoints_are_upgraded_whole(project):
    path, released = Checkpoints(project.root).path, Path(__file__).parents[1] / "released"
    queries = ["SELECT * FROM contents", "SELECT * FROM survey", "SELECT id, changes FROM steps"]
    with closing(sqlite3.connect(path)) as old:
        old.executescript((released / "version_1/project/checkpoints.sql").read_text("utf-8"))
        rows = [old.execute(query).fetchall() for query in queries]
    with Checkpoints(project.root).open() as ledger:
        assert ledger.database.execute("PRAGMA user_version").fetchone() == (schema.FORMAT,)
        assert [ledger.database.execute(query).fetchall() for query in queries] == rows
        assert [step.damaged for step in ledger.steps()] == [False] * 5


async def test_a_damaged_journal_header_keeps_the_conversation(agent, server, project, cli):
    await agent.do("First.")
    await agent.session.load()
    [path] = storage.project_folder(project.root).glob("conversations/*")
    damage(path, 0)
    assert "First." in cli("sessions").stdout
    done = cli("run", "Second.", "--continue")
    assert f"{path}, line 1." in done.stderr and "First." in server.sent()


async def test_the_conversation_goes_on_whichever_line_is_damaged(agent, server, project):
    server.play(write("a", "1\n") + command("true"), "Done.")
    await agent.do("First.")
    await agent.session.load()
    [path] = storage.project_folder(project.root).glob("conversations/*")
    sound = path.read_bytes()
    for at in [at + 1 for at, byte in enumerate(sound[:-1]) if byte == ord("\n")]:
        path.write_bytes(sound)
        damage(path, at)
        await agent.session.load(path.stem)
        assert (await agent.do("Second.")).outcome == "finished"
        await agent.session.load()
    assert journal.listings(project.root)[0].title == "First."


@pytest.mark.parametrize(
    ("code", "advice"),
    [(errno.EROFS, "WORKBENCH_HOME"), (errno.EACCES, "writable"), (errno.ENOSPC, "disk space")],
)
async def test_the_advice_fits_the_reason_that_a_home_takes_no_writes(
    agent, server, project, monkeypatch, code, advice
):
    def refuse(path, *_):
        raise OSError(code, os.strerror(code), str(path))

    await agent.open()
    monkeypatch.setattr(journal, "FileIO", refuse)
    await agent.do()
    assert advice in agent.notices and ("Free" in agent.notices) == (code == errno.ENOSPC)


def test_checkpoints_that_cannot_be_opened_do_not_blame_the_disks_space(project):
    Checkpoints(project.root).path.mkdir()
    with pytest.raises(Problem, match="Make that folder writable"):
        write_file(Workspace(project.root), "task", "call", "a", None, b"")
    assert not project.state()
