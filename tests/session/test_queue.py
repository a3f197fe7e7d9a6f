import asyncio
import json
import shutil
import subprocess
import threading

import pytest

from tests.calls import call, command, edit, finish, read, write
from tests.conftest import WORKBENCH, until
from tests.sealing import BROKEN, FIXED, TESTS, UNITTEST, WRONG, lay_out, needs_a_seal
from tests.stand_in import Reply
from workbench import events, storage
from workbench.problem import Problem, UsageProblem
from workbench.review.permissions import Decision
from workbench.session import attempts, foreground, queue_runner
from workbench.session.queue_store import Candidate, QueueStore
from workbench.workspace.changes import Change, Content, examine

pytestmark = needs_a_seal
LINES = "".join(f"line {number}\n" for number in range(1, 8))
QUESTION = call("ask_followup_question", question="Which colour?")


def listed(cli):
    return [json.loads(line) for line in cli("queue", "list", "--json").stdout.splitlines()]


def hanging():
    return Reply("Let me see.", gate=threading.Event())


async def added(agent, *tasks, **settings):
    session = agent.session or await agent.open(**settings)
    for task in tasks:
        await session.queue.add(task)
    return session.queue


async def worked(agent, *tasks, attempts=1, **settings):
    queue = await added(agent, *tasks, **settings)
    await queue.run(agent.session.model, attempts, lambda text: None)
    return queue


def stored(project):
    return QueueStore(project.root).listing()


def states(project):
    return [state for _, state in stored(project)]


def test_from_the_command_line_with_a_kill_on_the_way(server, project, cli):
    before = lay_out(project)
    assert [cli("queue", "add", text).stdout for text in ("Fix calc.py", "Note.")] == ["1\n", "2\n"]
    server.play(write("calc.py", WRONG), hanging(), edit("calc.py", "a * b", "a + b") + finish())
    server.play(write("notes.md", "Hi.\n") + finish())
    run = ["queue", "run", "--test", UNITTEST, "--approve", "all"]
    with subprocess.Popen([*WORKBENCH, *run], cwd=project.root) as process:
        try:
            asyncio.run(until(lambda: len(server.chats) == 2 or process.poll() is not None))
            assert [task["state"] for task in listed(cli)] == ["running", "waiting"]
            second = cli(*run)
            assert second.returncode == 1 and "running already" in second.stderr
        finally:
            process.kill()
    assert [task["state"] for task in listed(cli)] == ["waiting", "waiting"]
    assert cli(*run).returncode == 0 and project.state() == before
    first, _ = listed(cli)
    assert (first["id"], first["state"], first["verdict"]) == ("1", "ready", "fixed")
    assert (first["files"], first["added"], first["removed"]) == (1, 1, 1)
    assert server.chats[0]["messages"][0] == server.chats[-1]["messages"][0]
    assert "Fix calc.py" not in server.sent()

    asked = cli("queue", "land", "1")
    assert (asked.returncode, project.state()) == (
        3,
        before,
    ) and "+    return a + b" in asked.stdout
    assert [cli("queue", "land", id, "--approve", "writes").returncode for id in "12"] == [0, 0]
    assert (project["calc.py"], listed(cli)) == (FIXED, [])
    assert cli("queue", "undo", "1").returncode == 0
    assert (project["calc.py"], project["notes.md"]) == (BROKEN, "Hi.\n")


@pytest.mark.parametrize("words", [["add", " \n"], ["land", "../1"], ["drop", "9"], ["lsit"]])
def test_wrong_usage(cli, words):
    done = cli("queue", *words)
    assert (done.returncode, done.stdout) == (2, "") and done.stderr


async def test_drafts_land_in_any_order_and_one_is_undone(agent, server, project):
    project["a.txt"] = LINES
    server.play(
        edit("a.txt", "line 1", "first"), "Done.", command("sed -i.b s/7/77/ a.txt; rm *.b")
    )
    queue = await worked(agent, "One, in a.txt", "Seven.")
    assert not agent.reviews and project["a.txt"] == LINES
    assert (await queue.review("2")).landed and (await queue.review("1")).landed
    assert project["a.txt"] == LINES.replace("line 1", "first").replace("7", "77")
    assert agent.reviews[-1].proposal.after == project["a.txt"]
    await agent.session.changes.undo()
    assert project["a.txt"] == LINES.replace("7", "77")
    with pytest.raises(UsageProblem, match="landed already"):
        await queue.review("1")
    assert not await agent.session.conversations()


