"""Only the model, the user or a stated limit ends a task, and the summary is the model's."""

import json
import sys
from itertools import pairwise

import pytest

from tests.calls import KILN, call, command, edit, finish, read, write
from tests.sealing import FIXED, UNITTEST, WRONG, lay_out, needs_a_seal
from tests.stand_in import MODEL
from workbench import events
from workbench.review.permissions import Decision

TASKS = [
    "Fix the bug but do not delete a.py",
    "a.py has a debug print. Remove it.",
    "Rename a.py, make a movie app",
    "What does a.py do?",
    "a.pyを削除しないで",
]


async def test_the_words_of_a_task_change_nothing_that_we_send(agent, server, project, small):
    project["a.py"], sent = KILN, set()
    session = await agent.open()
    for task in TASKS:
        server.chats.clear()
        server.play(write("a.py", KILN), "I did it.")
        await session.prompt(task)
        sent.add("".join(server.sent(n).replace(task, "TASK") for n in range(len(server.chats))))
        await session.load()
    assert len(sent) == 1 and "<delete_file>\n<path>a.py" not in sent.pop()


async def test_we_never_argue_with_a_rejection(agent, server, small):
    agent.answers = [Decision(False)]
    server.play(write("a.py", "a = 1\n"))
    await agent.do("Create a.py.")
    assert len(server.chats) == 2 and not agent.all(events.Nudge)


@pytest.mark.parametrize(
    ("first", "second", "fault"),
    [("a.py", "b.py", "it still uses old"), ("b.py", "a.py", "a.py has no new")],
)
async def test_the_other_side_of_a_broken_import_is_asked_for(
    agent, server, project, small, first, second, fault
):
    project["a.py"], project["b.py"] = "def old():\n    pass\n", "from a import old as f\r\n"
    server.play(*(write(n, project[n].replace("old", "new")) + finish() for n in (first, second)))
    assert (await agent.do("a.py, b.py: old → new")).outcome == "finished"
    assert len(server.chats) == 2 and f"b.py:1: {fault}" in server.last_said(1)
    assert "from a import" not in server.last_said(1)  # It has been shown already.


@needs_a_seal
@pytest.mark.parametrize("mode", ["review", "draft"])
@pytest.mark.parametrize("filler", [0, 900])
async def test_an_unseen_file_with_a_broken_import_goes_back_with_its_text(
    agent, server, project, small, mode, filler
):
    others = "".join(f"\n\ndef other_{n}():\n    return {n}\n" for n in range(filler))
    project["a.py"] = "def old():\n    pass\n"
    project["test_a.py"] = f"from a import old\n{others}\n\ndef test_it():\n    assert not old()\n"
    server.play(write("a.py", "def new():\n    pass\n") + finish())
    session = await agent.open()
    session.set_mode(mode)
    await session.prompt("Rename old in a.py.")
    said = server.last_said(1)
    assert "assert not old()" not in server.sent(0) and len(said) < 6000
    assert "from a import old" in said and "assert not old()" in said


@pytest.mark.parametrize("size", [10**9, 30 * 10**9])
@pytest.mark.parametrize(
    ("ending", "defines", "uses"),
    [
        ("py", "def old():\n    pass\n", "from a import old\n"),
        ("ts", "export function old() {}\n", "import { old } from './a';\n"),
    ],
    ids=["py", "ts"],
)
async def test_an_import_left_broken_fails_the_task(
    agent, server, project, size, ending, defines, uses
):
    server.models[MODEL].parameters = size
    project[f"a.{ending}"], project[f"b.{ending}"] = defines, uses
    server.play(write(f"a.{ending}", defines.replace("old", "new")) + finish())
    result = await agent.do(f"Tidy up @a.{ending}")
    assert result.outcome == "failed" and "it still uses old" in result.cause
    assert f"it still uses old, which is no longer in a.{ending}" in server.sent()


@pytest.mark.parametrize(
    ("reply", "requests"),
    [
        (write("a.py", "a = 1\n") + "Done.", 1),
        (write("a.py", "a = 1\n") + "Done. Now the rest.", 2),
        (write("a.py", "a = (\n") + "Done.", 3),
        (write("a.py", "a = 1\n") + read("a.py") + "Done.", 2),
    ],
)
async def test_one_word_ends_a_task_after_writes_that_went_well(
    agent, server, small, reply, requests
):
    server.play(reply)
    assert (await agent.do("Create a.py.")).outcome == "finished"
    assert len(server.chats) == requests


LOG = "TypeError: no heat\n  at kiln.py:2"


