"""Random writes, moves, commands, drafts, kills, user edits, undos and redos."""

import itertools
import os
import random
import subprocess
from contextlib import suppress

import pytest

from tests.agent.test_drafts import draft
from tests.calls import command, finish, write
from tests.databases import Database, rows_of, sql
from tests.sealing import needs_a_seal
from tests.undo import write_file
from tests.undo.test_atomic import before_each_rename
from workbench import storage
from workbench.agent import conversions
from workbench.config import Settings
from workbench.problem import Problem
from workbench.review.proposals import Edit
from workbench.sandbox.damaged_files import CommandExit
from workbench.sandbox.draft import Draft
from workbench.sandbox.seal import Seal
from workbench.sandbox.views import remove_tree
from workbench.undo import reverting, writes
from workbench.undo.recording import Author, Recording
from workbench.workspace import textfile
from workbench.workspace.paths import Workspace

SEEDS = int(os.environ.get("SEEDS", 8))
NAMES = ["a", "b", "c", "d/a", "d/b", "e/a"]
COMMANDS = [
    "rm -r {one}",
    "mv {one} {other}",
    "mv {one} {other} && echo {line} >> {other}",
    "cp {one} {other}",
    "echo {line} >> {one}",
    "rm -r {one}; mkdir {one}; echo {line} > {one}/a",
    "chmod +x {one}",
    "rm -r {one}; ln -s {other} {one}",
    "mkdir -p e; mv {one} e/",
    "mv d g",
    "mv g d",
    "mkdir -p g; mv d e g/",
]


def files_in(workspace):
    """A link has its target for content."""
    found, folders = {}, [""]
    for folder in folders:
        for entry in workspace.entries(folder):
            name, mode = os.path.join(folder, entry.name), entry.stat(follow_symlinks=False).st_mode
            if entry.is_symlink():
                found[name] = mode, os.fsencode(os.readlink(entry))
            elif entry.is_dir():
                folders.append(name)
            else:
                found[name] = mode, workspace.locate(name).read_bytes()
    return found


def lines_in(workspace):
    texts = (data.decode() for _, data in files_in(workspace).values())
    return {line for text in texts for line in text.splitlines(True) if line.endswith("\n")}


class World:
    def __init__(self, project, seed):
        self.project, self.workspace = project, Workspace(project.root)
        self.chance, self.numbers = random.Random(seed), itertools.count()
        self.by_user = set()  # each line is written once, so a line stands for its version
        project[".gitignore"] = "e/\n/c\n"
        for name in NAMES[:4]:
            project[name] = "".join(self.line("user") for _ in range(4))

    def line(self, author):
        line = f"{author}{next(self.numbers)}\n"
        if author == "user":
            self.by_user.add(line)
        return line

    def files(self):
        return files_in(self.workspace)

    def lines(self):
        return lines_in(self.workspace)

    def edited(self, name, author):
        lines = self.project[name].splitlines(True) if name in self.project else []
        at = self.chance.randint(0, len(lines))
        # Only the task removes the user's lines.
        goes = self.chance.random() < 0.5 and not (
            author == "user" and self.by_user.intersection(lines[at : at + 1])
        )
        lines[at : at + goes] = [self.line(author)]
        return "".join(lines)

    def user_edits(self):
        name = self.chance.choice(NAMES)
        with suppress(OSError):
            self.project[name] = self.edited(name, "user")

    def command(self):
        one, other = self.chance.sample([*NAMES, "d", "e"], 2)
        line = self.line("task").strip()
        return self.chance.choice(COMMANDS).format(one=one, other=other, line=line)

    def task_acts(self, task):
        writer, root = writes.Writer(self.workspace, task, task), self.project.root
        one, other = self.chance.sample([*NAMES, "d", "e"], 2)
        kind = self.chance.choice(["write", "write", "move", "remove", "command"])
        with suppress(Problem, OSError):
            if kind == "write":
                one = self.workspace.admit(one)
                before = self.project[one].encode() if one in self.project else None
                write_file(
                    self.workspace, task, task, one, before, self.edited(one, "task").encode()
                )
            elif kind == "move":
                writer.move(one, other, writes.fingerprint(self.workspace, one))
            elif kind == "remove":
                writer.remove(one, writes.fingerprint(self.workspace, one))
        if kind == "command":
            words = self.command()
            note = storage.running_folder(root) / "x"
            recording = Recording(self.workspace, note, Author(task, task, words))
            recording.begin()
            subprocess.run(f"exec 2>&-; {words}", shell=True, cwd=root, check=False)
            recording.end()

    def undoes(self):
        """An undo takes none of the user's lines, and a redo gives back all that it took."""
        files, theirs = self.files(), self.lines() & self.by_user
        if reversal := reverting.undo(self.workspace):
            undone = self.files()
            assert not reversal.failed and theirs <= self.lines(), reversal.report()
            names = files.keys() | undone.keys()
            assert {n for n in names if files.get(n) != undone.get(n)} == set(reversal.changed)
            assert reverting.redo(self.workspace).is_clean and self.files() == files
            reverting.undo(self.workspace)
            assert self.files() == undone

    def redoes(self):
        """The lines that a redo removes were asked to go."""
        files = self.files()
        if (reversal := reverting.redo(self.workspace)) and reversal.changed:
            for name in set(reversal.changed) & files.keys():
                now = self.files().get(name, (0, b""))[1].decode()
                self.by_user -= set(files[name][1].decode().splitlines(True)) - set(
                    now.splitlines(True)
                )
            self.undoes()


