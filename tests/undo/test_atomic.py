import errno
import itertools
import os
import signal
import stat
import threading

import pytest

from tests.calls import edit
from tests.undo import write_file
from workbench import system
from workbench.undo import atomic, reverting, writes
from workbench.workspace.changes import Change, Content, State, examine
from workbench.workspace.paths import Workspace

FILE, LINK, FOLDER = (State(mode, "") for mode in (0o100644, 0o120777, 0o40755))


@pytest.fixture(params=["exchange", "renames"])
def workspace(request, project, monkeypatch):
    if request.param == "renames":
        monkeypatch.setattr(system, "_rename_call", lambda: None)
    return Workspace(project.root)


def everything(project):
    """One item of each kind, as a function that lands them."""
    for name in ("edited", "script", "gone/deep/x", "to_folder", "to_link/y"):
        project[name] = name
    wanted = {
        "edited": (FILE, b"new"),
        "script": (State(0o100755, ""), b"script"),
        "gone": (None, b""),
        "gone/deep": (None, b""),
        "gone/deep/x": (None, b""),
        "to_folder": (FOLDER, b""),
        "to_folder/z": (FILE, b"z"),
        "to_link": (LINK, b"to_folder"),
        "to_link/y": (None, b""),
        "made/on/the/way": (FILE, b"way"),
    }
    items = [
        Change(name, examine(project.root / name)[0], Content.of(data, new.mode) if data else new)
        for name, (new, data) in wanted.items()
    ]
    return lambda: writes.Writer(Workspace(project.root), "task", "call").write_all(items)


def before_each_rename(monkeypatch, act):
    numbers = itertools.count(1)
    for owner, name in ((system, "_rename"), (os, "rename"), (os, "unlink")):
        real = getattr(owner, name)
        monkeypatch.setattr(
            owner, name, lambda *a, real=real, **k: (act(next(numbers)), real(*a, **k))[1]
        )


def test_all_kinds_of_change_land_as_one_step(project, workspace):
    land, before = everything(project), project.state()
    land()
    after = project.state()
    assert sorted(n for n in after if "made" not in n) == [
        "edited", "script", "to_folder", "to_folder/z", "to_link",
    ]  # fmt: skip
    assert (project["edited"], project["to_link/z"], project["made/on/the/way"]) == (
        "new",
        "z",
        "way",
    )
    assert after["script"][0] == 0o100755
    assert reverting.undo(workspace).is_clean and project.state() == before
    assert reverting.redo(workspace).is_clean and project.state() == after


@pytest.mark.parametrize("name", ["edited", "gone/deep/mine", "made/on/the/way"])
def test_nothing_lands_if_one_path_has_changed(project, workspace, name):
    land = everything(project)
    project[name] = "mine"
    before = project.state()
    with pytest.raises(writes.Stale):
        land()
    assert project.state() == before and reverting.undo(workspace) is None


@pytest.mark.parametrize("fault", ["error", "kill"])
def test_a_landing_that_stops_at_any_point_is_whole_or_undone(project, workspace, fault):
    land, before = everything(project), project.state()
    land()
    after = project.state()
    reverting.undo(workspace)

    def stop_at(last):
        def act(number):
            if number == last and fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if number == last:
                raise OSError(errno.ENOSPC, "No space left on device")

        before_each_rename(pytest.MonkeyPatch(), act)
        land()

    for last in itertools.count(1):
        if not (child := os.fork()):
            try:
                stop_at(last)
                os._exit(0)
            finally:
                os._exit(1)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if code != 1:  # an error is rolled back at once
            writes.tidy(workspace)
        if project.state() == after:
            assert code != 1 and reverting.undo(workspace).is_clean
        assert project.state() == before and reverting.undo(workspace) is None
        if code == 0:
            break
    assert last > 10


