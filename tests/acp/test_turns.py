import asyncio
import base64
import re
import socket
import sys
import threading

import psutil
import pytest
from acp import RequestError, schema

from tests.calls import call, command, edit, finish, read, write
from tests.conftest import until
from tests.mcp.test_servers import SCRIPT
from tests.stand_in import MODEL, Installed, Reply

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(20)).decode()
WAITS = f"{sys.executable} -c \"import os,time; print('pid', os.getpid()); time.sleep(60)\""


async def test_a_task_streams_and_goes_on_in_the_terminal(editor, project, server, cli):
    project["a.py"] = "x = 1\n"
    todo = call("update_todo_list", todos="- [x] Read\n- [-] Edit")
    server.play(
        Reply("I will look.\n" + todo + read("a.py"), thinking="Hmm."),
        edit("a.py", "x = 1", "x = 2"),
        finish("It is two now."),
    )
    await editor.start()
    assert await editor.say("Make it two.") == "end_turn"
    assert project["a.py"] == "x = 2\n"
    assert editor.shown()[0] == [("a.py", "x = 1\n", "x = 2\n")]
    assert editor.text("agent_thought_chunk") == "Hmm."
    assert re.fullmatch(r"(?s)I will look.\s+>[^\n]* open: Edit\S*\s+It is two now.", editor.text())
    assert [e["status"] for e in editor.all("plan")[0]["entries"]] == ["completed", "in_progress"]
    assert [(c["kind"], c["status"]) for c in editor.calls[1:]] == [
        ("read", "completed"),
        ("edit", "completed"),
    ]
    named = next(at for at, m in enumerate(editor.wire) if "sessionId" in (m.get("result") or {}))
    assert all(m.get("method") != "session/update" for m in editor.wire[:named])

    calls = editor.calls
    listed = await editor.agent.list_sessions(cwd=str(project.root))
    assert [(s.session_id, s.title) for s in listed.sessions] == [(editor.id, "Make it two.")]
    editor.wire.clear()
    await editor.agent.load_session(cwd=str(project.root), session_id=editor.id, mcp_servers=[])
    assert editor.text("user_message_chunk") == "Make it two."
    assert "It is two now." in editor.text()
    assert editor.calls == calls

    await editor.agent.close_session(session_id=editor.id)
    assert cli("undo").returncode == 0
    assert project["a.py"] == "x = 1\n"
    assert cli("run", "And?", "--resume", editor.id).returncode == 0
    assert "Make it two." in server.sent()


async def test_nothing_but_a_yes_lands(editor, project, server):
    def fail():
        raise RequestError.internal_error()

    await editor.start()
    for answer in ["reject", "allow", {"outcome": "new"}, fail, {"outcome": "cancelled"}]:
        server.replies = [Reply(write("a.txt", "a\n"))]
        editor.answers = [answer]
        stop = await editor.say("Write it.")
        assert (project.state(), editor.answers) == ({}, [])
    assert stop == "cancelled"
    assert {c["status"] for c in editor.calls} == {"failed"}


async def test_always_makes_the_rule_that_it_names(editor, project, server):
    server.play(*map(command, ["echo a > a", "echo a > a", "echo b > b"]))
    editor.answers = ["always", "reject"]
    await editor.start()
    await editor.say("Go.")
    assert [c.raw_input["command"] for c, _ in editor.requests] == ["echo a > a", "echo b > b"]
    assert [o.kind for o in editor.requests[0][1]] == ["allow_once", "allow_always", "reject_once"]
    assert list(project.state()) == ["a"]


async def running(editor):
    def output():
        return str(editor.calls).partition("```\\npid ")[2].partition("\\n")[0]

    await until(output)
    return int(output())


