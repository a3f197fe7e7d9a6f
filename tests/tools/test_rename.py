from tests.calls import call
from workbench import events


def rename(**more):
    return call("rename_symbol", symbol="total", to="amount", **more)


async def test_a_name_changes_in_all_code_in_one_review(agent, server, project):
    project["a.py"] = "def total():\r\n    return subtotal\r\n"
    project["b/c.js"] = "total($total);\n"
    project["CHANGES.md"], project[".env"] = "total\n", "total=1\n"
    server.play(rename())
    assert (await agent.do()).outcome == "finished"
    assert len(agent.reviews[0].later) == 1 and agent.states == ["done"] * 3
    assert project["a.py"] == "def amount():\r\n    return subtotal\r\n"
    assert (project["b/c.js"], project["CHANGES.md"]) == ("amount($total);\n", "total\n")
    assert "left as it is in CHANGES.md." in server.sent() and ".env" not in server.sent(1)[-400:]


async def test_a_name_that_is_taken_is_pointed_out(agent, server, project):
    project["a.py"] = "total = amount = 1\n"
    server.play(rename(path="a.py"), rename())
    await agent.do()
    assert agent.all(events.Proposed)[0].proposal.warnings == ("a.py already has the name amount.",)
    assert agent.states == ["done", "failed"]
