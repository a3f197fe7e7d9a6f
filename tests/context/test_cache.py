"""Within a task, each request extends the one before it and adds no user message."""

import itertools
import json
import threading

import pytest

from tests.stand_in import MODEL, Reply
from workbench import events
from workbench.agent import side_requests
from workbench.models import templates
from workbench.models.chat import Model
from workbench.review.permissions import Decision

QWEN = {"modelfile": "FROM x\nRENDERER qwen3.5\nPARSER qwen3.5\n"}
GEMMA = {"modelfile": "FROM x\nRENDERER gemma4\nPARSER gemma4\n"}


@pytest.fixture(autouse=True)
def model(server):
    server.models[MODEL].abilities = ("completion", "tools", "thinking")
    server.models[MODEL].shown = QWEN
    return server.models[MODEL]


def reading(path, text=""):
    return Reply(text, "I should look.", [("read_file", {"path": path})])


def flat(chat):
    return "".join(
        f"<{m['role']}>{m.get('thinking', '')}{json.dumps(m.get('tool_calls'))}{m['content']}"
        for m in chat["messages"]
    )


def assert_only_grows(chats):
    assert len(chats) > 1
    for earlier, later in itertools.pairwise(chats):
        assert flat(later).startswith(flat(earlier))
        assert later.get("think") == earlier.get("think")
        assert [m["role"] for m in later["messages"]].count("user") == 1


async def test_a_folder_s_instructions_and_a_changed_pin_join_the_result(agent, server, project):
    project["lib/a.py"], project["lib/AGENTS.md"], project["pin.txt"] = "a = 1\n", "Use tabs.", "1"
    session = await agent.open()
    await session.context.pin("pin.txt")
    first = reading("lib/a.py")
    first.before = lambda: project.__setitem__("pin.txt", "changed behind its back")
    server.play(first, "Done.")
    await agent.do()
    assert_only_grows(server.chats)
    last = server.chats[-1]["messages"][-1]["content"]
    assert all(text in last for text in ("a = 1", "Use tabs.", "changed behind its back"))


async def test_a_failed_check_answers_the_reply_that_claimed_to_be_done(agent, server, project):
    project["a.txt"] = "good\n"
    bad, good = (("write_to_file", {"path": "a.txt", "content": t}) for t in ("bad\n", "good\n"))
    server.play(reading("a.txt"), Reply(calls=[bad]), Reply("It works.", "Surely."))
    server.play(Reply(calls=[good]), "Now it does.")
    assert (await agent.do(test_command="grep good a.txt")).text == "Now it does."
    assert_only_grows(server.chats)
    claim, check = server.chats[3]["messages"][-2:]
    assert claim["tool_calls"][0]["function"]["arguments"] == {"result": "It works."}
    assert claim["thinking"] == "Surely."
    assert check["tool_call_id"] == claim["tool_calls"][0]["id"]


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize(
    "trouble",
    [
        Reply(fault="EOF", status=500),
        Reply("I will write it.", "Hm.", [("write_to_file", {"content": "no path"})]),
        Reply(calls=[("no_such_tool", {})]),
        Reply(thinking="On and on", reason="length"),
        Reply("Half an ans", reason="length"),
        Reply("0" * 128, fault="no-end"),
        Reply(),
    ],
)
async def test_no_recovery_breaks_the_cache(agent, server, project, trouble, first):
    project["a"], project["b"] = "1", "2"
    server.play(*[reading("a")][first:], trouble, reading("b"), "Done.")
    assert (await agent.do()).outcome == "finished"
    for chat in server.chats:  # A closed thought at the end is the start of the reply.
        chat["messages"] = [m for m in chat["messages"] if m["content"] != "\n"]
    assert_only_grows(server.chats)


@pytest.mark.parametrize("shown", [QWEN, GEMMA])
async def test_a_hurried_model_keeps_its_thought_and_its_settings(agent, server, model, shown):
    model.shown = shown
    session = await agent.open()
    server.play(Reply(thinking="Hmm", gate=threading.Event(), before=session.inbox.hurry.set))
    await agent.do()
    assert_only_grows(server.chats)
    last = server.chats[1]["messages"][-1]
    if shown is QWEN:
        assert (last["role"], last["thinking"]) == ("assistant", "Hmm")
        assert agent.all(events.Reply)[0].thinking == "Hmm"
    else:
        assert "Hmm" in last["content"] and "Stop thinking" in last["content"]


@pytest.mark.parametrize(("architecture", "least"), [("qwen3", False), ("gptoss", "low")])
async def test_thinking_is_turned_down_only_as_a_last_resort(
    agent, server, model, architecture, least
):
    model.shown = {"model_info": {"general.architecture": architecture}}
    endless = Reply(thinking="On and on", reason="length")
    server.play(endless, endless, "Done.", endless, "A summary.")
    await agent.do()
    await agent.session.context.compact()
    assert [chat.get("think") for chat in server.chats] == [None, None, least, None, least]


async def test_a_side_question_extends_the_task(agent, server, project, model):
    model.shown, answers = GEMMA, []

    async def ask(_):
        context = agent.session.context._context
        answers.append(await side_requests.choose(context, "Sure?", {"answer": ["yes", "no"]}))
        return Decision(True)

    agent.answers.append(ask)
    write = ("write_to_file", {"path": "a", "content": "1\n"})
    server.play(Reply(thinking="Hm.", calls=[write]), '```json\n{"answer": "yes"}\n```')
    await agent.do()
    assert answers == [{"answer": "yes"}]
    assert_only_grows(server.chats[:2])


@pytest.mark.parametrize(("shown", "together"), [(QWEN, True), (GEMMA, False), ({}, False)])
async def test_prose_never_hides_a_call(agent, server, project, model, shown, together):
    model.shown, project["a"] = shown, "1"
    server.play(reading("a", "First a look."), "Done.")
    await agent.do()
    reply, result = server.chats[1]["messages"][-2:]
    assert reply["tool_calls"] and bool(reply["content"]) == together
    assert "First a look." in (reply if together else result)["content"]


@pytest.mark.parametrize(
    ("template", "both"),
    [
        ("{{ if .Content }}{{ .Content }}\n{{- else if .ToolCalls }}x{{ end }}", False),
        ("{{- if .ToolCalls }}x{{- else }}\n{{ .Content }}{{ end }}", False),
        ("{{ .Content }}{{ if .ToolCalls }}x{{ end }}{{ else if eq .Role 0 }}{{ .Content }}", True),
        ("{{ message.content }}{% for call in message.tool_calls %}", True),
        ("<|channel|>{% for call in message.tool_calls %}", False),
    ],
)
def test_a_template_is_read_for_what_it_does_with_prose(template, both):
    assert templates.shows_prose_with_calls(Model("m", template=template)) == both


@pytest.mark.parametrize(
    ("condition", "dialect"),
    [
        ("{{ if .Tools }}", "native"),
        ("{{- if and (eq $i $lastUser) $.Tools }}", "native"),
        ("{{ if and (ne (len (slice $.Tools $i)) 1) (gt (len $.Tools) 1) }}", "native"),
        ("{{- if and $.Tools $last }}", "cline"),
        ("{{ if and (lt (len (slice $.Messages $i)) 3) $.Tools }}", "cline"),
    ],
)
async def test_a_template_that_loses_its_tools_gets_text_calls(agent, model, condition, dialect):
    model.shown = {"template": condition + "{{ $.Tools }}{{ end }}"}
    assert (await agent.open()).model.dialect == dialect
