import sys
import time
from dataclasses import replace

import pytest

from tests.calls import call, finish, write
from tests.stand_in import MODEL
from workbench.events import Trial

pytestmark = pytest.mark.usefixtures("small")

COMMAND = f"{sys.executable} -B -m unittest"
TESTS = """import unittest

from money import cents
from names import initials


class Helpers(unittest.TestCase):
    def test_cents(self):
        self.assertEqual(cents(1), 100)

    def test_initials(self):
        name = "ada"
        self.assertEqual(initials(name), "A")
"""
FIXED = "def initials(name):\n    return name[0].upper()\n"


@pytest.fixture(autouse=True)
def failing(project):
    project["test_helpers.py"], project["README.md"] = TESTS, "Helpers\n"
    project["money.py"] = "def cents(euros):\n    return euros * 100\n"
    project["names.py"] = FIXED.replace(".upper()", "")


@pytest.mark.parametrize("task", ["test_helpers.py ist rot.", "テストが落ちる"])
async def test_the_first_request_has_the_failure_its_test_and_its_code(
    agent, server, project, task
):
    server.play(write("names.py", FIXED) + finish())
    assert (await agent.do(task, test_command=COMMAND)).outcome == "finished"
    told = server.last_said(0)
    assert all(text in told for text in ("'a' != 'A'", 'name = "ada"', "return name[0]"))
    assert (
        "cents" not in told
        and str(project.root) not in told
        and agent.all(Trial)[-1].verdict == "fixed"
    )


@pytest.mark.parametrize("task", ["Change money.py.", "Create new.py.", "Add to test_other.py."])
async def test_a_task_about_other_files_does_not_hear_of_it(agent, server, project, task):
    project["test_other.py"] = "# nothing yet\n"
    await agent.do(task, test_command=f"echo once >> runs; {COMMAND}")
    assert "'a' != 'A'" not in server.sent(0) and project["runs"] == "once\n"


async def test_a_command_that_the_repository_names_is_not_run_unasked(agent, project):
    project[".workbench/settings.toml"] = 'test_command = "touch ran"\n'
    await agent.do("test_helpers.py ist rot.")
    assert agent.session.settings.test_command == "touch ran" and "ran" not in project


async def test_a_question_about_the_failure_is_only_answered(agent, server):
    server.play("It is lower case.")
    ending = await agent.do("Why does test_helpers.py fail?", test_command=COMMAND)
    assert (ending.outcome, ending.text) == ("finished", "It is lower case.")


async def test_tests_that_were_only_found_are_not_run_where_commands_need_a_yes(agent, server):
    await agent.do("test_helpers.py ist rot.")
    assert "'a' != 'A'" not in server.sent(0) and not agent.reviews


@pytest.mark.parametrize("size", [10**9, 3 * 10**10])
async def test_what_only_a_failing_test_runs_is_found_though_nothing_names_it(
    agent, server, project, size
):
    server.models[MODEL].parameters = size
    steps = "".join(f"def s{n}(x):\n    return x + {n}\n\n\n" for n in range(300))
    project["steps.py"] = steps + "def run(n):\n    return globals()['s%d' % n](0)\n"
    project["test_helpers.py"] = (
        "import unittest, steps\nclass T(unittest.TestCase):\n"
        "    def test_a(self): self.assertEqual(steps.run(3), 3)\n"
        "    def test_b(self): self.assertFalse(steps.run(100 + 77))\n"
    )
    await agent.do("Rot.", test_command=COMMAND)
    assert "x + 177" in server.sent(0) and "x + 3\n" not in server.sent(0)


async def test_the_test_is_shown_up_to_the_end_of_its_failing_statement(agent, server, project):
    lead = "".join(f"        long_{n} = [\n            {'9' * 70},\n        ]\n" for n in range(9))
    failing = 'self.assertEqual(\n            initials("ada"),\n            "A",\n        )\n'
    project["test_helpers.py"] = TESTS.partition('        name = "ada"')[0] + (
        f"{lead}        {failing}        never_run = 1\n"
    )
    await agent.do("Es ist rot.", test_command=COMMAND)
    excerpt = server.last_said(0).partition("perhaps unrelated:\n```\n")[2].partition("\n\n")[0]
    assert excerpt.startswith("long_6 = [") and excerpt.endswith('    "A",\n)')


async def test_code_that_does_not_load_comes_without_the_tests_imports(agent, server, project):
    project["names.py"] = f'{FIXED}\n\ndef join(gap="a" - "b"):\n    return gap\n'
    await agent.do("Es ist rot.", test_command=COMMAND)
    told = server.last_said(0)
    assert 'Line 5, in join, is: def join(gap="a" - "b"):' in told and "cents" not in told


async def test_an_inherited_test_is_shown_and_not_its_subclass(agent, server, project):
    project["test_helpers.py"] = (
        "import unittest\nfrom tests.mixins import Helpers\n\n\n"
        "class Mine(Helpers, unittest.TestCase):\n    size = 1\n"
    )
    project["tests/__init__.py"] = ""
    project["tests/mixins.py"] = TESTS.replace("(unittest.TestCase)", "")
    await agent.do("Es ist rot.", test_command=f"{sys.executable} -B -m pytest -q")
    assert 'name = "ada"' in server.last_said(0) and "size = 1" not in server.last_said(0)


async def test_a_missing_import_shows_the_module_that_lacks_it(agent, server, project):
    project["names.py"] = "def surname(name):\n    return name.split()[-1]\n"
    project["money.py"] = "from names import first_letters\n" + project["money.py"]
    await agent.do("Es ist rot.", test_command=COMMAND)
    assert "name.split()[-1]" in server.last_said(0)


async def test_a_slow_suite_does_not_hold_up_the_first_request(agent, server, tmp_path):
    gate = tmp_path / "gate"
    slow = f"until test -e {gate}; do sleep 0.05; done; {COMMAND}"
    server.play(*(call("read_file", path="names.py", start_line=1, end_line=n) for n in (1, 2)))
    session = await agent.open(test_command=slow)
    job = session._conversation.job
    run_tool = job.tools["read_file"].plan

    def after_the_suite(arguments, access):
        gate.touch()
        while job.first_run and not job.first_run.done():
            time.sleep(0.05)
        return run_tool(arguments, access)

    job.tools["read_file"] = replace(job.tools["read_file"], plan=after_the_suite)
    await agent.do("What does it do?")
    assert "test_initials" not in server.last_said(0).rpartition("Project files")[0]
    assert server.sent().count("failed before this task began: test_initials") == 1


async def test_a_word_that_is_also_a_name_does_not_hide_it(agent, server, project):
    project["probe.py"] = "def test(port):\n    return port > 0\n"
    await agent.do("One test is red.", test_command=COMMAND)
    assert "'a' != 'A'" in server.last_said(0)
