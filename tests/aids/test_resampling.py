import pytest

from tests.aids.conftest import answer
from tests.calls import write
from tests.sealing import BROKEN, FIXED, TESTS, UNITTEST, WRONG, lay_out, needs_a_seal
from workbench import events
from workbench.agent.resampling import TRIES

pytestmark = [needs_a_seal, pytest.mark.usefixtures("small")]

TASK = "test_calc.py ist rot."


def fix(code, name="calc.py"):
    return write(name, code) + "Done."


@pytest.fixture
async def session(agent, project):
    lay_out(project)
    session = await agent.open(test_command=UNITTEST)
    await session.review.choose_trials(True)
    return session


@pytest.mark.parametrize(
    "miss",
    [
        fix(WRONG),
        fix(BROKEN),
        fix(TESTS.replace("5)", "-1)"), "test_calc.py"),
        fix(FIXED.replace("-a", "a")),
    ],
    ids=["wrong", "unchanged", "bends the test", "breaks another test"],
)
async def test_only_a_fix_that_works_is_reviewed(agent, session, server, project, miss):
    server.play(miss, "I cannot.", fix(FIXED))
    assert (await session.prompt(TASK)).outcome == "finished"
    assert [review.proposal.after for review in agent.reviews] == [FIXED]
    assert (project["calc.py"], project["test_calc.py"]) == (FIXED, TESTS)
    first, second, third, _ = server.chats
    assert first["messages"] != second["messages"] != third["messages"]
    assert WRONG not in server.sent(2) and "I cannot" not in server.sent(2)
    assert second["options"]["temperature"] > first["options"]["temperature"]
    assert len(agent.all(events.Reply)) == 1 and f"(3 of {TRIES})" in agent.notices


async def test_if_no_try_works_the_first_is_reviewed(agent, session, server):
    server.play(fix(WRONG), *[fix(WRONG.replace("*", "/"))] * (TRIES - 1))
    await session.prompt(TASK)
    first = agent.reviews[0]
    assert first.proposal.after == WRONG and "here is the first" in agent.notices
    assert agent.all(events.CallRead)[TRIES].call.id == first.call_id


async def test_a_failure_of_another_matter_may_stay(agent, session, server, project):
    project["test_zoo.py"] = TESTS.replace("-2", "7").replace("5)", "calc.add(2, 3))")
    server.play(fix(FIXED))
    await session.prompt(TASK)
    assert agent.reviews[0].proposal.after == FIXED and not agent.all(events.Discarded)


async def test_the_first_stays_if_the_user_wanted_something_else(agent, session, server):
    longer = BROKEN + "\n\ndef twice(a):\n    return 2 * a\n"
    server.play(fix(longer), fix(FIXED), answer("other"))
    await session.prompt("calc.py braucht noch eine Verdopplung.")
    assert agent.reviews[0].proposal.after == longer


async def test_an_answer_or_another_file_is_left_alone(agent, session, server):
    server.play(fix("Sums\n", "NOTES.txt"))
    await session.prompt(TASK)
    assert agent.reviews[0].proposal.path == "NOTES.txt" and not agent.all(events.Discarded)


async def test_unread_code_is_not_run_without_consent(agent, server, project):
    lay_out(project)
    server.play(fix(WRONG), fix(FIXED))
    await agent.do(TASK, test_command=UNITTEST)
    assert [review.proposal.after for review in agent.reviews] == [WRONG, FIXED]


def test_where_any_command_may_run_the_tests_are_found(cli, server, project):
    lay_out(project)
    server.play(fix(WRONG), fix(FIXED))
    assert cli("run", TASK, "--approve", "all").returncode == 0
    assert project["calc.py"] == FIXED and len(server.chats) == 3


async def test_a_later_try_is_shown_more_of_what_the_test_runs(agent, session, server, project):
    def step(name, last):
        lines = "".join(f"    a = a + {n} - {n}\n" for n in range(140))
        return f"def {name}(a):\n{lines}    return {last}\n"

    project["one.py"], project["two.py"] = step("one", "a * 1"), step("two", "a // 1")
    project["unused.py"] = step("AssertionError", "a % 1")
    project["calc.py"] = "from one import one\nfrom two import two\n" + BROKEN.replace(
        "a - b", "one(two(a)) - b"
    )
    server.play(*[fix(WRONG)] * 2, fix(FIXED))
    await session.prompt(TASK)
    assert server.sent(2).count("a = a + ") > server.sent(0).count("a = a + ")
    assert "a % 1" not in server.sent(2)
