import pytest

from tests.calls import read, write
from tests.stand_in import MODEL, Handler, Reply
from workbench.models import clients, profiles
from workbench.models.chat import Message, NativeCall, Request

SCHEMA = {"type": "object", "properties": {"edit": {"type": "boolean"}}}
NAMED = {"type": "json_schema", "json_schema": {"name": "reply", "schema": SCHEMA}}


@pytest.mark.parametrize(
    ("path", "field", "sent"), [("", "format", SCHEMA), ("/v1", "response_format", NAMED)]
)
async def test_a_schema_is_sent_only_when_given(server, path, field, sent):
    client = clients.connect(server.url + path)
    for schema in (None, SCHEMA):
        async for _ in client.chat(Request(MODEL, 4096, [Message("user", "Hi")], schema=schema)):
            pass
    await client.close()
    assert field not in server.chats[0]
    assert server.chats[1][field] == sent


@pytest.mark.parametrize("path", ["", "/v1"])
async def test_user_messages_in_a_row_are_sent_as_one(path):
    client = clients.connect("http://127.0.0.1:9" + path)
    body = client.body(Request(MODEL, 4096, [Message("user", "A"), Message("user", "B")]))
    await client.close()
    assert body["messages"] == [{"role": "user", "content": "A\n\nB"}]


async def test_settings_reach_a_server_that_does_not_tell_abilities(agent, server):
    profiles.assign(MODEL, ["think=off", "repeat_penalty=1.2"])
    agent.url += "/v1"
    await agent.do()
    sent = server.chats[0]
    assert sent["chat_template_kwargs"]["enable_thinking"] is False
    assert sent["repeat_penalty"] == sent["repetition_penalty"] == 1.2


async def test_a_model_that_is_seen_to_think_is_treated_as_one(agent, server, project):
    project["a"] = "1\n"
    agent.url += "/v1"
    server.play("<think>Look first.</think>" + read("a"))
    await agent.do()
    before, after = server.chats
    assert "chat_template_kwargs" not in before
    assert not {"temperature", "repeat_penalty"} & {*before, *after}
    assert after["messages"][-2]["reasoning_content"] == "Look first."
    assert agent.session.model.least_thinking is False


@pytest.mark.parametrize("loaded", [True, False])
async def test_lm_studios_window_is_that_of_the_loaded_model(agent, server, monkeypatch, loaded):
    def library(handler, _):
        instance = {"id": MODEL, "config": {"context_length": 6144}}
        model = {
            "type": "llm",
            "key": MODEL,
            "loaded_instances": [instance] if loaded or server.chats else [],
            "max_context_length": 131072,
            "capabilities": {"vision": True, "trained_for_tool_use": False},
        }
        handler.whole({"models": [{"type": "embedding", "key": "embed"}, model]})

    listed = {"data": [{"id": "embed"}, {"id": MODEL}]}
    monkeypatch.setattr(Handler, "v1_models", lambda handler, _: handler.whole(listed))
    monkeypatch.setattr(Handler, "api_v1_models", library, raising=False)
    agent.url += "/v1"
    model = (await agent.open()).model
    assert (model.window, model.info.abilities) == (6144, ("completion", "vision"))
    assert [chat["max_tokens"] for chat in server.chats] == ([] if loaded else [1])
    body = model.client.body(Request(MODEL, 6144, [], think=False, thinking_budget=0))
    assert (body["reasoning_effort"], body["thinking_token_budget"]) == ("none", 0)


async def test_a_server_that_names_no_window_is_told_how_long_a_reply_may_be(
    agent, server, monkeypatch
):
    monkeypatch.setattr(Handler, "v1_models", lambda h, _: h.whole({"data": [{"id": MODEL}]}))
    agent.url += "/v1"
    await agent.do()
    assert server.chats[0]["max_tokens"] > 512 and server.chats[0]["temperature"] > 0


@pytest.mark.parametrize("path", ["", "/v1"])
async def test_a_server_that_hangs_up_after_a_reply_loses_no_request(server, monkeypatch, path):
    def answer_once(handler):
        handler.handle_one_request()
        handler.rfile.read(1)  # the worst moment: the next request is already on its way

    monkeypatch.setattr(Handler, "handle", answer_once)
    client = clients.connect(server.url + path)
    for _ in range(2):
        chunks = [c async for c in client.chat(Request(MODEL, 4096, [Message("user", "Hi")]))]
        assert chunks[-1].ending
    await client.close()
    assert len(server.chats) == 2


@pytest.mark.parametrize(
    "marks",
    [
        [{"index": 0, "id": "a"}, {"index": 0}, {"index": 0, "id": "b"}, {"index": 0}],
        [{}, {}, {}, {}],
        [{"index": 0}, {"index": 1}, {"index": 2}, {"index": 3}],
    ],
)
async def test_misnumbered_pieces_make_their_own_calls(monkeypatch, marks):
    halves = [{"name": "f", "arguments": '{"a":'}, {"arguments": "1}"}] * 2

    async def stream(*_):
        for mark, half in zip(marks, halves, strict=True):
            yield {"choices": [{"delta": {"tool_calls": [mark | {"function": half}]}}]}
        yield {"choices": [{"finish_reason": "tool_calls"}]}

    client = clients.connect("http://127.0.0.1:9/v1")
    monkeypatch.setattr(client._connection, "stream", stream)
    chunks = [chunk async for chunk in client.chat(Request(MODEL, 4096, []))]
    await client.close()
    assert [call for chunk in chunks for call in chunk.calls] == [NativeCall("f", '{"a":1}')] * 2


async def test_no_user_message_follows_a_result_directly():
    call, client = NativeCall("f", {}, "1"), clients.connect("http://127.0.0.1:9/v1")
    turn = [Message("assistant", "", calls=(call,)), Message("tool", "ok", answers=call)]
    body = client.body(Request(MODEL, 4096, [Message("user", "A"), *turn, Message("user", "B")]))
    await client.close()
    assert [message["role"] for message in body["messages"][2:]] == ["tool", "assistant", "user"]


@pytest.mark.parametrize(("value", "sent"), [("-1", -1), ("1h30m", "1h30m"), ("long", "30m")])
async def test_the_users_keep_alive_is_kept(agent, server, monkeypatch, value, sent):
    monkeypatch.setenv("OLLAMA_KEEP_ALIVE", value)
    await agent.do()
    assert server.chats[0]["keep_alive"] == sent


async def test_a_call_in_a_thought_that_was_cut_off_does_not_run(agent, server, project):
    project["a"] = "1\n"
    server.play(
        "Look first.</think>" + read("a"), Reply(f"Perhaps\n{write('a', '2')}", reason="length")
    )
    await agent.do()
    assert project["a"] == "1\n" and agent.states == ["done"]


async def test_the_model_is_told_the_test_command_once(agent, server):
    for _ in range(2):
        await agent.do(test_command="true --strict")
    assert server.sent().count("true --strict") == 1
