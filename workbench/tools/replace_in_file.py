from workbench.dialects.spec import Parameter, ToolSpec
from workbench.problem import Problem
from workbench.tools import new_content
from workbench.tools.proposals import Edit
from workbench.tools.tool import Arguments, Tool, ToolAccess
from workbench.workspace import edits
from workbench.workspace.paths import is_secret


def plan(arguments: Arguments, access: ToolAccess) -> Edit:
    name = access.workspace.admit(arguments["path"])
    before = access.text(name)
    if before is None:
        raise Problem(f"{name} does not exist. Create it with write_to_file.")
    try:
        after = edits.apply(before, arguments["diff"])
    except edits.Miss as miss:
        hint = "Read the file." if is_secret(name) else f"The closest lines are:\n{miss.closest}"
        raise Problem(f"{miss} Copy the lines of {name} exactly. {hint}") from None
    return new_content.proposal(access, name, before, after)


TOOL = Tool(
    ToolSpec(
        "replace_in_file",
        "Edit part of a long file. diff holds blocks of:\n"
        "<<<<<<< SEARCH\nexact old lines\n=======\nnew lines\n>>>>>>> REPLACE",
        (Parameter("path"), Parameter("diff", "text")),
        synonyms="edit_file apply_diff search_replace search_and_replace str_replace edit",
    ),
    plan,
    "write",
)
