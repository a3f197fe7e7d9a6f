from workbench.dialects.spec import Parameter, ToolSpec
from workbench.edits import repairs
from workbench.problem import Problem
from workbench.review.proposals import Edit
from workbench.tools import new_content
from workbench.tools.tool import Arguments, Tool, ToolAccess


def plan(arguments: Arguments, access: ToolAccess) -> Edit:
    name, content = access.workspace.admit(arguments["path"]), arguments["content"]
    if arguments["path"].endswith(("/", "\\")):
        raise Problem(f"{name}/ is a folder. Write a file in it; folders are made as needed.")
    before = access.text(name)
    new_content.refuse_if_changed(access, name, before)
    with new_content.hints_on_a_miss(name):
        meant = repairs.repaired(name, before, content)
    return new_content.proposal(access, name, before, meant.text, meant.repairs)


TOOL = Tool(
    ToolSpec(
        "write_to_file",
        "Create or replace a file.",
        (Parameter("path"), Parameter("content", "file")),
        synonyms="write_file create_file save_file write create_new_file",
    ),
    plan,
    "write",
)
