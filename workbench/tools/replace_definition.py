from itertools import islice

from workbench.dialects.spec import Parameter, ToolSpec
from workbench.edits import bare_methods, definitions, snippets
from workbench.problem import Problem
from workbench.review.proposals import Edit
from workbench.tools import new_content
from workbench.tools.read_file import existing
from workbench.tools.tool import Arguments, Tool, ToolAccess, version
from workbench.workspace import textfile

_MAX_CLASSES = 12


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
    except Problem:
        fitting = _in_each_shown_class(access, name, before, new)
        if (owner := arguments.get("class_name", "")) in fitting:
            notes.append(f"It went to the class that the model named: {owner}.")
        elif len(fitting) == 1 and not owner:
            (owner,) = fitting
            notes.append(f"No class was named, so it went to the one that was shown: {owner}.")
        else:
            raise
        if not (grafted := fitting[owner]):
            raise
    if kept := definitions.members_left_out(name, grafted, new):
        notes.append(f"Members that were not sent were kept: {', '.join(kept[:8])}.")
    comments = (line.strip() for line in new.split("\n") if snippets.is_comment(name, line))
    if left_out := next((comment for comment in comments if comment not in grafted), ""):
        notes.append(f"A comment outside the definitions was left out: {left_out[:80]}")
    after = textfile.styled_like(before, grafted)
    return new_content.proposal(access, name, before, after, tuple(notes))


def classes_to_choose_from(access: ToolAccess, name: str, code: str) -> list[str]:
    """Empty unless the code is bare methods whose class the file cannot tell."""
    before = existing(access, name)
    try:
        definitions.graft(name, textfile.plain(before), code)
    except Problem:
        fitting = _in_each_shown_class(access, name, before, code)
        return [owner for owner, text in fitting.items() if text]
    return []


def _in_each_shown_class(access: ToolAccess, name: str, before: str, new: str) -> dict[str, str]:
    """The file with the methods in each class that the model was shown, or "" if they misfit."""
    old, parts = textfile.plain(before), access.parts(name, version(before))
    shown = [range(part.first - 1, part.last) for part in parts]
    if not parts and access.seen.get(name) == version(before):
        shown = [range(old.count("\n") + 1)]
    found = islice(bare_methods.classes(name, old, new, shown), _MAX_CLASSES)
    return {holder.name: bare_methods.put(name, old, new, holder) for holder in found}


TOOL = Tool(
    ToolSpec(
        "replace_definition",
        "Replace or add whole functions or methods.",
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