class Drafting:
    """Each step opens the draft anew, as a start after a kill does."""

    def __init__(self, world, folder, monkeypatch):
        self.world, self.folder, self.monkeypatch = world, folder, monkeypatch
        self.seal = Seal(world.workspace, Settings())
        self.dropped = set()  # the lines that the task itself has removed
        self.written = set()
        self.was_overruled = False

    def draft(self):
        return Draft(self.seal.view(self.folder))

    async def acts(self):
        world, draft = self.world, self.draft()
        before = lines_in(draft.view)
        if world.chance.random() < 0.3:
            with suppress(Problem, OSError):
                name = draft.view.admit(world.chance.choice(NAMES))
                old = textfile.read(draft.view, name)
                edit = Edit(name, old, world.line("task") + (old or ""))
                self.may_be_killed(lambda: draft.write(conversions.to_changes(edit, draft.view)))
        else:
            draft.before_command(words := world.command())
            await self.seal.run(draft.view, words)
            if world.chance.random() < 0.6:
                draft.after_command(CommandExit(code=0))
        after = lines_in(draft.view)
        self.dropped |= before - after
        self.written |= after - before

    def may_be_killed(self, work):
        if self.world.chance.random() < 0.5:
            work()
            return
        last = self.world.chance.randint(1, 4)
        if not (child := os.fork()):
            try:
                before_each_rename(self.monkeypatch, lambda n: n == last and os._exit(0))
                work()
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        writes.tidy(self.world.workspace)

    def lands(self, task):
        """It takes only the lines that its steps took, brings all theirs, and can be undone."""
        world, draft = self.world, self.draft()
        self.was_overruled |= bool(draft.catch_up())
        if draft.obstacles():
            return
        # The user says yes to each ignored file that they have not changed themselves.
        extras = [extra for extra in draft.extras() if not extra.obstacle]
        self.was_overruled |= len(extras) < len(draft.extras())
        taken = draft.changes() + [change for extra in extras for change in extra.changes]
        files, lines, changes = world.files(), world.lines(), draft.with_folders(taken)
        writer = writes.Writer(world.workspace, task, task)
        state = world.project.state()
        self.may_be_killed(lambda: writer.write_all(changes))
        if world.project.state() == state:
            writer.write_all(changes)
        assert lines - self.dropped <= world.lines()
        assert self.was_overruled or self.written - self.dropped <= world.lines()
        if (landed := world.files()) != files:
            assert reverting.undo(world.workspace).is_clean and world.files() == files
            assert reverting.redo(world.workspace).is_clean and world.files() == landed
        remove_tree(self.folder)
        self.dropped, self.written, self.was_overruled = set(), set(), False


@needs_a_seal
@pytest.mark.usefixtures("each_seal")
@pytest.mark.parametrize("seed", range(SEEDS // 3))
async def test_no_mix_of_drafts_kills_and_edits_loses_a_version(project, home, monkeypatch, seed):
    world = World(project, seed)
    drafting = Drafting(world, home / "draft", monkeypatch)
    for step in range(36):
        action = world.chance.choice(["act"] * 4 + ["edit"] * 3 + ["land"])
        if action == "act":
            await drafting.acts()
        elif action == "edit":
            world.user_edits()
        else:
            drafting.lands(str(step))
    await drafting.seal.close()


@needs_a_seal
@pytest.mark.usefixtures("each_seal")
@pytest.mark.parametrize("seed", range(SEEDS // 3))
async def test_no_mix_of_drafts_loses_a_row_of_an_open_database(agent, server, project, seed):
    chance, saved = random.Random(seed), 0
    project[".gitignore"] = chance.choice(["app.db*\n", "app.db\n", ""])
    with Database(project.root / "app.db", "wal" if seed % 2 == 0 else "delete") as app:
        for step in range(4):
            for _ in range(chance.randint(0, 2)):
                app.insert(saved := saved + 1)
            query = chance.choice(["SELECT * FROM t", "DELETE FROM t", "INSERT INTO t VALUES (0)"])
            server.play(command(sql("app.db", query)) + write(f"{step}.txt", "x\n") + finish())
            session = agent.session or await agent.open()
            session.review.permissions.approve = "all"
            await draft(agent)
        app.insert(saved := saved + 1)
    assert rows_of(project.root / "app.db") == list(range(1, saved + 1))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_mix_of_tasks_edits_undos_and_redos_loses_a_version(project, seed):
    world, task = World(project, seed), 0
    for _ in range(50):
        action = world.chance.choice(["act"] * 5 + ["edit"] * 3 + ["next", "undo", "redo"])
        if action == "act":
            world.task_acts(str(task))
        elif action == "edit":
            world.user_edits()
        elif action == "undo":
            world.undoes()
        elif action == "redo":
            world.redoes()
        task += action in ("next", "undo", "redo")


@pytest.mark.parametrize("seed", range(4))
def test_undo_walks_back_through_each_tasks_files_and_redo_forward(project, seed):
    world = World(project, seed)
    states = [world.files()]
    for task in range(6):
        for _ in range(3):
            world.task_acts(str(task))
        write_file(world.workspace, str(task), "", f"task{task}", None, b"")
        states.append(world.files())
    for state in reversed(states[:-1]):
        assert reverting.undo(world.workspace).is_clean and world.files() == state
    for state in states[1:]:
        assert reverting.redo(world.workspace).is_clean and world.files() == state
