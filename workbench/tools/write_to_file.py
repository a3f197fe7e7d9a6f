from workbench.dialects.spec import Parameter, ToolSpec
from workbench.problem import Problem
from workbench.tools import checks, slips
from workbench.tools.proposals import Edit
from workbench.tools.tool import Arguments, Result, Tool, View
from workbench.workspace import textfile


def plan(arguments: Arguments, view: View) -> Result | Edit:
    name, content = view.workspace.admit(arguments["path"]), arguments["content"]
    if arguments["path"].endswith(("/", "\\")):
        raise Problem(f"{name}/ is a folder. Write a file in it; folders are made as needed.")
    before = view.text(name)
    checks.refuse_if_changed(view, name, before)
    if view.mending:
        content = slips.mended(view, name, textfile.plain(before or ""), textfile.plain(content))
    after = content if before is None else textfile.styled_like(before, content)
    return checks.proposal(view, name, before, after, rewrite=True)


TOOL = Tool(
    ToolSpec(
        "write_to_file",
        "Create or replace a file. Give its complete content.",
        (Parameter("path"), Parameter("content", "file")),
        synonyms="write_file create_file save_file write create_new_file",
    ),
    plan,
    "write",
)
