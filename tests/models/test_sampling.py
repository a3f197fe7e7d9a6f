import pytest

from tests.stand_in import MODEL, Handler, Installed, Reply
from workbench import events
from workbench.models import profiles, sampling

THINKS = ("completion", "tools", "thinking")
LIBRARY = "temperature 1\npresence_penalty 1.5\ntop_p 0.95\ntop_k 20"


def install(server, architecture, abilities=THINKS, shape=None, **shown):
    info = {f"{architecture}.{key}": value for key, value in (shape or {}).items()}
    info |= {"general.architecture": architecture, "general.parameter_count": 8 * 10**9}
    server.models[MODEL] = Installed(abilities, shown={"model_info": info, **shown})


@pytest.mark.parametrize(
    ("architecture", "modelfile", "settings", "sent"),
    [
        ("qwen35", LIBRARY, [], {"temperature": 0.6, "presence_penalty": 0}),
        ("qwen3_5_moe", "", [], {"temperature": 0.6, "top_k": 20}),
        ("qwen35", LIBRARY, ["think=off"], {"temperature": 0.7, "top_p": 0.8}),
        ("qwen35", "temperature 0.3", [], {"temperature": None}),
        ("qwen35", LIBRARY, ["presence_penalty=0.5"], {"presence_penalty": 0.5}),
        ("qwen35", LIBRARY, ["aids_off=sampling"], {"presence_penalty": None}),
        ("qwen3", "", ["think=off", "guided=true"], {"temperature": 0.7}),
        ("gemma4", "", [], {"temperature": 1, "top_k": 64}),
        ("gpt-oss", "", [], {"temperature": 1, "top_p": 1}),
        ("llama", "", ["think=off"], {"temperature": 0.1, "repeat_penalty": 1}),
    ],
)
async def test_sampling_follows_the_user_and_then_the_maker(
    agent, server, architecture, modelfile, settings, sent
):
    install(server, architecture, parameters=modelfile)
    profiles.assign(MODEL, settings)
    await agent.do()
    assert {key: server.chats[0]["options"].get(key) for key in sent} == sent


@pytest.mark.parametrize(
    ("architecture", "renderer", "abilities", "temperature"),
    [("qwen35", "qwen3.8", THINKS, 1), ("qwen3next", "qwen3-coder", THINKS[:2], None)],
)
async def test_a_later_qwen_is_not_cooled_like_the_earlier_ones(
    agent, server, architecture, renderer, abilities, temperature
):
    install(server, architecture, abilities, parameters=LIBRARY, modelfile=f"RENDERER {renderer}")
    await agent.do()
    assert server.chats[0]["options"].get("temperature") == temperature


async def test_a_retry_leaves_another_server_s_temperature_alone(agent, server):
    agent.url += "/v1"
    server.play(Reply(), "Done.")
    await agent.do()
    assert "seed" in server.chats[1] and "temperature" not in server.chats[1]


@pytest.mark.parametrize(
    ("values", "wanted", "sent", "caveat"),
    [
        (None, "max", "max", ""),
        (None, "xhigh", "max", ""),
        ([False, "low", "xhigh"], "max", "xhigh", ""),
        ([False, "low", "xhigh"], "off", False, ""),
        (["minimal", "high"], "off", "minimal", "cannot stop"),
        ([True, False], "high", True, "no level high"),
    ],
)
async def test_a_level_is_one_that_the_model_has(agent, server, values, wanted, sent, caveat):
    install(server, "x", **({"thinking": {"values": values}} if values else {}))
    profile = profiles.assign(MODEL, [f"think={wanted}"])
    await agent.do()
    told = sampling.caveat(agent.session.model.info, profile)
    assert server.chats[0]["think"] == sent and caveat in told and bool(told) == bool(caveat)


@pytest.mark.parametrize(
    ("shown", "tokens"),
    [
        ({"shape": {"nextn_predict_layers": 1}}, 4),
        ({"tensors": [{"name": "mtp.fc.weight"}]}, 4),
        ({"shape": {"nextn_predict_layers": 1}, "parameters": "draft_num_predict 2"}, None),
        ({}, None),
    ],
)
async def test_draft_layers_are_used_in_every_request_and_load(agent, server, shown, tokens):
    install(server, "qwen35", **shown)
    await agent.do()
    await agent.session.keep_loaded()
    await agent.session.context.compact()
    bodies = [body for path, body, *_ in server.requests if path == "/api/chat"]
    assert [body["options"].get("draft_num_predict") for body in bodies] == [tokens] * 4


@pytest.mark.parametrize(("used", "guided"), [(4, True), (32, False)])
async def test_a_mixture_is_first_judged_by_the_weights_that_it_uses(agent, server, used, guided):
    install(server, "lfm2moe", shape={"expert_count": 32, "expert_used_count": used})
    assert (await agent.open()).model.guided == guided


async def test_a_budget_ends_the_thinking_and_keeps_it(agent, server):
    install(server, "qwen35", modelfile="RENDERER qwen3.5")
    profiles.assign(MODEL, ["think_budget=20"])
    thought = " ".join(f"{n:03}" for n in range(400))
    server.play(Reply("Too late.", thought), "In time.")
    assert (await agent.do()).text == "In time."
    (reply,) = agent.all(events.Reply)
    assert thought.startswith(reply.thinking) and 80 <= len(reply.thinking) < 250
    assert server.chats[1]["messages"][-1]["thinking"] == reply.thinking
    assert server.chats[1]["options"] == server.chats[0]["options"]


async def test_a_model_that_cannot_stop_thinking_still_answers(agent, server):
    install(server, "gptoss")
    profiles.assign(MODEL, ["think_budget=1"])
    server.play(*[Reply("Done.", " ".join(f"{n:03}" for n in range(99)))] * 3)
    assert (await agent.do()).text == "Done."
    assert [chat.get("think") for chat in server.chats] == [None, None, "low"]


async def test_mlx_is_not_asked_for_json_that_it_would_not_enforce(agent, server):
    install(server, "qwen3_5", details={"format": "safetensors"})
    server.play(Reply(fault="EOF", status=500), "Done.")
    await agent.do()
    assert "format" not in server.chats[1] and "JSON object" not in server.sent()


async def test_a_later_mlx_engine_gets_the_schema_and_is_asked_for_its_tensors(
    agent, server, monkeypatch
):
    monkeypatch.setattr(Handler, "api_version", lambda h, _: h.whole({"version": "0.40.1"}))
    install(server, "qwen3_5", details={"format": "safetensors"})
    server.play(Reply(fault="incomplete GLM tool call", status=500), "Done.")
    await agent.do()
    assert "format" in server.chats[1]
    assert any(body.get("verbose") for path, body, *_ in server.requests if path == "/api/show")
