import json
import subprocess
import threading
import time

import pytest
from msgspec.structs import replace

from tests.calls import call, command, edit, finish, read, write
from tests.conftest import WORKBENCH
from tests.sealing import BROKEN, FIXED, UNITTEST, WRONG, lay_out, on_each_seal
from tests.stand_in import Reply
from workbench import events
from workbench.edits import repairs
from workbench.events import Trial
from workbench.review.permissions import Decision
from workbench.review.proposals import Command, FileChange

pytestmark = on_each_seal
DRAFT = ["run", "Go.", "--draft", "--test", UNITTEST]


async def draft(agent, text="Go.", **settings):
    session = agent.session or await agent.open(**settings)
    session.set_mode("draft")
    return await session.prompt(text)


def test_a_failure_goes_back_and_all_lands_as_one_step(server, project, cli):
    project[".gitignore"], project["old/a"] = ".cache/\n", "a"
    before, seen = lay_out(project), []
    server.play(
        write("calc.py", WRONG) + command("mkdir .cache; echo x > .cache/x; mv old new") + finish(),
        edit("calc.py", "a * b", "a + b") + read("new/a"),
        Reply(finish(), before=lambda: seen.append(project.state())),
    )
    assert cli(*DRAFT, "--approve", "writes").returncode == 0
    assert "6 != 5" in server.sent(1) and seen == [before]
    assert sorted(project.state()) == [".gitignore", "calc.py", "new", "new/a", "test_calc.py"]
    assert project["calc.py"] == FIXED
    cli("undo")
    assert project.state() == before


@pytest.mark.parametrize(
    ("reply", "approve", "code"),
    [(write("calc.py", WRONG), "all", 1), ("Fine.", "all", 1), (write("calc.py", FIXED), "ask", 3)],
)
def test_nothing_lands_unless_it_passes_and_may(server, project, cli, reply, approve, code):
    before = lay_out(project)
    server.play(reply + command("echo more > b.txt") if code == 3 else reply)
    done = cli(*DRAFT, "--approve", approve)
    assert (done.returncode, project.state()) == (code, before)
    assert code == 1 or ("+    return a + b" in done.stdout and "+more" in done.stdout)


def test_an_old_failure_that_has_nothing_to_do_with_it_does_not_hold_it_back(server, project, cli):
    lay_out(project)
    server.play(write("notes.md", "Hi.\n"))
    done = cli(*DRAFT, "--approve", "all")
    assert "notes.md" in project and done.returncode == 1 and "tests still fail" in done.stderr


def test_each_attempt_starts_afresh_with_other_sampling(server, project, cli):
    lay_out(project)
    loser = write("calc.py", WRONG) + write("junk", "x\n") + finish()
    server.play(loser, "I give up.", write("calc.py", FIXED) + finish())
    done = cli("run", "Go.", "--attempts", "3", "--test", UNITTEST, "--approve", "all", "--json")
    first, _, second = server.chats
    assert first["messages"] == second["messages"] and first["options"] != second["options"]
    assert (done.returncode, project["calc.py"], "junk" in project) == (0, FIXED, False)
    assert [json.loads(line)["type"] for line in done.stdout.splitlines()].count("task_ended") == 1


async def test_the_one_review_takes_edits_and_a_rejection_goes_on(agent, server, project):
    project["tests/test_a.py"], project["run"] = "x = 1\n", "#!/bin/sh\n"
    server.play(
        command(r"printf '\0' > blob; chmod +x run; echo 'x = 2' > tests/test_a.py") + finish(),
        call("delete_file", path="blob") + write("a.txt", "mine\n") + finish(),
    )
    agent.answers = [
        Decision(True),
        Decision(False, "No blob."),
        lambda review: Decision(True, edited=replace(review.proposal, after="theirs\n")),
        Decision(True),
        lambda review: Decision(False, edited=replace(review.proposal, after="x = 1\n")),
    ]
    assert (await draft(agent, test_command="true")).outcome == "finished"
    assert isinstance(agent.reviews[0].proposal, FileChange) and len(agent.reviews[0].later) == 2
    assert "No blob." in server.sent() and "It edits tests/test_a.py" in str(
        agent.all(Trial)[0].notes
    )
    assert (project["a.txt"], project["tests/test_a.py"]) == ("theirs\n", "x = 1\n")
    assert "blob" not in project and project.state()["run"][0] & 0o100
    assert len(agent.all(events.FilesChanged)) == 1