async def test_the_examples_are_fixed_and_the_prompt_only_grows(agent, server, project, small):
    project["kiln.py"] = KILN
    for _ in range(2):
        server.play(write("kiln.py", project["kiln.py"] + "# mended\n") + "Done.", "Gladly.")
        await agent.do(LOG)
        await agent.do("Thanks.")
    assert len({server.sent(n).count("zorp") for n in range(4)}) == 1 and "zorp" in server.sent(0)
    for earlier, later in pairwise(chat["messages"] for chat in server.chats):
        assert later[: len(earlier)] == earlier


@pytest.mark.parametrize(
    "reply",
    [
        call("replace_definition", path="kiln.py", content="HEAT = 3\n"),
        call("replace_in_file", path="kiln.py", content="HEAT = 3\n"),
        call("replace_in_file", path="kiln.py", diff="HEAT = 3\n"),
    ],
)
async def test_a_guided_model_that_needs_a_diff_is_shown_one(agent, server, project, small, reply):
    project["kiln.py"] = KILN
    server.play(reply)
    await agent.do("Fix kiln.py.")
    assert "SEARCH" not in server.sent(0) and agent.results[0].output.count("<<<<<<< SEARCH") == 1


@pytest.mark.parametrize(
    "text",
    [f"# Le four.\n{KILN}", f'"""Der Ofen."""\n{KILN}', KILN.replace("return 1", "return  1")],
)
async def test_a_change_to_comments_or_layout_alone_is_a_change(
    agent, server, project, small, text
):
    project["kiln.py"] = KILN
    server.play(write("kiln.py", text) + "Done.")
    assert (await agent.do("Ändere kiln.py.")).outcome == "finished"
    assert project["kiln.py"] == text and len(server.chats) == 1


async def test_a_made_up_path_is_told_the_files_that_were_shown(agent, server, project, small):
    project["kiln.py"], project["notes.md"] = KILN, "Hot.\n"
    server.play(call("replace_definition", path="Heat.py", content="def heat():\n    pass\n"))
    await agent.do("Fix kiln.py as notes.md says.")
    assert "does not exist. You were shown kiln.py. " in agent.results[0].output


@pytest.mark.parametrize(("name", "is_shown"), [("notes.md", True), ("long.py", False)])
async def test_a_diffs_form_is_shown_only_if_needed(agent, server, project, small, name, is_shown):
    project[name] = "".join(f"def f{n}():\n    return {n}\n\n\n" for n in range(400))
    server.play(call("replace_definition", path=name, content="def f7():\n    return 1 + 1\n"))
    await agent.do("Hello.")
    refusal = agent.results[0].output
    assert "replace_in_file" in refusal and ("<<<<<<< SEARCH" in refusal) == is_shown


MODES = [
    pytest.param(["--test", UNITTEST], id="plain"),
    pytest.param(["--trial", "--test", UNITTEST], marks=needs_a_seal, id="trial"),
    pytest.param(["--draft", "--test", UNITTEST], marks=needs_a_seal, id="draft"),
]
HOURS = "def hours(minutes):\n    return minutes // 60\n"
ROUNDED = HOURS.replace("minutes // 60", "(minutes + 30) // 60")
HOURS_TEST = """import unittest
from age import hours


class T(unittest.TestCase):
    def test_hours(self):
        self.assertEqual(hours(110), 1)
"""


def run(cli, *options):
    """The exit code, the last verdict, and the event that ends the task."""
    done = cli("run", "Do it.", "--json", *options)
    found = [json.loads(line) for line in done.stdout.splitlines()]
    last = {event["type"]: event for event in found}
    return done.returncode, last.get("trial"), last["task_ended"]


@pytest.mark.parametrize("mode", MODES)
def test_a_green_test_does_not_end_the_task(cli, server, project, mode):
    lay_out(project)
    server.play(read("calc.py"), write("calc.py", FIXED), write("NEWS.md", "Fixed.\n"), "Both.")
    code, trial, ending = run(cli, "--approve", "all", *mode)
    assert (code, ending["text"], project["NEWS.md"]) == (0, "Both.", "Fixed.\n")
    assert (trial["verdict"], trial["fixed"]) == ("fixed", ["test_sum"])


