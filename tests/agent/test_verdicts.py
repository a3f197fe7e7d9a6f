"""A change gets the same answer whether it is verified plainly, in a trial or in a draft."""

import re

import pytest

from tests.calls import call, command, finish, read, write
from tests.sealing import BROKEN, FIXED, UNITTEST, WRONG, lay_out, needs_a_seal
from workbench.agent.limits import MAX_SEND_BACKS
from workbench.events import Trial
from workbench.review.comments import Comment
from workbench.review.permissions import Decision
from workbench.review.proposals import Edit

OLD_FAILURE = """import unittest


class Other(unittest.TestCase):
    def test_rounding(self):
        self.assertEqual(round(2.5), 3)
"""
MODES = [
    pytest.param([], id="plain"),
    pytest.param(["--trial"], marks=needs_a_seal, id="trial"),
    pytest.param(["--draft"], marks=needs_a_seal, id="draft"),
]


def run(cli, project, mode):
    project["test_other.py"] = OLD_FAILURE
    lay_out(project)
    return cli("run", "Fix it.", "--approve", "writes", "--test", UNITTEST, *mode)


@pytest.mark.parametrize("mode", MODES)
def test_a_correct_fix_passes_beside_an_old_failure(cli, server, project, mode):
    server.play(write("calc.py", FIXED), finish())
    done = run(cli, project, mode)
    assert (done.returncode, project["calc.py"], len(server.chats)) == (0, FIXED, 2)
    assert "fixes test_sum · 1 other passes · 1 failed before too" in done.stderr


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("code", [WRONG, FIXED.replace("return -a", "return a")])
def test_a_wrong_fix_goes_back_once_and_then_fails(cli, server, project, mode, code):
    server.play(write("calc.py", code), finish(), finish(), finish())
    assert run(cli, project, mode).returncode == 1
    assert len(server.chats) == (2 if mode == ["--trial"] else 3)
    assert len(re.findall("Checks: |The checks of your work", server.sent())) == 1


@pytest.mark.parametrize("mode", MODES)
def test_a_later_good_write_does_not_excuse_an_earlier_bad_one(cli, server, project, mode):
    breaks = FIXED.replace("return -a", "return a")
    server.play(write("calc.py", breaks), write("notes.md", "Hi.\n"), finish(), finish())
    assert run(cli, project, mode).returncode == 1


@pytest.mark.parametrize(
    ("reply", "mode"),
    [
        ("It looks right.", []),
        (write("notes.md", "Hi.\n"), []),
        pytest.param("It looks right.", ["--draft"], marks=needs_a_seal),
        pytest.param(write("notes.md", "Hi.\n"), ["--draft"], marks=needs_a_seal),
    ],
)
def test_tests_that_stay_red_fail_the_task(cli, server, project, reply, mode):
    server.play(read("test_calc.py"), reply)
    done = run(cli, project, mode)
    assert done.returncode == 1 and re.search("The tests (still )?fail", server.last_said())


async def test_a_question_ends_well_though_the_tests_are_red(agent, server, project):
    lay_out(project)
    server.play("It negates.")
    assert (await agent.do("What does neg do?", test_command=UNITTEST)).outcome == "finished"


@needs_a_seal
async def test_a_drafts_verdict_sees_what_it_installed_and_the_next_does_not(
    agent, server, project
):
    lay_out(project)
    project[".gitignore"] = "vendor/\n"
    session = await agent.open(test_command=UNITTEST)
    session.set_mode("draft")
    install = command("mkdir vendor; echo 'from operator import add, neg' > vendor/sums.py")
    server.play(read("calc.py"), install, write("calc.py", "from vendor.sums import add, neg\n"))
    agent.answers = [Decision(True), Decision(False)]
    await agent.do()
    trial = agent.all(Trial)[-1]
    assert trial.verdict == "fixed" and "vendor" in trial.notes[0] and "vendor" not in project
    session.set_mode("review")
    await session.review.choose_trials(True)
    server.play(read("calc.py"), write("calc.py", "from vendor.sums import neg, add\n"))
    await agent.do()
    assert agent.all(Trial)[-1].verdict == "unknown"


def test_sending_back_ends_with_the_budget(cli, server, project):
    tries = [BROKEN.replace("a - b", f"a - b - {n}") for n in range(1, MAX_SEND_BACKS + 5)]
    server.play(*(write("calc.py", code) + finish() for code in tries))
    assert run(cli, project, []).returncode == 1
    assert len(server.chats) == MAX_SEND_BACKS + 1


@needs_a_seal
async def test_a_failed_verdict_does_not_fail_the_next_task(agent, server):
    session = await agent.open()
    await session.review.choose_trials(True, "")
    server.play(write("a.py", "print(missing)\n"), finish(), finish(), finish(), finish())
    assert (await agent.do()).outcome == "failed"
    assert (await agent.do("What is a.py for?")).outcome == "finished"


async def test_plan_mode_is_not_told_to_fix_an_unverified_change(agent, server, project):
    lay_out(project)
    session = await agent.open(test_command=UNITTEST)
    server.play(write("calc.py", WRONG) + call("ask_followup_question", question="Right?"))
    await agent.do()
    session.set_mode("plan")
    assert (await agent.do("Plan first.")).outcome == "finished"
    session.set_mode("review")
    assert (await agent.do("Go on.")).outcome == "failed"


@needs_a_seal
async def test_a_draft_that_is_shown_again_keeps_what_the_user_edited(agent, server, project):
    project["b.txt"] = "1\n2\n3\n4\n5\n"
    (await agent.open()).set_mode("draft")
    server.play(write("a.txt", "model\n") + write("b.txt", "one\n2\n3\n4\n5\n") + finish())

    def save_meanwhile(review):
        project["b.txt"] = "1\n2\n3\n4\nfive\n"
        return Decision(True)

    agent.answers = [Decision(True, edited=Edit("a.txt", None, "user\n")), save_meanwhile]
    await agent.do("@b.txt")
    assert (project["a.txt"], project["b.txt"]) == ("user\n", "one\n2\n3\n4\nfive\n")


@needs_a_seal
async def test_comments_on_a_rejected_draft_reach_the_model(agent, server):
    (await agent.open()).set_mode("draft")
    server.play(write("a.txt", "one\n") + finish())
    agent.answers = [Decision(False, comments=(Comment("a.txt", "new", range(1), (), "Say two."),))]
    await agent.do()
    assert "Say two." in server.sent()
