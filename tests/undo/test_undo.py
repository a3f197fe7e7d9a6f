import json
import os
import random
import resource
import subprocess
import time

import pytest

from tests.calls import call, command, edit, write
from tests.conftest import WORKBENCH
from tests.stand_in import Reply
from tests.undo import write_file
from workbench import events, storage
from workbench.review.permissions import Decision
from workbench.session import journal
from workbench.undo import checkpoints, reverting, writes
from workbench.workspace.paths import Workspace


async def test_undo_and_redo_are_exact_and_repeatable(agent, server, project, cli):
    project["a"], project["d/b"], project["d/bin"], project["gone/c"] = (
        "\ufeff1\r\n",
        "b",
        b"\0\xff",
        "c",
    )
    (project.root / "link").symlink_to("a")
    states = [project.state()]
    for reply in (
        edit("a", "1", "2")
        + write("new/deep/n", "n\n")
        + call("move_file", path="d", to="e/d")
        + edit("a", "2", "3"),
        call("delete_file", path="gone")
        + command("chmod +x a; rm -r link e; mkdir m e.f; echo x > m/x; echo y > e"),
    ):
        server.play(reply, "Done.")
        await agent.do()
        states.append(project.state())
    assert set(agent.states) == {"done"}
    for word, expected in [("undo", 1), ("undo", 0), ("undo", 0), ("redo", 1), ("redo", 2)]:
        assert cli(word).returncode == 0
        assert project.state() == states[expected]


async def test_undo_leaves_the_users_work_alone_and_names_it(agent, server, project, cli):
    project["mine"] = "before"
    server.play(write("a", "1\n") + write("b", "1\n") + command("echo 1 > c"))
    agent.answers = [
        Decision(True),
        lambda _: project.__setitem__("mine", "between") or Decision(True),
    ]
    await agent.do()
    project["b"] = "by hand"
    assert "Left b alone" in cli("undo").stdout
    assert {name: data for name, (_, data) in project.state().items()} == {
        "b": b"by hand",
        "mine": b"between",
    }


async def test_a_change_of_ignore_rules_does_not_make_undo_delete_files(agent, server, project):
    project[".gitignore"], project["secret/key"], project["seen"] = "secret\n", "k", "s"
    before = project.state()
    server.play(command("echo seen > .gitignore"))
    await agent.do()
    await agent.session.changes.undo()
    assert project.state() == before


async def test_one_step_can_be_undone_and_a_rewind_may_keep_the_files(agent, server, project):
    server.play(write("a", "1\n") + write("b", "1\n"), "Done.", write("c", "1\n"), "Done.")
    await agent.do("First.")
    await agent.do("Second.")
    session = agent.session
    await session.changes.undo(agent.results[0].call_id)
    assert sorted(project.state()) == ["b", "c"]
    await session.changes.rewind(session.messages[1], with_files=False)
    await agent.do("Third.")
    assert "Second." not in server.sent() and "c" in project
    await session.changes.rewind(session.messages[0], with_files=True)
    assert list(project.state()) == ["c"]


def test_pruning_keeps_what_is_recent_or_among_the_newest(project, monkeypatch):
    workspace = Workspace(project.root)
    monkeypatch.setattr(checkpoints, "KEPT_TASKS", 1)
    for name in "abc":
        write_file(workspace, name, name, name, None, name.encode())
    writes.tidy(workspace)
    with checkpoints.Checkpoints(project.root).open() as ledger:
        assert len(ledger.steps()) == 3
    monkeypatch.setattr(checkpoints, "KEPT_DAYS", -1)
    writes.tidy(workspace)
    assert reverting.undo(workspace).changed == ["c"] and reverting.undo(workspace) is None
    assert reverting.redo(workspace).changed == ["c"]


@pytest.mark.parametrize("seed", range(2))
def test_a_kill_at_any_point_leaves_files_old_or_new_and_the_journal_readable(
    server, project, cli, seed
):
    chance, names = random.Random(seed), [f"f{n}.txt" for n in range(8)]
    old, new = ("".join(f"{word} {n}\n" for n in range(10)) for word in ("old", "new"))
    server.letters_per_token = 3000
    for _ in range(4):
        for name in names:
            project[name] = old
        server.replies.clear()
        server.play("".join(write(name, new) for name in names))
        process = subprocess.Popen(
            [*WORKBENCH, "run", f"Go. @{' @'.join(names)}", "--approve", "all", "--json"],
            cwd=project.root,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
        )
        marks = (
            line for line in process.stdout if b'"approved"' in line or b'"user_message"' in line
        )
        for _ in range(chance.randint(1, 8)):
            next(marks)
        time.sleep(chance.random() * 0.01)
        process.kill()
        process.communicate()
        after = {name: project[name] for name in names}
        assert set(after.values()) <= {old, new}
        server.replies.clear()
        assert cli("run", "Status?", "--continue").returncode == 0
        assert "Go." in server.sent()
        assert {name: project[name] for name in project.state()} == after
        if new in after.values():
            cli("undo")
            assert {project[name] for name in names} == {old}


async def test_a_torn_journal_resumes_and_a_second_instance_gets_a_copy(
    agent, server, project, cli
):
    await agent.do("First.")
    [path] = storage.project_folder(project.root).glob("conversations/*")
    with path.open("ab") as file:
        file.write(b'not json\n{"type": "rep')
    held = path.read_bytes()
    assert "1 damaged line" in cli("run", "Second.", "--continue").stderr
    assert "First." in server.sent() and path.read_bytes() == held
    assert len(cli("sessions").stdout.splitlines()) == 2
    await agent.session.load()
    cli("run", "Third.", "--resume", path.stem)
    said = [
        e.text
        for e in journal.Journal(project.root).resume(path.stem)[0]
        if isinstance(e, events.UserMessage)
    ]
    assert said == ["First.", "Third."]


