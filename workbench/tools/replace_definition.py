from workbench.dialects.spec import Parameter, ToolSpec
from workbench.edits import definitions, partial_rewrites
from workbench.problem import Problem
from workbench.review.proposals import Edit
from workbench.tools import new_content
from workbench.tools.read_file import existing
from workbench.tools.tool import Arguments, Tool, ToolAccess, version
from workbench.workspace import textfile


def plan(arguments: Arguments, access: ToolAccess) -> Edit:
    name = access.workspace.admit(arguments["path"])
    before = existing(access, name)
    new_content.refuse_if_changed(access, name, before)
    old, new = textfile.plain(before), textfile.plain(arguments["content"])
    notes = []
    try:
        grafted = definitions.graft(name, old, new)
    except Problem:
        shown = [range(part.first - 1, part.last) for part in access.parts(name, version(before))]
        holder = partial_rewrites.shown_class(name, old, new, shown)
        grafted = partial_rewrites.grafted(name, old, new, holder.lines.start) if holder else ""
        if not holder or not grafted:
            raise
        notes.append(f"No class was named, so it went to the one that was shown: {holder.name}.")
    if kept := definitions.members_left_out(name, grafted, new):
        notes.append(f"Members that were not sent were kept: {', '.join(kept[:8])}.")
    after = textfile.styled_like(before, grafted)
    return new_content.proposal(access, name, before, after, tuple(notes))


TOOL = Tool(
    ToolSpec(
        "replace_definition",
        "Replace or add whole functions. A class that is sent with some methods keeps the rest.",
        (Parameter("path"), Parameter("content", "file")),
        synonyms="replace_function",
    ),
    plan,
    "write",
)
