"""What settings ask us to run unprompted: MCP servers and the test command."""

from workbench.agent import applying
from workbench.agent.permissions import Review, Unattended, rule_for
from workbench.context import budget
from workbench.events import Notice, Waiting, new_id
from workbench.mcp import servers
from workbench.problem import Problem
from workbench.session.conversation import Conversation
from workbench.tools.proposals import Trust

_TEST_OUTPUT_SHARE = 0.3


async def _is_trusted(conversation: Conversation, trust: Trust) -> bool:
    """A yes holds for this project until the repository changes what it asks for."""
    if conversation.permissions.allows(trust):
        return True
    if trust in conversation.distrusted:
        return False
    try:
        approved = (await conversation.reviewer(Review(new_id(), trust))).approved
    except Unattended:
        approved = False
    if approved and (rule := rule_for(trust)):
        conversation.permissions.grant("project", rule)
    else:
        conversation.distrusted.add(trust)
        conversation.emit(Notice(f"This repository's {trust.what} is not run: it needs your yes."))
    return approved


async def start_servers(conversation: Conversation) -> None:
    """Start those not tried yet. One that fails gives a message, and the rest goes on."""
    starting = []
    for name, settings in conversation.settings.mcp_servers.items():
        if settings.disabled or name in conversation.servers:
            continue
        from_repository = name in conversation.config.project_servers
        if from_repository and not await _is_trusted(
            conversation, servers.trust_for(name, settings)
        ):
            continue
        server = conversation.servers[name] = servers.Server(
            name, settings, conversation.workspace.root
        )
        server.start()
        starting.append(server)
    for server in starting:
        conversation.emit(Waiting(f"starting the MCP server {server.name}"))
        try:
            await server.connected()
        except Problem as problem:
            conversation.emit(Notice(str(problem), "warning"))


async def test_failures(conversation: Conversation) -> str:
    """Run the user's test command, if there is one. Returns what the model should fix."""
    command = conversation.settings.test_command
    if not command or not conversation.model.profile.uses("tests"):
        return ""
    from_repository = conversation.config.project_test_command
    if from_repository and not await _is_trusted(conversation, Trust("test command", command)):
        return ""
    conversation.emit(Notice(f"Checking with: {command}"))
    limit = conversation.meter.bytes_for(
        budget.room(conversation.model.window) * _TEST_OUTPUT_SHARE
    )
    result = await applying.run_command(conversation, new_id(), command, limit)
    conversation.emit(
        Notice("The check passed.") if result.ok else Notice("The check failed.", "warning")
    )
    return (
        ""
        if result.ok
        else f"The work is not done: `{command}` fails. Fix the cause.\n{result.output}"
    )
