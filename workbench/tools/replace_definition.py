from workbench.dialects.spec import Parameter, ToolSpec
from workbench.tools import checks
from workbench.tools.proposals import Edit
from workbench.tools.read_file import existing
from workbench.tools.tool import Arguments, Result, Tool, View
from workbench.workspace import grafts, textfile


def plan(arguments: Arguments, view: View) -> Result | Edit:
    name = view.workspace.admit(arguments["path"])
    before = existing(view, name)
    checks.refuse_if_changed(view, name, before)
    grafted = grafts.graft(name, textfile.plain(before), textfile.plain(arguments["content"]))
    return checks.proposal(view, name, before, textfile.styled_like(before, grafted), rewrite=True)


TOOL = Tool(
    ToolSpec(
        "replace_definition",
        "Put one whole function or class in place of its namesake, or add it.",
        (Parameter("path"), Parameter("content", "file")),
        synonyms="replace_function",
    ),
    plan,
    "write",
)
