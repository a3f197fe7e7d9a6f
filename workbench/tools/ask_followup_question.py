from workbench.dialects.spec import Parameter, ToolSpec
from workbench.tools.tool import Arguments, Result, Tool, ToolAccess


def plan(arguments: Arguments, access: ToolAccess) -> Result:
    return Result("The question was put to the user.", ends="question")


TOOL = Tool(
    ToolSpec(
        "ask_followup_question",
        "Ask the user.",
        (Parameter("question", "text"),),
        synonyms="ask_question ask_user ask_follow_up",
    ),
    plan,
    "end",
)