async def test_a_verdict_is_made_again_for_what_has_landed_since(agent, server, project):
    project["calc.py"], project["test_calc.py"] = FIXED, TESTS
    new_test = TESTS.replace("neg(2), -2", "twice(2), 4")
    project["calc.py"] += "\n\ndef twice(a):\n    return 2 * a\n"
    server.play(write("test_more.py", new_test), "Done.", edit("calc.py", "2 * a", "3 * a"))
    queue = await worked(agent, "Test.", "Change calc.py", test_command=UNITTEST)
    assert states(project) == ["ready", "ready"]
    agent.answers = [Decision(True), Decision(False)]
    assert (await queue.review("1")).landed and not (await queue.review("2")).landed
    [(task, state)] = stored(project)
    assert (state, task.best.verdict) == ("failed", "broken")


@pytest.mark.parametrize("then", ["redone", "undone"])
async def test_a_conflict_lands_nothing_and_loses_nothing(agent, server, project, then):
    project["a.txt"] = LINES
    server.play(edit("a.txt", "line 4", "A"), "Done.")
    server.play(edit("a.txt", "line 4", "B") + write("b.txt", "b\n"), "Done.")
    queue = await worked(agent, "A in a.txt", "B in a.txt")
    await queue.review("1")
    before = project.state()
    assert "conflicts" in (await queue.review("2")).note
    assert (project.state(), states(project)) == (before, ["waiting"])
    if then == "undone":
        await agent.session.changes.undo()
    else:
        server.play(edit("a.txt", "A", "AB"))
        await worked(agent)
        assert "replaced your change to a.txt" in server.sent()
    assert (await queue.review("2")).landed and project["b.txt"] == "b\n"
    assert project["a.txt"] == LINES.replace("line 4", "B" if then == "undone" else "AB")


async def test_a_reason_sends_the_task_back_in_the_same_draft(agent, server, project):
    server.play(write("a", "1\n"), "Done.", write("b", "2\n"))
    queue = await worked(agent, "Write.")
    agent.answers = [Decision(False), Decision(False, "Add b too.")]
    await queue.review("1")
    assert states(project) == ["ready"]
    await queue.review("1")
    assert (states(project), len(server.chats)) == (["waiting"], 2)
    await worked(agent)
    assert "Add b too." in server.sent() and "Write." in server.sent()
    await queue.review("1")
    assert sorted(project.state()) == ["a", "b"]


async def test_a_question_or_a_secret_waits_and_the_next_task_starts(agent, server, project):
    project[".env"] = "KEY=hunter2\n"
    server.play(QUESTION, read(".env"), write("c", "c\n"), "Done.")
    queue = await worked(agent, "Paint.", "Configure.", "Write.")
    await worked(agent)
    assert states(project) == ["waiting", "waiting", "ready"] and len(server.chats) == 4
    assert stored(project)[0][0].best.question == "Which colour?" and not agent.reviews
    await queue.reply("1", "Teal.")
    await queue.review("2")
    server.play(write("a", "teal\n"), "Done.", read(".env"), write("b", "b\n"))
    await worked(agent)
    assert states(project) == ["ready"] * 3
    assert "Teal." in server.sent(4) and "hunter2" in server.sent()


async def test_a_task_that_fails_without_the_network_asks_for_it(agent, server, project):
    server.play(call("execute_command", command="exit 6", network="true"), "I cannot.")
    await worked(agent, "Fetch.")
    [(task, state)] = stored(project)
    assert state == "waiting" and task.best.asked.network and not agent.reviews


async def test_each_limit_fails_its_own_task_only(agent, server, project):
    server.play(hanging())
    await worked(agent, "Slow.", queue_minutes=0.01, max_steps=2)
    server.replies.clear()  # On a busy machine the limit may come before the request.
    agent.session.settings.queue_minutes = 5
    server.play(write("a", "1\n"), write("b", "2\n"), "Nothing to do.", write("c", "3\n"))
    queue = await worked(agent, "Long.", "Idle.", "x " * 90_000, "Fine.")
    assert states(project) == ["failed"] * 4 + ["ready"]
    reasons = ["0.01 minutes", "2 steps", "changed nothing", "too long"]
    for (task, _), reason in zip(stored(project), reasons, strict=False):
        assert reason in task.best.details
    with pytest.raises(Problem, match="nothing to land"):
        await queue.review("3")