async def test_a_cancel_ends_the_reply_the_review_or_the_command(editor, project, server):
    async def late_yes():
        await editor.agent.cancel(session_id=editor.id)
        return "approve"

    server.play(Reply("Well, let me see.", gate=threading.Event()), write("a", "a\n"))
    await editor.start()
    turn = asyncio.create_task(editor.say("One."))
    await until(editor.text)
    with pytest.raises(RequestError, match="is working"):
        await editor.say("Another.")
    await editor.agent.cancel(session_id=editor.id)
    assert await turn == "cancelled"

    editor.answers = [late_yes]
    assert await editor.say("Two.") == "cancelled"
    assert project.state() == {}

    server.play(command(WAITS))
    turn = asyncio.create_task(editor.say("Three."))
    pid = await running(editor)
    await editor.agent.cancel(session_id=editor.id)
    assert await turn == "cancelled"
    assert not psutil.pid_exists(pid)

    server.play(command("echo a > a"))
    assert await editor.say("Four.") == "end_turn"
    await editor.say("/undo")
    assert project.state() == {}


@pytest.mark.parametrize("during", ["review", "command"])
async def test_a_closed_pipe_ends_it_all(editor, project, server, during):
    server.play(command(WAITS) + write("a", "a\n"))
    editor.answers = [asyncio.Event().wait] if during == "review" else []
    await editor.start()
    turn = asyncio.create_task(editor.say("Go."))
    await until(lambda: editor.requests)
    pid = await running(editor) if during == "command" else None
    editor.process.stdin.close()
    assert await asyncio.wait_for(editor.process.wait(), 20) == 0
    await asyncio.gather(turn, return_exceptions=True)
    assert (project.state(), len(server.chats)) == ({}, 1)
    assert not pid or not psutil.pid_exists(pid)
    assert await editor.process.stderr.read() == b""


async def test_errors_name_their_cause(editor, project, server):
    await editor.start("--model", "absent")
    with pytest.raises(RequestError, match="absent"):
        await editor.new()
    server.models["absent:latest"] = Installed()
    with pytest.raises(RequestError, match="no conversation gone"):
        await editor.agent.load_session(cwd=str(project.root), session_id="gone", mcp_servers=[])
    with pytest.raises(RequestError, match="full path"):
        await editor.agent.new_session(cwd="project", mcp_servers=[])
    with pytest.raises(RequestError, match="Did you mean 'undo'"):
        await editor.say("/udno")
    server.play(Reply(status=400, fault="the runner is unwell"))
    with pytest.raises(RequestError, match="unwell"):
        await editor.say("Hello.")
    project[".workbench/settings.toml"] = "dialekt = 1"
    with pytest.raises(RequestError, match="dialekt"):
        await editor.new()


async def test_a_missing_server_is_an_error(editor):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        await editor.start("--host", f"http://{address}/v1")
        with pytest.raises(RequestError, match=address):
            await editor.new()


async def test_modes_models_and_commands(editor, project, server):
    server.models["other:latest"] = Installed()
    project[".workbench/commands/greet.md"] = "Greet $ARGUMENTS warmly."
    await editor.start("--model", MODEL)
    made = await editor.new()
    assert [mode.id for mode in made.modes.available_modes] == ["review", "plan", "draft"]
    assert [o.value for o in made.config_options[1].options] == ["other:latest", MODEL]
    await editor.agent.set_config_option(
        config_id="model", session_id=editor.id, value="other:latest"
    )
    await editor.agent.set_session_mode(session_id=editor.id, mode_id="plan")
    server.play(write("a", "a\n"), "First, write a.", write("a", "a\n"))
    await editor.say("/greet the cat")
    assert "Greet the cat warmly." in server.sent()
    assert (server.chats[-1]["model"], editor.requests) == ("other:latest", [])
    names = {c["name"] for c in editor.all("available_commands_update")[0]["availableCommands"]}
    assert names >= {"greet", "undo", "redo", "compact", "trial", "draft"}
    await editor.say("/accept")
    assert editor.all("current_mode_update")[-1]["currentModeId"] == "review"
    await editor.say("/undo")
    assert "a" not in project
    await editor.say("/redo")
    assert project["a"] == "a\n"