@pytest.mark.parametrize("action", ["write", "create", "remove", "undo"])
@pytest.mark.parametrize("saves_by_rename", [False, True])
def test_a_save_at_the_last_instant_is_kept(
    project, workspace, monkeypatch, action, saves_by_rename
):
    writer = writes.Writer(workspace, "task", "call")
    if action != "create":
        write_file(workspace, "task", "call", "a", None, b"old")
    fingerprint = writes.fingerprint(workspace, "a")

    def save(number):
        if number == 1:
            project["b" if saves_by_rename else "a"] = "mine"
            if saves_by_rename:
                os.replace(project.root / "b", project.root / "a")

    before_each_rename(monkeypatch, save)
    if action == "undo":
        assert "a was saved just then" in reverting.undo(workspace).report()
    else:
        with pytest.raises(writes.Stale):
            if action == "remove":
                writer.remove("a", fingerprint)
            else:
                write_file(
                    workspace, "task", "call", "a", b"old" if action == "write" else None, b"new"
                )
    assert {name: project[name] for name in project.state()} == {"a": "mine"}


def test_a_folder_that_cannot_be_renamed_can_still_go(project, workspace, monkeypatch):
    project["d/deep/x"] = "x"
    before, rename = project.state(), os.rename
    # Held open, so that no new folder gets one of their numbers.
    held = [os.open(project.root / name, os.O_RDONLY) for name in ("d", "d/deep")]

    def as_in_a_container(source, target):
        if os.lstat(source).st_ino in [os.fstat(folder).st_ino for folder in held]:
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        rename(source, target)

    monkeypatch.setattr(os, "rename", as_in_a_container)
    writes.Writer(workspace, "task", "call").remove("d", writes.fingerprint(workspace, "d"))
    for folder in held:
        os.close(folder)
    monkeypatch.setattr(os, "rename", rename)
    assert not project.state()
    assert reverting.undo(workspace).is_clean and project.state() == before


def test_a_late_write_through_an_open_file_is_kept_beside_it(project, workspace, monkeypatch):
    project["a"] = "old"
    finish = atomic.AtomicWriter._finish
    with (project.root / "a").open("ab", buffering=0) as held:
        monkeypatch.setattr(
            atomic.AtomicWriter, "_finish", lambda *a: (held.write(b"!"), finish(*a))
        )
        write_file(workspace, "task", "call", "a", b"old", b"new")
    assert (project["a"], project["a.kept-1"]) == ("new", "old!")
    assert "a.kept-1" in writes.tidy(workspace)[0]


def test_a_second_instances_start_leaves_a_write_alone(project, workspace, monkeypatch):
    second = threading.Thread(target=writes.tidy, args=(workspace,))
    before_each_rename(monkeypatch, lambda n: n == 1 and (second.start(), second.join(0.2)))
    write_file(workspace, "task", "call", "a", None, b"new")
    second.join()
    assert {name: project[name] for name in project.state()} == {"a": "new"}


async def test_an_edit_keeps_what_it_can_and_warns_of_the_rest(agent, server, project):
    project["a"], path = "old\n", project.root / "a"
    os.link(path, project.root / "twin")
    os.setxattr(path, "user.colour", b"blue")
    if os.geteuid() == 0:
        os.chown(path, 1234, 5678)
    path.chmod(0o444)
    old = path.stat()
    server.play(edit("a", "old", "new"))
    await agent.do()
    warnings = " ".join(agent.reviews[0].proposal.warnings)
    assert "read-only" in warnings and "hard link" in warnings and "read-only" in agent.notices
    for text in ("new\n", "old\n"):
        now = path.stat()
        assert (project["a"], project["twin"]) == (text, "old\n")
        assert (now.st_uid, now.st_gid, stat.S_IMODE(now.st_mode)) == (
            old.st_uid,
            old.st_gid,
            0o444,
        )
        assert os.getxattr(path, "user.colour") == b"blue"
        await agent.session.changes.undo()


async def test_the_review_warns_of_an_owner_that_cannot_be_kept(
    agent, server, project, monkeypatch
):
    project["a"] = "old\n"
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    server.play(edit("a", "old", "new"))
    await agent.do()
    assert "belongs to another user" in agent.reviews[0].proposal.warnings[0]
