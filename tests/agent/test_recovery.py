import json
import threading

import pytest

from tests.calls import command, read, write
from tests.stand_in import MODEL, Reply
from workbench import storage
from workbench.agent import recovery

FAULTS = [
    Reply("Half a sen", fault="no-end"),
    Reply("Half a sen", fault="drop"),
    Reply("Half a sen", fault="an error was encountered while running the model: x"),
    Reply(fault="XML syntax error on line 1", status=500),
    Reply(fault="EOF"),
    Reply(fault="server busy, please try again.", status=503),
    Reply(""),
    Reply("Let me think about that once more. " * 200, gate=threading.Event()),
]


@pytest.mark.parametrize("fault", FAULTS)
async def test_a_failure_is_announced_and_the_retry_differs(agent, server, project, fault):
    server.play(fault, write("a", "1\n"))
    assert (await agent.do()).outcome == "finished"
    assert project["a"] == "1\n"
    assert "Trying again" in agent.notices
    assert server.chats[0] != server.chats[1]
    assert "Half a sen" not in server.sent()


async def test_tries_are_bounded_and_the_cause_is_named(agent, server):
    server.play(*[Reply(fault="EOF", status=500)] * 20)
    ending = await agent.do()
    assert (ending.outcome, len(server.chats)) == ("failed", recovery.MAX_TRIES)
    assert "EOF" in ending.text


async def test_too_little_memory_is_not_retried_and_names_the_next_step(agent, server):
    server.play(Reply(fault="model requires more system memory (9 GiB)", status=500))
    assert "smaller model" in (await agent.do()).text
    assert len(server.chats) == 1


@pytest.mark.parametrize("refuses", [True, False])
async def test_auto_leaves_native_calls_that_do_not_work(agent, server, project, refuses):
    server.models[MODEL].abilities, server.refuses_tools = ("completion", "tools"), refuses
    server.play(*([] if refuses else ["", Reply(fault="EOF", status=500)]), write("a", "1\n"))
    await agent.do()
    assert ("tools" in server.chats[0], "tools" in server.chats[-1], "a" in project) == (
        True,
        False,
        True,
    )
    assert "cline" in agent.notices


async def test_a_dialect_that_the_user_chose_is_not_changed(agent, server):
    server.refuses_tools = True
    assert "workbench tune" in (await agent.do(dialect="native")).text


async def test_looking_again_after_each_edit_is_no_loop(agent, server, project):
    project["b"] = "same\n"
    for number in range(5):
        server.play(write("a", f"{number}\n"), read("b"), command("false"))
    assert (await agent.do()).outcome == "finished"
    assert "Do not repeat" not in server.sent()


async def test_a_file_or_code_block_may_repeat_its_lines(agent, server, project):
    rows = "the same row again and again\n" * 300
    server.play(f"```\n{rows}```\n" + write("a.txt", rows))
    await agent.do()
    assert project["a.txt"] == rows


async def test_an_openai_style_server_streams_calls_and_recovers(
    agent, server, project, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "sesame")
    agent.url += "/v1"
    writes = [("write_to_file", {"path": name, "content": "é\n"}) for name in "ab"]
    server.play(Reply("Hm", fault="no-end"), Reply(calls=writes))
    await agent.do()
    assert project["a"] == project["b"] == "é\n"
    made, result, _ = server.chats[-1]["messages"][-3:]
    assert made["tool_calls"][0]["id"] == result["tool_call_id"]
    assert server.requests[-1][2]["Authorization"] == "Bearer sesame"


async def test_a_bug_of_ours_ends_the_task_and_the_conversation_goes_on(agent, server, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("workbench.tools.new_content.proposal", lambda *_, **__: 1 / 0)
        server.play(write("a.txt", "a\n"))
        ending = await agent.do()
    assert ending.outcome == "failed" and "ZeroDivisionError" in ending.text
    assert [result.ok for result in agent.results] == [False]
    assert "Traceback" in (storage.data_folder() / "fault.log").read_text()
    assert (await agent.do()).outcome == "finished"


@pytest.mark.parametrize(
    "stopped",
    [
        Reply("0" * 128, fault="no-end"),
        Reply("<write_to_file><path>a</path><content>" + "0" * 128, fault="no-end"),
        Reply(fault="prediction aborted, token repeat limit reached", status=500),
    ],
)
async def test_the_model_hears_that_it_was_stopped_for_repeating(agent, server, project, stopped):
    server.play(stopped, "Done.")
    assert (await agent.do()).outcome == "finished"
    assert "repeats one character" in server.chats[1]["messages"][-1]["content"]
    assert "a" not in project


MALFORMED = "<write_to_file><content>1</content></write_to_file>"
ARGUMENTS = {"path": "a", "content": "1\n"}


@pytest.mark.parametrize("malformed", [MALFORMED, Reply(fault="EOF", status=500)])
@pytest.mark.parametrize(
    "retry",
    [
        [json.dumps({"name": "write_to_file", "arguments": ARGUMENTS}, indent=1)],
        [json.dumps({"arguments": ARGUMENTS, "name": "write_to_file"})],
        [write("a", "1\n")],
        [Reply(fault="response_format is not supported", status=400), write("a", "1\n")],
    ],
    ids=["obeyed", "sorted", "ignored", "refused"],
)
async def test_only_the_retry_of_a_malformed_call_has_a_schema(
    agent, server, project, malformed, retry
):
    server.play(malformed, *retry)
    assert ((await agent.do()).outcome, project["a"]) == ("finished", "1\n")
    assert [at for at, chat in enumerate(server.chats) if "format" in chat] == [1]
    allowed = {c["properties"]["name"]["const"]: c for c in server.chats[1]["format"]["anyOf"]}
    assert allowed["write_to_file"]["properties"]["arguments"]["required"] == ["path", "content"]


@pytest.mark.parametrize(
    "answer",
    ["It is fine.", '{"name": "attempt_completion", "arguments": {"result": "It is fine."}}'],
)
async def test_words_can_still_answer_after_a_malformed_call(agent, server, answer):
    server.play(MALFORMED, answer)
    ending = await agent.do()
    assert (ending.outcome, ending.text) == ("finished", "It is fine.")
