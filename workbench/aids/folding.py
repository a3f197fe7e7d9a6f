"""A small model copies all that it is shown, so it is shown only the start of a long docstring."""

import asyncio

from msgspec.structs import replace

from workbench.agent.aid import Aid
from workbench.code import docstrings, syntax
from workbench.context import task_names, views
from workbench.context.history import History
from workbench.dialects.spec import Call
from workbench.events import Attachment
from workbench.tools.proposals import Edit
from workbench.tools.tool import ToolAccess
from workbench.workspace import textfile


def folded(excerpt: Attachment, name: str, content: str, task: str, line: int) -> Attachment:
    """A docstring that the task quotes, or that a log's `line` is in, stays whole."""
    if not (part := excerpt.part):
        return excerpt
    text, quotations = textfile.plain(content), task_names.quotations(task)
    lines, hidden = text.split("\n"), set[int]()
    for docstring in docstrings.found(name, text):
        rest = "\n".join(lines[docstring.rest.start : docstring.rest.stop])
        is_inside = part.first - 1 < docstring.lines.start and docstring.lines.stop <= part.last
        if is_inside and line - 1 not in docstring.lines and not any(q in rest for q in quotations):
            hidden.update(docstring.rest)
    kept = [f"{lines[at]}\n" for at in range(part.first - 1, part.last) if at not in hidden]
    return replace(excerpt, text="".join(kept)) if hidden else excerpt


class Folding(Aid):
    """The handover folds; this puts back what the model never saw."""

    def __init__(self, history: History) -> None:
        self._history = history

    async def vet(self, edit: Edit, call: Call, access: ToolAccess) -> Edit:
        parts = views.last_parts(self._history, edit.path)
        if not edit.before or not parts or "content" not in call.arguments:
            return edit
        return await asyncio.to_thread(_unfolded, edit, "\n".join(view.text for view in parts))


def _unfolded(edit: Edit, shown: str) -> Edit:
    old, new = textfile.plain(edit.before or ""), textfile.plain(edit.after)
    whole = docstrings.restored(edit.path, old, new, shown)
    if whole == new or syntax.fault(edit.path, whole):
        return edit
    how = "Only the start of a docstring was shown, so its other lines were kept."
    return edit.repaired(textfile.styled_like(edit.after, whole), how)
