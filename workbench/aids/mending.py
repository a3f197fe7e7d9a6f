"""Repairing a small model's whole file where it is provably broken. The review names each."""

import asyncio
import re
import textwrap
from contextlib import suppress

from workbench.agent.aid import Aid
from workbench.checks import definitions
from workbench.code import grafts, python_imports, syntax
from workbench.context import questions, task_names
from workbench.context.context import Context
from workbench.dialects.spec import Call
from workbench.events import ToolResult, UserMessage
from workbench.problem import Problem
from workbench.tools.proposals import Edit
from workbench.tools.tool import ToolAccess
from workbench.workspace import textfile

_MAX_CHARACTERS = 50_000


class Mending(Aid):
    def __init__(self, context: Context) -> None:
        self._context = context
        self._keeps: dict[str, bool] = {}  # by call, since a write is planned for a preview too

    async def vet(self, edit: Edit, call: Call, access: ToolAccess) -> Edit:
        if call.tool != "write_to_file" or len(edit.after) > _MAX_CHARACTERS:
            return edit
        edit = await asyncio.to_thread(_with_even_indents, edit)
        if edit.before:
            edit = await self._whole(edit, call.id)
        return await asyncio.to_thread(_with_imports, edit, access)

    async def _whole(self, edit: Edit, call_id: str) -> Edit:
        """The whole file, where the model wrote only a part."""
        name, old, new = edit.path, textfile.plain(edit.before or ""), textfile.plain(edit.after)
        whole, excerpt = new, self._excerpt(name)
        if excerpt and old.count(excerpt) == 1 and not _has_the_rest(old, excerpt, new):
            whole = old.replace(excerpt, _indented_like(excerpt, new))
        grafted, lost = await asyncio.to_thread(_grafted, name, old, new, whole)
        if excerpt and task_names.words(self._context.history.task_text).isdisjoint(lost):
            self._keeps[call_id] = True  # they were shown only as the place to add to
        if grafted and call_id not in self._keeps:
            question = (
                f"Your {name} lacks {', '.join(lost[:8])}. Must that stay in the file, or go?"
            )
            answer = await questions.choose(self._context, question, ["stay", "go"])
            self._keeps[call_id] = answer == "stay"
        if grafted and self._keeps[call_id]:
            return _repaired(edit, grafted, "Only definitions were given, so the others were kept.")
        return _repaired(edit, whole, "Only the lines shown were given, so the rest was kept.")

    def _excerpt(self, name: str) -> str:
        """What was attached of a file, if that part is all that the model has last seen of it."""
        for event in reversed(self._context.history.task_events):
            if isinstance(event, ToolResult) and name in event.seen:
                break
            for attachment in event.attachments if isinstance(event, UserMessage) else ():
                if name in attachment.seen:
                    return attachment.text if attachment.part else ""
        return ""


def _repaired(edit: Edit, text: str, how: str) -> Edit:
    if text == textfile.plain(edit.after):
        return edit
    return edit.repaired(textfile.styled_like(edit.before or edit.after, text), how)


def _has_the_rest(old: str, excerpt: str, new: str) -> bool:
    rest = {line.strip() for line in old.replace(excerpt, "").split("\n")} - {""}
    return len(rest & {line.strip() for line in new.split("\n")}) * 2 > len(rest)


def _grafted(name: str, old: str, new: str, whole: str) -> tuple[str, list[str]]:
    """The old file with the new definitions in it, if `whole` would lose some, and their names."""
    lost = [definition.name for definition in definitions.lost(name, old, whole)]
    if lost and grafts.is_only_definitions(name, new):
        with suppress(Problem):
            if (grafted := grafts.graft(name, old, new)) != old:
                return grafted, lost
    return "", []


def _indented_like(excerpt: str, new: str) -> str:
    """It also keeps the blank lines at the excerpt's ends, which no reply shows."""
    margins = [
        min(re.findall(r"(?m)^[ \t]*(?=\S)", t), key=len, default="") for t in (excerpt, new)
    ]
    body = textwrap.indent(new.strip("\n"), margins[0].removeprefix(margins[1]))
    return excerpt.replace(excerpt.strip("\n"), body)


def _with_even_indents(edit: Edit) -> Edit:
    """Some tokenizers make a model add a space to an indent. Only the lines at fault lose it."""
    name, lines = edit.path, textfile.plain(edit.after).split("\n")
    odd = [at for at, line in enumerate(lines) if re.match(r"(?:  )+ \S", line)]
    if not odd or len(odd) > 50 or not syntax.fault(name, "\n".join(lines)):
        return edit

    def evened(places: set[int]) -> str:
        return "\n".join(line[1:] if at in places else line for at, line in enumerate(lines))

    needed = set(odd)
    if syntax.fault(name, evened(needed)):
        return edit
    for at in odd:  # a line within a string parses either way, and must stay
        if not syntax.fault(name, evened(needed - {at})):
            needed.remove(at)
    return _repaired(edit, evened(needed), "It did not parse, so odd indents were evened.")


def _with_imports(edit: Edit, access: ToolAccess) -> Edit:
    if not edit.path.endswith(".py"):
        return edit
    modules = {}
    for other in access.seen.keys() - {edit.path}:
        with suppress(Problem, OSError):
            modules[other] = textfile.plain(access.text(other) or "")
    old, new = textfile.plain(edit.before or ""), textfile.plain(edit.after)
    completed = python_imports.completed(edit.path, new, old, modules)
    return _repaired(edit, completed, "Imports were added for names that were undefined.")
