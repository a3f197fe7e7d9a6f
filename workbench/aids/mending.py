"""Repairing a write that is provably broken or has no plain place. The review names each."""

import asyncio
import re
from contextlib import suppress
from itertools import pairwise

from msgspec.structs import replace

from workbench.agent.aid import Aid
from workbench.agent.job import Job
from workbench.code import syntax
from workbench.context import shown_files, side_requests
from workbench.context.shown_files import ShownFile
from workbench.dialects.spec import Call
from workbench.edits import partial_rewrites, python_imports
from workbench.edits.partial_rewrites import bare_lines
from workbench.events import Reply
from workbench.problem import Problem
from workbench.review.proposals import Edit
from workbench.tools import replace_definition
from workbench.tools.tool import ToolAccess, version
from workbench.verify import lost_definitions
from workbench.workspace import textfile

_MAX_CHARACTERS = 50_000


class Mending(Aid):
    def __init__(self, job: Job) -> None:
        self._job, self._context = job, job.context
        self._answers: dict[str, str | None] = {}  # by call, since a preview plans it too

    async def read(self, reply: Reply) -> Reply:
        if not self._context.model.guided or self._job.planning:
            return reply
        parts = [await self._placed(p, reply) if isinstance(p, Call) else p for p in reply.parts]
        return replace(reply, parts=tuple(parts))

    async def _placed(self, call: Call, reply: Reply) -> Call:
        """Naming a class takes a few tokens, where a refusal has all its methods typed again."""
        if call.tool != "replace_definition" or call.fault:
            return call
        try:
            with_no_output = self._job.tool_access(0)
            await asyncio.to_thread(replace_definition.plan, call.arguments, with_no_output)
        except replace_definition.WhichClass as unclear:
            question = f"Which class of {call.subject} is your new code for?"
            if name := await side_requests.choose(self._context, question, unclear.classes, reply):
                return replace(call, arguments=call.arguments | {"class_name": name})
        except (Problem, OSError):
            pass  # It is reported in its turn.
        return call

    async def repair(self, edit: Edit, call: Call, access: ToolAccess) -> Edit:
        if call.tool != "write_to_file" or len(edit.after) > _MAX_CHARACTERS:
            return edit
        edit = await asyncio.to_thread(_with_even_indents, edit)
        if edit.before:
            edit = await self._whole(edit, call.id)
            edit = await asyncio.to_thread(_without_shadowed_copy, edit)
        return await asyncio.to_thread(_with_imports, edit, access)

    async def _whole(self, edit: Edit, call_id: str) -> Edit:
        """The whole file, where the model wrote only a part."""
        history = self._context.history
        if edit.path not in history.seen:  # It is a guess, and goes back with the file.
            return edit
        shown = shown_files.last_parts(history, edit.path)
        placed, grafted, lost = await asyncio.to_thread(_versions, edit, shown)
        if grafted and (not placed or (lost and await self._keeps(edit, call_id, lost, shown))):
            return _repaired(edit, grafted, "Only definitions were given, so the others were kept.")
        if not placed or not (self._context.model.guided or _rewrites_part(edit, shown)):
            return edit
        return _repaired(edit, placed, "Only the lines shown were given, so the rest was kept.")

    async def _keeps(
        self, edit: Edit, call_id: str, lost: list[str], shown: list[ShownFile]
    ) -> bool:
        if shown and bare_lines(edit.after) - bare_lines(edit.before or ""):
            return True  # They were shown only as the place for the new code.
        if not self._context.model.guided:
            return False  # The write goes back, and this model can send it again as it means it.
        if call_id not in self._answers:
            question = (
                f"Your {edit.path} lacks {', '.join(lost[:8])}. Must that stay in the file, or go?"
            )
            self._answers[call_id] = await side_requests.choose(
                self._context, question, ["stay", "go"]
            )
        return self._answers[call_id] == "stay"


def _rewrites_part(edit: Edit, shown: list[ShownFile]) -> bool:
    """Whether the new text has at least half the lines of the part, and so is no new file."""
    part = bare_lines("\n".join(line for view in shown for line in view.lines))
    return 2 * len(part & bare_lines(edit.after)) >= len(part)


def _versions(edit: Edit, shown: list[ShownFile]) -> tuple[str, str, list[str]]:
    """The file with the new text in place of what was shown, and with its definitions grafted in.

    Either is empty if it cannot be made. Last come the definitions that the first one loses.
    """
    name, old, new = edit.path, textfile.plain(edit.before or ""), textfile.plain(edit.after)
    placed, line = new, None
    seen = "\n".join(line for view in shown for line in view.lines)
    if shown and (part := shown[0].part) and not partial_rewrites.is_whole(old, seen, new):
        line, is_current = part.first - 1, shown[0].version == version(edit.before or "")
        lines = range(line, part.last)
        placed = (
            partial_rewrites.in_place(name, old, lines, new)
            if is_current and len(shown) == 1
            else ""
        )
    gone = lost_definitions.lost(name, old, placed) if placed else []
    gone += lost_definitions.lost_from_their_class(name, old, placed) if shown else []
    lost = [definition.name for definition in gone]
    grafted = partial_rewrites.grafted(name, old, new, line) if lost or shown else ""
    return placed, "" if lost and grafted == old else grafted, lost


def _repaired(edit: Edit, text: str, how: str) -> Edit:
    if text == textfile.plain(edit.after):
        return edit
    return edit.repaired(textfile.styled_like(edit.before or edit.after, text), how)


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


def _without_shadowed_copy(edit: Edit) -> Edit:
    """It copies a function and then writes it again, changed. The copy could never run."""
    old, lines = textfile.plain(edit.before or ""), textfile.plain(edit.after).split("\n")
    found = syntax.definitions(edit.path, "\n".join(lines)) if edit.path.endswith(".py") else []
    for first, second in pairwise(found):
        copy = "\n".join(lines[first.lines.start : first.lines.stop])
        heading, between = lines[first.lines.start], lines[first.lines.stop : second.lines.start]
        is_twice = heading == lines[second.lines.start] and heading.lstrip().startswith("def ")
        if is_twice and old.count(heading) == 1 and copy in old and not "".join(between).strip():
            del lines[first.lines.start : second.lines.start]
            how = f"{first.name} was written twice, so the old copy was left out."
            return _repaired(edit, "\n".join(lines), how)
    return edit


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