async def test_it_gives_way_to_a_message_and_goes_on_after_it(agent, server, project):
    answer = Reply("Hello.", gate=threading.Event())
    server.play(write("a", "1\n"), hanging(), answer, write("b", "2\n"))
    queue = await added(agent, "Write.")
    running = asyncio.create_task(worked(agent))
    await until(lambda: len(server.chats) == 2)
    asking = asyncio.create_task(agent.do("Hi."))
    await until(server.hung_up.is_set)
    await asyncio.sleep(0.7)
    assert len(server.chats) == 3
    answer.gate.set()
    assert (await asking).text == "Hello."
    await running
    await queue.review("1")
    assert sorted(project.state()) == ["a", "b"]
    assert [message.text for message in agent.session.messages] == ["Hi."]
    assert "landed other work in a, b" in agent.all(events.Nudge)[-1].text
    await agent.session.changes.undo()
    assert not project.state()


async def test_dropping_a_running_task_stops_it(agent, server, project, home):
    server.play(write("a", "1\n"), hanging(), write("b", "2\n"))
    queue = await added(agent, "One.", "Two.")
    running = asyncio.create_task(worked(agent))
    await until(lambda: len(server.chats) == 2)
    await queue.drop("1")
    await running
    assert states(project) == ["ready"] and (await queue.add("Three.")).id == "3"
    assert [path.name for path in home.glob("projects/*/queue/tasks/*")] == ["2"]


async def test_a_server_that_goes_away_fails_no_task(agent, server, project, monkeypatch):
    queue, told = await added(agent, "One.", "Two."), []
    serving = server.RequestHandlerClass.serve

    def down(handler):
        handler.close_connection = True

    monkeypatch.setattr("workbench.agent.recovery.MAX_TRIES", 1)
    monkeypatch.setattr(server.RequestHandlerClass, "do_POST", down)
    with monkeypatch.context() as briefly, pytest.raises(Problem, match="keeps its tasks"):
        briefly.setattr(queue_runner, "SERVER_SECONDS", 0)
        await worked(agent)
    assert states(project) == ["waiting", "waiting"]
    server.play(write("a", "1\n"), "Done.", write("b", "2\n"))
    running = asyncio.create_task(queue.run(agent.session.model, 1, told.append))
    await until(lambda: any("away" in text for text in told))
    monkeypatch.setattr(server.RequestHandlerClass, "do_POST", serving)
    await running
    assert states(project) == ["ready", "ready"] and server.sent(0).count("One.") == 1


async def test_a_project_that_moves_stops_the_queue_and_keeps_the_draft(agent, server, project):
    project["a.txt"], moved = LINES, project.root.with_name("moved")
    server.play(edit("a.txt", "line 1", "first"), hanging())
    running = asyncio.create_task(worked(agent, "One, in a.txt", "Two."))
    await until(lambda: len(server.chats) == 2)
    project.root = project.root.rename(moved)
    with pytest.raises(Problem, match="has moved"):
        await running
    assert states(project) == ["waiting", "waiting"]
    await agent.session.close()
    agent.session = None
    assert (await (await worked(agent)).review("1")).landed
    assert project["a.txt"] == LINES.replace("line 1", "first")


async def test_every_address_of_a_machine_shows_that_a_person_waits():
    async with foreground.shown("http://localhost:11434", lambda: False):
        await until(lambda: foreground.is_shown("http://127.0.0.1:11434/v1"))
        assert not foreground.is_shown("http://gpu.example:11434")


async def test_a_task_is_undone_only_if_it_was_the_one_that_wrote(agent, server, project, cli):
    server.play(*[write("a", "1\n") + finish()] * 2, write("b", "2\n") + finish())
    queue = await worked(agent, "One.", "The same.", "Killed as it lands.")
    assert (await queue.review("1")).landed and "already" in (await queue.review("2")).note
    assert states(project) == ["ready", "ready"]
    assert cli("queue", "land", "2", "--approve", "writes").returncode == 0
    with pytest.raises(Problem, match="nothing to undo"):
        await queue.landing_of("2")

    store = QueueStore(project.root)
    shutil.copytree(store.folder, saved := project.root.with_name("saved"), symlinks=True)
    await queue.review("3")
    [journal] = saved.glob("tasks/3/1/journal.jsonl")
    with journal.open("ab") as file:  # The review was shown, but its end was never noted.
        file.write(storage.to_json(agent.all(events.Proposed)[-1]) + b"\n")
    shutil.copytree(saved, store.folder, symlinks=True, dirs_exist_ok=True)
    assert "already" in (await queue.review("3")).note
    await agent.session.changes.undo(await queue.landing_of("3"))
    assert sorted(project.state()) == ["a"]
    assert [row.status for row in await queue.rows()] == ["undone", "landed", "landed"]


