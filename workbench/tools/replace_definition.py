from itertools import islice

from workbench.dialects.spec import Parameter, ToolSpec
from workbench.edits import definitions, partial_rewrites, snippets
from workbench.problem import Problem
from workbench.review.proposals import Edit
from workbench.tools import new_content
from workbench.tools.read_file import existing
from workbench.tools.tool import Arguments, Tool, ToolAccess, version
from workbench.workspace import textfile

_MAX_CLASSES = 12


class WhichClass(Problem):
    """Bare methods that would fit into any of several classes that the model was shown."""

    def __init__(self, text: str, classes: list[str]) -> None:
        super().__init__(text)
        self.classes = classes


def plan(arguments: Arguments, access: ToolAccess) -> Edit:
    name = access.workspace.admit(arguments["path"])
    before = existing(access, name)
    new_content.refuse_if_changed(access, name, before)
    old, new = textfile.plain(before), textfile.plain(arguments["content"])
    notes = []
    if (methods := snippets.without_keywords(name, new)) != new:
        new = methods
        notes.append("A method had the keyword of a function, which was left out.")
    try:
        grafted = definitions.graft(name, old, new)
    except Problem as problem:
        shown = [range(part.first - 1, part.last) for part in access.parts(name, version(before))]
        lines = partial_rewrites.shown_classes(name, old, new, shown)
        fitting = {
            owner: text
            for owner, line in islice(lines.items(), _MAX_CLASSES)
            if (text := partial_rewrites.grafted(name, old, new, line))
        }
        if (owner := arguments.get("class_name", "")) in fitting:
            notes.append(f"It went to the class that the model named: {owner}.")
        elif not fitting or owner:
            raise
        elif len(lines) == 1:
            (owner,) = lines
            notes.append(f"No class was named, so it went to the one that was shown: {owner}.")
        else:
            raise WhichClass(str(problem), list(fitting)) from None
        grafted = fitting[owner]
    if kept := definitions.members_left_out(name, grafted, new):
        notes.append(f"Members that were not sent were kept: {', '.join(kept[:8])}.")
    after = textfile.styled_like(before, grafted)
    return new_content.proposal(access, name, before, after, tuple(notes))


TOOL = Tool(
    ToolSpec(
        "replace_definition",
        "Replace or add whole functions. A class that is sent with some methods keeps the rest.",
        (
            Parameter("path"),
            Parameter("content", "file"),
            Parameter("class_name", required=False, listed=False),
        ),
        synonyms="replace_function",
    ),
    plan,
    "write",
)
