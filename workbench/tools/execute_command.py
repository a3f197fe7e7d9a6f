import re

from workbench.dialects.spec import Parameter, ToolSpec, is_true
from workbench.problem import Problem
from workbench.review.proposals import Command, StopJob
from workbench.tools.read_file import JOB_PREFIX, job_at
from workbench.tools.tool import Arguments, Result, Tool, ToolAccess, Wait, number

MAX_SECONDS = 3600
_WAIT_SECONDS = 120
# These are commands and not tools, since each tool lengthens every request.
_STOP = re.compile(rf"kill +(?:-\w+ +)?({JOB_PREFIX}\d+)")
_WAIT = re.compile(rf"wait +({JOB_PREFIX}\d+)(?: +(.+))?")


def plan(arguments: Arguments, access: ToolAccess) -> Command | StopJob | Result:
    if wait := _WAIT.fullmatch(arguments["command"].strip()):
        if re.search(r"&&|\|\||;|^\|", re.sub(r"'.*'|\".*\"", "", wait[2] or "")):
            raise Problem(f"Nothing ran. Give `wait {wait[1]}` a call of its own.")
        seconds = min(number(arguments, "timeout_seconds") or _WAIT_SECONDS, MAX_SECONDS)
        return Result(
            "", awaits=Wait(job_at(wait[1], access), (wait[2] or "").strip("'\""), seconds)
        )
    if not (stop := _STOP.fullmatch(arguments["command"].strip())):
        return proposal(arguments, access)
    job = job_at(stop[1], access)
    if not job.running:
        return Result(f"{stop[1]} has already ended.")
    return StopJob(job.number, job.command, job.by_model)


def proposal(arguments: Arguments, access: ToolAccess) -> Command:
    command = arguments["command"].strip()
    if not command or "\0" in command:
        raise Problem("The command is empty or holds a NUL character.")
    seconds = min(number(arguments, "timeout_seconds"), MAX_SECONDS)
    background, network = is_true(arguments, "background"), is_true(arguments, "network")
    return Command(command, str(access.workspace.root), background, seconds, network=network)


TOOL = Tool(
    ToolSpec(
        "execute_command",
        "Run a shell command.",
        (
            Parameter("command", "text"),
            Parameter("background", "boolean", required=False, advanced=True),
            Parameter("timeout_seconds", "integer", required=False, advanced=True),
            Parameter("network", "boolean", required=False, advanced=True),
            Parameter("requires_approval", "boolean", required=False, listed=False),
        ),
        synonyms="run_command bash shell execute_bash run_shell_command run_terminal_cmd exec "
        "run_bash run_shell bash_command terminal",
    ),
    plan,
    "run",
)
