from workbench.dialects.spec import Parameter, ToolSpec
from workbench.problem import Problem
from workbench.tools.proposals import Command
from workbench.tools.tool import Arguments, Tool, ToolAccess, flag, number

MAX_SECONDS = 3600


def plan(arguments: Arguments, access: ToolAccess) -> Command:
    command = arguments["command"].strip()
    if not command or "\0" in command:
        raise Problem("The command is empty or holds a NUL character.")
    seconds = min(number(arguments, "timeout_seconds"), MAX_SECONDS)
    return Command(command, str(access.workspace.root), flag(arguments, "background"), seconds)


TOOL = Tool(
    ToolSpec(
        "execute_command",
        "Run a shell command.",
        (
            Parameter("command", "text"),
            Parameter("background", "boolean", required=False, advanced=True),
            Parameter("timeout_seconds", "integer", required=False, advanced=True),
            Parameter("requires_approval", "boolean", required=False, listed=False),
        ),
        synonyms="run_command bash shell execute_bash run_shell_command run_terminal_cmd exec",
    ),
    plan,
    "run",
)
