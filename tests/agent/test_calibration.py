import sys

from tests.sealing import needs_a_seal
from workbench.review.permissions import Decision
from workbench.review.proposals import Command, Trust

pytestmark = needs_a_seal
TEST = """import os, unittest
class T(unittest.TestCase):
    def test_fine(self): pass
    def test_rate(self): self.assertEqual(os.environ.get("SHOP_RATE"), "20")
    def test_key(self): self.assertEqual(open("key.pem").read(), "MADEUP")
"""


async def opened(agent, project, monkeypatch):
    monkeypatch.setenv("SHOP_RATE", "20")
    project["test_shop.py"], project["key.pem"] = TEST, "MADEUP"
    return await agent.open(test_command=f"{sys.executable} -m unittest")


async def test_what_differs_is_offered_and_opened(agent, project, monkeypatch):
    session = await opened(agent, project, monkeypatch)
    assert await session.calibrate() == "The tests say the same in the sandbox as outside it."
    run, *openings = (review.proposal for review in agent.reviews)
    assert isinstance(run, Command) and all(isinstance(one, Trust) for one in openings)
    assert [grant.text.split()[-1] for grant in session.review.granted()] == [
        "SHOP_RATE",
        "key.pem",
    ]


async def test_a_no_opens_nothing_and_the_difference_is_named(agent, project, monkeypatch):
    session = await opened(agent, project, monkeypatch)
    agent.answers = [Decision(True), Decision(False), Decision(False)]
    assert "changes the result of test_key, test_rate" in await session.calibrate()
    assert not session.review.granted()


async def test_nothing_runs_unsealed_without_a_yes(agent, project, monkeypatch):
    session = await opened(agent, project, monkeypatch)
    project["test_more.py"] = "open('ran', 'w')\n"
    agent.answers = [Decision(False)]
    assert await session.calibrate() == "The tests were not run."
    assert "ran" not in project