async def test_attachments_images_and_servers_reach_the_model(editor, project, server):
    project["my notes.txt"] = "first\nsecond\nthird\n"
    server.models["eyes:latest"] = Installed(("completion", "vision"))
    image = schema.ImageContentBlock(type="image", data=PNG, mime_type="image/png")
    await editor.start("--model", MODEL)
    await editor.new(
        [schema.McpServerStdio(name="tides", command=sys.executable, args=[SCRIPT], env=[])]
    )
    with pytest.raises(RequestError, match="cannot see images"):
        await editor.say("Look.", image)
    await editor.say("/model eyes")
    server.play(
        call("use_mcp_tool", server_name="tides", tool_name="add", arguments='{"a": 40, "b": 2}')
    )
    await editor.say(
        "See",
        schema.ResourceContentBlock(
            type="resource_link",
            name="notes",
            uri=(project.root / "my notes.txt").as_uri() + "#L2:2",
        ),
        schema.EmbeddedResourceContentBlock(
            type="resource", resource=schema.TextResourceContents(uri="untitled:1", text="a scrap")
        ),
        schema.EmbeddedResourceContentBlock(
            type="resource",
            resource=schema.TextResourceContents(uri="untitled:2", text="long line\n" * 30_000),
        ),
        image,
    )
    assert "second" in server.sent(0) and "third" not in server.sent(0)
    assert "a scrap" in server.sent(0) and "too long" in editor.text()
    assert [m["images"] for m in server.chats[0]["messages"] if m.get("images")] == [[PNG]]
    assert len(editor.requests) == 1 and "42" in server.chats[-1]["messages"][-1]["content"]


async def test_foreign_text_stays_text(editor, project, server):
    project["![a](b).txt"] = "```\n![x](y)\x1b[2J\n"
    server.play(read("![a](b).txt") + write("b.py", "x = 1  # \u202e\n") + command("echo `id`"))
    editor.answers = ["approve", "reject"]
    await editor.start()
    await editor.say("Go.")
    shown = editor.calls[0]
    assert shown["title"].endswith(" `![a](b).txt`")
    output = shown["content"][0]["content"]["text"]
    assert output.startswith("````\n") and output.endswith("\n````") and "\x1b" not in output
    assert "⟨U+202E⟩" in editor.shown(0)[1]
    assert editor.requests[1][0].title == "`` echo `id` ``"


async def test_the_step_limit_places_of_reads_and_blobs_of_any_type(editor, project, server):
    def blob(name, data):
        content = schema.BlobResourceContents(uri=f"file:///{name}", blob=base64.b64encode(data))
        return schema.EmbeddedResourceContentBlock(type="resource", resource=content)

    project["a.py"] = "1\n2\n3\n"
    server.play(call("read_file", path="./a.py", start_line=2) + read("../home"), read("a.py"))
    await editor.start("--max-steps", "2")
    blobs = blob("spec.pdf", b"%PDF-1.4 plain"), blob("a.zip", b"PK\0\xff"), blob("n.csv", b"x,y")
    assert await editor.say("Look.", *blobs) == "max_turn_requests"
    assert "limit of 2 steps" in editor.text() and editor.text().count("is not sent") == 2
    assert "x,y" in server.sent(0) and "%PDF" not in server.sent(0)
    inside, outside, _ = editor.calls
    assert inside["locations"] == [{"path": str(project.root / "a.py"), "line": 2}]
    assert "locations" not in outside
    listed = (await editor.agent.list_sessions()).sessions
    assert [(each.session_id, each.cwd) for each in listed] == [(editor.id, str(project.root))]


async def test_an_editor_with_a_terminal_is_sent_to_the_set_up(editor, server, cli):
    installed, server.models = server.models, {}
    greeting = await editor.start(auth=schema.AuthCapabilities(terminal=True))
    with pytest.raises(RequestError) as refused:
        await editor.new()
    assert refused.value.code == -32000
    server.models = installed
    done = cli("acp", *greeting.auth_methods[0].args)
    assert done.returncode == 0 and f"{MODEL} is ready" in done.stdout
    assert await editor.say("Hello.") == "end_turn"
