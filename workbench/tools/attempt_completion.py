from workbench.dialects.spec import Parameter, ToolSpec
from workbench.tools import execute_command
from workbench.tools.tool import Arguments, Result, Tool, ToolAccess


def plan(arguments: Arguments, access: ToolAccess) -> Result:
    offer = (
        execute_command.proposal(arguments, access)
        if arguments.get("command", "").strip()
        else None
    )
    return Result("The result was shown to the user.", ends="finished", offer=offer)


TOOL = Tool(
    ToolSpec(
        "attempt_completion",
        "Finish the task.",
        (Parameter("result", "text"), Parameter("command", "text", required=False, listed=False)),
        synonyms="task_complete final_answer finish",
        listed=False,
    ),
    plan,
    "end",
)