def test_a_disk_that_takes_no_more_gives_a_message_and_no_half_file(server, project, cli):
    project["a.txt"] = "old\n"
    server.letters_per_token = 4000
    server.play(write("a.txt", "new line\n" * 40_000))
    done = cli(
        "run",
        "Go.",
        "--approve",
        "all",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000,) * 2),
    )
    assert "not being saved" in done.stderr and "File too large" in done.stderr
    assert {name: project[name] for name in project.state()} == {"a.txt": "old\n"}


def texts(project):
    return {name: data.decode() for name, (_, data) in project.state().items() if data is not False}


@pytest.mark.parametrize(
    "move",
    [
        call("move_file", path="a.txt", to="b.txt"),
        command("mv a.txt b.txt"),
        write("b.txt", "only\nmore\n") + call("delete_file", path="a.txt"),
        command("mv a.txt b.txt && echo more >> b.txt"),
    ],
)
async def test_undo_never_removes_the_only_copy_of_a_moved_file(agent, server, project, move):
    project["a.txt"] = "only\n"
    server.play(move)
    await agent.do()
    project["a.txt"] = "new\n"
    before, workspace = project.state(), Workspace(project.root)
    report = reverting.undo(workspace).report()
    assert project.state() == before
    assert "Restored" not in report and "Left a.txt alone" in report and "Left b.txt" in report
    reverting.redo(workspace)
    (project.root / "a.txt").unlink()
    assert reverting.undo(workspace).report() == "Restored 1 file: a.txt\nRemoved 1 file: b.txt"
    assert texts(project) == {"a.txt": "only\n"}


async def test_a_folders_move_is_undone_whole_or_not_at_all(agent, server, project):
    project["d/x"], project["d/y"] = "x", "y"
    server.play(call("move_file", path="d", to="e"))
    await agent.do()
    project["e/y"] = "mine"
    before = project.state()
    await agent.session.changes.undo()
    assert project.state() == before


@pytest.mark.parametrize(
    ("by_user", "second", "undone", "report"),
    [
        (
            "A\nB\n3\n",
            edit("f", "3", "C"),
            "1\nB\n3\n",
            "Restored 1 file: f\nYour own edits are kept in f.",
        ),
        (
            "mine\n2\n3\n",
            edit("f", "3", "C"),
            "mine\n2\nC\n",
            "No file was changed.\nLeft f alone: it was edited since.",
        ),
        (
            "mine\n2\n3\n",
            command("rm f"),
            "mine\n2\n3\n",
            "Took f only part of the way: it was edited since.",
        ),
    ],
)
async def test_an_edit_between_two_of_the_tasks_is_kept(
    agent, server, project, by_user, second, undone, report
):
    project["f"] = "1\n2\n3\n"
    server.play(
        edit("f", "1", "A"), Reply(second, before=lambda: project.__setitem__("f", by_user))
    )
    await agent.do()
    done, workspace = project.state(), Workspace(project.root)
    assert (reverting.undo(workspace).report(), project["f"]) == (report, undone)
    assert reverting.redo(workspace).is_clean and project.state() == done


async def test_a_save_during_the_review_is_merged_and_shown_again(agent, server, project):
    project["f"] = "1\n2\n3\n"
    server.play(write("f", "A\n2\nC\n"))
    agent.answers = [lambda _: project.__setitem__("f", "1\nB\n3\n") or Decision(True)]
    await agent.do("Change @f")
    again = agent.reviews[1].proposal
    assert (again.before, again.after, project["f"]) == ("1\nB\n3\n", "A\nB\nC\n", "A\nB\nC\n")
    assert "saved during the review" in again.warnings[0] and "+B" in agent.results[0].output


ODD_NAMES = [os.fsdecode(b"caf\xe9.txt"), "a\\b.txt", "Icon\r", "two\nlines"]


@pytest.mark.parametrize(
    "reply",
    [call("delete_file", path="d"), call("move_file", path="d", to="e"), command("rm -r d")],
)
def test_any_name_that_the_disk_takes_comes_back(server, project, cli, reply):
    for name in ODD_NAMES:
        project[f"d/{name}"] = ascii(name)
    before = project.state()
    server.play(reply)
    done = cli("run", "Go.", "--approve", "all", "--json")
    [changed] = [e for e in map(json.loads, done.stdout.splitlines()) if "changes" in e]
    assert done.returncode == 0 and "d" not in project
    reader = journal.Journal(project.root)
    resumed, damage = reader.resume(journal.listings(project.root)[0].id)
    reader.close()
    [kept] = [event for event in resumed if isinstance(event, events.FilesChanged)]
    assert not damage and [c.path for c in kept.changes] == [c[0] for c in changed["changes"]]
    assert {f"d/{name}" for name in ODD_NAMES} <= {change.path for change in kept.changes}
    assert "Restored 4 files" in cli("undo").stdout and project.state() == before


async def test_the_model_hears_of_an_undo_of_a_name_that_is_not_utf_8(agent, server, project):
    project[f"d/{ODD_NAMES[0]}"] = "x"
    server.play(call("delete_file", path="d"))
    await agent.do()
    await agent.session.changes.undo()
    assert (await agent.do()).outcome == "finished" and "d/caf?.txt" in server.sent()
