import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.calls import call
from tests.conftest import until
from tests.ports import free_port, is_listening
from tests.stand_in import Reply
from workbench.agent.permissions import Decision
from workbench.config import McpServer

SCRIPT = str(Path(__file__).with_name("mcp_server.py"))
STDIO = McpServer(sys.executable, [SCRIPT])


def use(tool, arguments="{}"):
    return call("use_mcp_tool", server_name="tides", tool_name=tool, arguments=arguments)


@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_tools_and_resources_work_and_are_reviewed(agent, server, transport, request):
    settings = STDIO
    if transport == "http":
        port = free_port()
        process = subprocess.Popen([sys.executable, SCRIPT, str(port)], stderr=subprocess.DEVNULL)
        request.addfinalizer(lambda: (process.kill(), process.wait()))
        await until(lambda: is_listening(port))
        settings = McpServer(url=f"http://127.0.0.1:{port}/mcp")
    native = {"server_name": "tides", "tool_name": "add", "arguments": {"a": 1, "b": 1}}
    resource = call("access_mcp_resource", server_name="tides", uri="tides://today")
    server.play(
        use("add", '{"a": 2, "b": 3}') + resource,
        Reply(calls=[("use_mcp_tool", native)]),
        use("ad"),
    )
    await agent.do(mcp_servers={"tides": settings})
    assert "add(a, b): Add two numbers." in server.sent(0)
    assert [result.output for result in agent.results][:3] == ["5", "High at noon.", "2"]
    assert "Did you mean 'add'" in agent.results[3].output and len(agent.reviews) == 3


async def test_a_dead_slow_or_missing_server_does_not_end_the_conversation(agent, server):
    settings = McpServer(sys.executable, [SCRIPT])
    server.play(
        use("die"),
        use("add", '{"a": 2, "b": 3}'),
        Reply(use("stall"), before=lambda: setattr(settings, "timeout", 1)),
    )
    ending = await agent.do(mcp_servers={"tides": settings, "absent": McpServer("no-such-program")})
    assert (ending.outcome, agent.states) == ("finished", ["failed", "done", "failed"])
    assert "absent did not start" in agent.notices


async def test_a_repositorys_server_starts_only_after_a_yes(agent, server, project, cli):
    project[".mcp.json"] = json.dumps({"mcpServers": {"x": {"command": "touch", "args": ["ran"]}}})
    cli("run", "Go.", "--approve", "all")
    agent.answers = [Decision(False)]
    await agent.do()
    assert "ran" not in project and agent.reviews[0].proposal.detail == "touch ran"
    assert "use_mcp_tool" not in server.sent()
