import pytest

from tests.calls import call
from tests.stand_in import MODEL, Reply
from workbench import events

WANTED = [("Read it", "completed"), ("Fix a[0]", "in_progress"), ("Test it", "pending")]


@pytest.mark.parametrize(
    "reply",
    [
        call("update_todo_list", todos="\n[x] Read it\n[-] Fix a[0]\n[ ] Test it\n"),
        call(
            "update_todo_list", todos="# Plan\r\n1. [X] Read it\r\n\r\n * [~] Fix a[0]\r\n- Test it"
        ),
        Reply(calls=[("TodoWrite", {"todos": [{"content": t, "status": s} for t, s in WANTED]})]),
    ],
)
async def test_the_list_is_an_event_however_it_is_written(agent, server, reply):
    server.models[MODEL].abilities = ("completion", "tools")
    server.play(reply)
    await agent.do()
    (listed,) = agent.all(events.TodoList)
    assert [(item.text, item.status) for item in listed.items] == WANTED
    assert agent.results[0].output.endswith("1 of 3 done. Now: Fix a[0]") and not agent.reviews