@pytest.mark.parametrize("when", ["meanwhile", "in the review"])
async def test_the_users_edits_are_merged_in(agent, server, project, when):
    lay_out(project)

    def save():
        project["calc.py"] = "# mine\n" + BROKEN

    server.play(
        write("calc.py", FIXED), Reply("Done.", before=save if when == "meanwhile" else None)
    )
    agent.answers = [lambda _: save() or Decision(True)]
    await draft(agent, test_command=UNITTEST)
    assert project["calc.py"] == "# mine\n" + FIXED == agent.reviews[-1].proposal.after


def test_on_a_conflict_the_user_wins_and_no_half_lands(server, project, cli):
    project["a"] = "old\n"
    by_hand = Reply("Done.", before=lambda: project.__setitem__("a", "mine\n"))
    server.play(write("a", "model\n") + write("b", "needs a\n"), by_hand)
    done = cli("run", "Go. @a", "--draft", "--approve", "all")
    assert (done.returncode, project["a"], "b" in project) == (1, "mine\n", False)
    assert "has replaced yours" in server.sent()


def test_a_draft_survives_a_kill(server, project, cli):
    before = lay_out(project)
    server.play(
        write("calc.py", FIXED) + command("echo 1 > made"), Reply("…", gate=threading.Event())
    )
    process = subprocess.Popen([*WORKBENCH, *DRAFT], cwd=project.root, stdin=subprocess.DEVNULL)
    while len(server.chats) < 2 and process.poll() is None:
        time.sleep(0.02)
    process.kill()
    process.wait()
    assert project.state() == before
    assert "--resume" in cli("run", "Something else.").stderr
    [kept] = [line for line in cli("sessions").stdout.splitlines() if line.endswith("Go.")]
    assert cli("run", "On.", "--resume", kept.split()[0], "--approve", "writes").returncode == 0
    assert (project["calc.py"], project["made"]) == (FIXED, "1\n")


async def test_a_command_that_needs_the_network_asks(agent, server):
    fails = "echo 'no such host'; exit 6"
    server.play(command(fails), call("execute_command", command=fails, network="true"))
    agent.answers = [Decision(False)]
    await draft(agent)
    [review] = agent.reviews
    assert isinstance(review.proposal, Command) and review.proposal.network
    assert "has no network" in agent.results[0].output and "not allowed" in agent.results[1].output


async def test_a_kept_draft_can_be_reviewed_or_discarded(agent, server, project):
    server.play(write("a", "1\n"), "Done.", write("b", "1\n"), "Done.")
    agent.answers = [Decision(False), Decision(False)]
    await draft(agent)
    await agent.session.changes.discard_draft()
    await draft(agent)
    assert not project.state()
    await agent.session.changes.review_draft()
    assert list(project.state()) == ["b"]


async def test_a_secret_cannot_be_moved_into_sight_unasked(agent, server, project):
    project[".env"] = "KEY=hunter2\n"
    server.play(call("move_file", path=".env", to="plain"), command("cat .env plain"))
    agent.answers = [Decision(False)]
    await draft(agent)
    assert agent.states[0] == "rejected" and "hunter2" not in server.sent()


async def test_the_last_review_names_a_repair_made_in_a_step(agent, server):
    server.play(write("a.py", "if 1:\n     a = 1\n    b = 2\n") + finish())
    await draft(agent, "Write a.py")
    assert agent.reviews[0].proposal.warnings == (repairs.EVENED,)


async def test_a_save_during_the_review_is_tested_before_the_draft_lands(agent, server, project):
    lay_out(project)

    def save_and_approve(_):
        project["test_calc.py"] += "\n    def test_old(self):\n        assert calc.add(1, 1) == 0\n"
        return Decision(True)

    server.play(read("calc.py"), write("calc.py", FIXED) + finish())
    agent.answers = [save_and_approve, Decision(False)]
    await draft(agent, test_command=UNITTEST)
    assert project["calc.py"] != FIXED and agent.all(events.Trial)[-1].verdict == "broken"
