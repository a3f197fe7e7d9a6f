"""`workbench fit --history`: models compared on a project's own commits."""

import asyncio
import json
import subprocess
import threading

import pytest

from tests.calls import command, finish, read, write
from tests.conftest import WORKBENCH, until
from tests.sealing import BROKEN, FIXED, TESTS, UNITTEST, needs_a_seal
from tests.stand_in import MODEL, Installed, Reply
from workbench.session import scores

pytestmark = needs_a_seal
FIT = ("fit", MODEL, "--history", "3", "--test", UNITTEST)
EVERY_OBJECT = "git cat-file --batch-all-objects --batch | grep -a -e def -e return"
DOUBLE = "\n\ndef double(a):\n    return 2 * a\n"


@pytest.fixture
def history(project, git):
    """Two commits that suit, and between them one whose test passes on its parent."""

    def commit(message, code, tests):
        project["calc.py"], project["test_calc.py"] = code, tests
        git("add", ".")
        git("commit", "-qm", message)
        return git("rev-parse", "HEAD").strip()

    project["calc.py"] = BROKEN
    git("add", ".")
    git("commit", "-qm", "Start")
    commit("Test the sign", BROKEN, TESTS.replace("test_sum", "later"))
    first = commit("Make add add", FIXED, TESTS)
    commit("Explain", f"# Sums.\n{FIXED}", f"# Tests.\n{TESTS}")
    test = "\n    def test_twice(self):\n        self.assertEqual(calc.double(21), 42)\n"
    return commit("Offer double(a)", FIXED + DOUBLE, TESTS + test), first


def test_two_models_are_compared_with_a_kill_on_the_way(server, project, cli, history):
    server.models["other:latest"], before = Installed(), project.state()
    server.play(command("git log --all -p; cat test_calc.py"), write("calc.py", FIXED + DOUBLE))
    server.play(finish(), Reply("Well", gate=threading.Event()))
    words = ["fit", MODEL, "other", *FIT[2:]]
    with subprocess.Popen([*WORKBENCH, *words], cwd=project.root) as process:
        try:
            asyncio.run(until(lambda: len(server.chats) == 4 or process.poll(), seconds=90))
        finally:
            process.kill()
    assert "test_sign" in server.sent(2) and "Offer double(a)" in server.sent(0)
    assert not any(seen in server.sent(2) for seen in ("test_twice", "Make add add", "2 * a\n+"))
    server.play(read("calc.py") + command(EVERY_OBJECT), write("calc.py", FIXED) + finish())
    server.play(read("calc.py"), write("calc.py", FIXED + DOUBLE.replace("2 *", "3 *")) + finish())
    done = cli(*words, "--json")
    assert "def neg" in server.last_said(5).partition("[execute_command")[2]
    assert "a + b" not in server.last_said(5)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(line["model"], line["commit"], line["passed"]) for line in lines] == [
        (model, commit, model == MODEL) for model in server.models for commit in history
    ]
    assert all(line["seconds"] > 0 and line["tokens_read"] > 0 for line in lines)
    assert "Found 2 commits of the 3 wanted. 3 attempts" in done.stderr
    assert "1 failed the tests, 1 changed no code" in done.stderr
    assert "too small to mean anything" in done.stderr and "in training" in done.stderr
    shown = cli("fit", "other", "--show", history[0][:8]).stdout
    assert shown.index("3 * a") < shown.index("The real commit") < shown.index("2 * a")
    assert project.state() == before
    assert "Name one commit" in cli("fit", "other", "--show", "").stderr


def test_a_model_cannot_pass_by_rewriting_the_tests(server, cli, history):
    cheat = TESTS + "\n    def test_twice(self):\n        pass\n"
    server.play(write("test_calc.py", cheat) + finish())
    assert "0/1" in cli("fit", MODEL, "--history", "1", "--test", UNITTEST).stdout


def test_it_says_what_is_missing(project, cli, request):
    assert "no git history" in cli(*FIT).stderr
    request.getfixturevalue("git")
    assert "No tests were found" in cli(*FIT[:4]).stderr
    done = cli(*FIT)
    assert done.returncode == 1 and "fail on its parent" in done.stderr


@pytest.mark.parametrize(("wins", "is_real"), [(5, False), (6, True)])
def test_a_difference_counts_once_chance_cannot_explain_it(wins, is_real):
    made = [
        scores.Score(model, "", str(n), "gave up: x" * (model == "b" and n < wins), 1, 1, 1, [])
        for model in "ab"
        for n in range(10)
    ]
    assert ("a beats b" in scores.report(made)) == is_real