@needs_a_seal
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("approve", ["all", "writes"])
def test_new_behaviour_with_its_tests_is_changed_and_for_a_person(
    cli, server, project, mode, approve
):
    project["age.py"], project["test_age.py"] = HOURS, HOURS_TEST
    server.play(edit("age.py", "    return minutes // 60", "    return (minutes + 30) // 60"))
    server.play(
        edit(
            "test_age.py",
            "        self.assertEqual(hours(110), 1)",
            "        self.assertEqual(hours(110), 2)",
        ),
        "It rounds.",
    )
    code, trial, ending = run(cli, "--approve", approve, *mode)
    assert (trial["verdict"], trial["ok"], len(server.chats)) == ("changed", False, 3)
    assert "(110), 1)`, and is `self.assertEqual(hours(110), 2)" in trial["notes"][1]
    assert code == (0 if approve == "all" else 3) and ending["text"].startswith("It rounds.")
    assert project["age.py"] == (HOURS if (approve, mode[0]) == ("writes", "--draft") else ROUNDED)


@pytest.mark.parametrize("mode", MODES)
def test_a_failing_test_that_is_edited_never_passes_by_a_rule(cli, server, project, mode):
    project["age.py"], project["test_age.py"] = ROUNDED, HOURS_TEST
    server.play(
        read("test_age.py"), write("test_age.py", HOURS_TEST.replace("1)", "2)")), "Updated."
    )
    done = cli("run", "The code is right.", "--approve", "all", *mode)
    assert done.returncode == 3 and done.stdout.endswith("Updated.\n") and len(server.chats) == 3
    assert (project["test_age.py"] == HOURS_TEST) == ("--draft" in mode)


async def test_a_person_who_approved_a_tests_edit_has_judged_it(agent, server, project):
    project["age.py"], project["test_age.py"] = ROUNDED, HOURS_TEST
    server.play(write("test_age.py", HOURS_TEST.replace("1)", "2)")), "Updated.", "Yes.")
    assert (await agent.do("@test_age.py", test_command=UNITTEST)).outcome == "finished"
    await agent.do("Is that all?")
    assert "test_hours passes only as edited" in server.sent()


async def test_a_file_that_the_task_only_names_is_not_demanded(agent, server):
    server.play(write("log.py", "open('totals.csv', 'a')\n"), "It logs each sum.")
    assert (await agent.do("Append each sum to totals.csv.")).text == "It logs each sum."
    assert len(server.chats) == 2 and not server.questions


@pytest.mark.parametrize("mode", MODES)
def test_the_summary_is_the_answer_of_a_task_that_fails(cli, server, project, mode):
    lay_out(project)
    server.play(read("calc.py"), write("calc.py", WRONG) + finish("I multiply."), "As intended.")
    done = cli("run", "Do it.", "--approve", "all", *mode)
    assert (done.returncode, done.stdout) == (1, "I multiply.\n\nAs intended.\n")
    assert "test_sum still fails" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("mode", MODES)
def test_a_task_that_runs_out_of_steps_gets_its_whole_verdict(cli, server, project, mode):
    lay_out(project)
    breaks = FIXED.replace("return -a", "return a")
    server.play(read("calc.py"), write("calc.py", breaks), write("NEWS.md", "Hi.\n"))
    code, trial, ending = run(cli, "--approve", "all", "--max-steps", "3", *mode)
    assert (code, trial["broken"], ending["out_of_steps"]) == (1, ["test_sign"], True)


@needs_a_seal
async def test_the_last_trial_is_not_that_of_a_rejected_change(agent, server, project):
    lay_out(project)
    await (await agent.open()).review.choose_trials(True, UNITTEST)
    agent.session._conversation.job.trials.waits_for_trials = True
    agent.answers = [Decision(False)]
    server.play(write("calc.py", FIXED))
    await agent.do("@calc.py")
    assert [trial.verdict for trial in agent.all(events.Trial)] == ["fixed", "untested"]


async def test_the_user_hears_that_every_write_came_to_nothing(agent, server, project, small):
    project["kiln.py"] = KILN
    server.play(write("kiln.py", KILN) + "Done.", "I did it.")
    await agent.do("Fix kiln.py.")
    assert "already has this content" in server.last_said(1)
    assert "No file was changed" in agent.notices and len(server.questions) == 1


@pytest.mark.parametrize(
    "first", [command("grep TODO kiln.py"), read("absent.py"), call("search_files", regex="(")]
)
async def test_only_a_rejection_or_a_failed_write_skips_a_call(agent, server, project, first):
    project["kiln.py"] = KILN
    server.play(first + command(f"{sys.executable} -c \"open('ran', 'w')\"") + finish("Built."))
    assert (await agent.do()).text == "Built." and "ran" in project
    assert agent.states == ["failed", "done", "done"]
