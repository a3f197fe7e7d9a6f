from workbench.dialects.spec import Parameter, ToolSpec
from workbench.problem import Problem
from workbench.tools.tool import Arguments, Result, Tool, ToolAccess


def plan(arguments: Arguments, access: ToolAccess) -> Result:
    if not (question := arguments["question"].strip()):
        raise Problem("The question is empty. Say what to find out.")
    return Result("", sub_task=question)


TOOL = Tool(
    ToolSpec(
        "run_subtask",
        "Delegate a read-only question.",
        (Parameter("question", "text"),),
        synonyms="subtask spawn_subagent use_subagent delegate_task",
        advanced=True,
    ),
    plan,
    "read",
)
