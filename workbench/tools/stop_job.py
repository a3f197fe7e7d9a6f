from workbench.dialects.spec import Parameter, ToolSpec
from workbench.tools.proposals import StopJob
from workbench.tools.read_file import JOB_PREFIX, job_at
from workbench.tools.tool import Arguments, Result, Tool, ToolAccess


def plan(arguments: Arguments, access: ToolAccess) -> Result | StopJob:
    path = JOB_PREFIX + arguments["job"].strip().removeprefix(JOB_PREFIX)
    job = job_at(path, access)
    if not job.running:
        return Result(f"{path} has already ended.")
    return StopJob(job.number, job.command, job.by_model)


TOOL = Tool(
    ToolSpec(
        "stop_job",
        "Stop a background command.",
        (Parameter("job"),),
        synonyms="kill_job kill_shell kill_bash stop_command",
        advanced=True,
    ),
    plan,
    "run",
)