def adding(project, number, code, name, tests):
    changes = [
        Change(path, examine(project.root / path)[0], Content.of(text.encode(), 0o100644))
        for path, text in (("calc.py", FIXED + code), (name, tests))
    ]
    return Candidate(number=number, state="ready", verdict="fixed"), changes


async def test_a_test_that_two_attempts_wrote_alike_counts_twice(agent, project):
    project["calc.py"], project["test_calc.py"] = FIXED, TESTS
    session = await agent.open()
    expects = (
        "import calc, unittest\nclass N(unittest.TestCase):\n def test(s): assert calc.n == {}\n"
    ).format
    drafts = [
        adding(project, 1, "n = 1\n", "test_n.py", expects(1)),
        adding(project, 2, "n = 1\nn += 1\n", "test_n.py", expects(2)),
        adding(project, 3, "n = 3\n", "test_n.py", expects(2)),
    ]
    session.settings.test_command = UNITTEST
    ranked = await attempts.ranked(session._conversation.job, drafts)
    assert [(a.number, a.passes, a.compared) for a in ranked] == [(2, 2, 3), (1, 1, 3), (3, 0, 3)]


async def test_old_tests_that_a_failed_import_keeps_back_do_not_decide(agent, project):
    project["calc.py"], project["test_calc.py"] = FIXED, TESTS
    session = await agent.open()
    own = f"from calc import four\n{TESTS}    def test_four(self): assert four == 4\n"
    strict = TESTS.replace("add(2, 3), 5", "twice(3), 6").replace("neg(2), -2", "twice(0), 0")
    drafts = [
        adding(project, 1, "four = 4; twice = lambda a: four\n", "test_calc.py", own),
        adding(project, 2, "def twice(a):\n    return 2 * a\n", "test_twice.py", strict),
    ]
    session.settings.test_command = UNITTEST
    ranked = await attempts.ranked(session._conversation.job, drafts)
    assert [(a.number, a.passes, a.compared) for a in ranked] == [(2, 2, 3), (1, 1, 3)]


async def test_the_attempt_that_passes_most_tests_wins_and_then_the_smallest(
    agent, server, project
):
    lay_out(project)
    narrow = BROKEN.replace("a - b", "5")
    wordy = FIXED.replace("    return a + b", "    total = a + b\n    return total")
    stricter = TESTS.replace("add(2, 3), 5", "add(1, 1), 2")
    server.play(write("calc.py", narrow) + finish())
    server.play(write("calc.py", wordy) + write("test_more.py", stricter) + finish())
    server.play(write("calc.py", FIXED) + finish())
    queue = await worked(agent, "Fix calc.py", attempts=3, test_command=UNITTEST)
    [(task, _)] = stored(project)
    assert [(a.number, a.passes, a.compared) for a in task.attempts] == [
        (3, 3, 3),
        (2, 3, 3),
        (1, 2, 3),
    ]
    assert server.chats[0]["messages"] == server.chats[-1]["messages"]
    assert server.chats[0]["options"] != server.chats[-1]["options"]
    await queue.review("1.2")
    assert (project["calc.py"], states(project)) == (wordy, [])


@pytest.mark.parametrize("more", ["", "; echo n > n.txt", "; sed -i.b s/6/six/ a.txt; rm *.b"])
async def test_a_look_costs_a_task_none_of_the_changes_that_it_shares(agent, server, project, more):
    project["a.txt"], both = LINES, "sed -i.b s/2/two/ a.txt; rm *.b"
    server.play(command(both), "Done.", command(both + more), "Done.")
    queue = await worked(agent, "One.", "Two.")
    assert (await queue.review("1")).landed
    agent.answers = [Decision(False)]
    await queue.review("2")
    agent.answers = []
    await agent.session.changes.undo(await queue.landing_of("1"))
    assert (await queue.review("2")).landed
    assert "two" in project["a.txt"] and ("six" in project["a.txt"]) == ("six" in more)


async def test_a_task_that_lost_a_change_is_not_ready(agent, server, project):
    project["a.txt"] = LINES
    server.play(
        *(command("sed -i.b s/2/A/ a.txt; rm *.b"), "Done."),
        *(command("sed -i.b s/2/B/ a.txt; rm *.b; echo n > n.txt"), "Done."),
    )
    queue = await worked(agent, "One.", "Two.")
    assert (await queue.review("1")).landed and (await queue.review("2")).sent_back
    await worked(agent)
    row = (await queue.rows())[0]
    assert row.status == "failed" and "a.txt lost a conflict" in row.details
    await agent.session.changes.undo(await queue.landing_of("1"))
    assert (await queue.review("2")).landed and project["a.txt"] == LINES.replace("2", "B")
