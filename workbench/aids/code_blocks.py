"""A plain code block becomes a call if the model says that it meant a change."""

import asyncio
import dataclasses
import re
import textwrap
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from workbench.agent.aid import Aid
from workbench.agent.job import Job
from workbench.aids import fences
from workbench.aids.coaching import bends_a_test
from workbench.aids.examples import Examples
from workbench.aids.file_plan import FilePlan
from workbench.code import syntax
from workbench.context import shown_files, side_requests, task_names
from workbench.dialects.markers import rearmed
from workbench.dialects.spec import Call
from workbench.edits import patches, snippets
from workbench.edits.blocks import FORM
from workbench.events import CommandEnded, Journalled, Reply, TaskEnded, ToolResult, Trial, new_id
from workbench.problem import Problem
from workbench.review.proposals import Edit
from workbench.tools.tool import ToolAccess
from workbench.workspace import textfile
from workbench.workspace.paths import Workspace, ending_in

_ORIGIN = "This was a code block in the reply, which the model meant as a change."
_OR_THE_CODE = "A code block changes nothing. Unless {} is wrong, fix the code that it tests."
_NO_PLACE = (
    "A code block changes nothing. Make that change to {} with replace_in_file, whose diff is:\n"
    + FORM,
    "{} is still as it was. Send the whole changed function with replace_definition.",
)


@dataclass(frozen=True, slots=True)
class _Candidate:
    name: str
    lines: range
    call: Call | None  # None if the block's place in the file is not plain
    is_explicit: bool  # it has SEARCH markers and a file's name, and so can only be a change


class CodeBlocks(Aid):
    def __init__(self, job: Job, plan: FilePlan, examples: Examples) -> None:
        self._context, self._job, self._plan, self._examples = job.context, job, plan, examples
        self._made: set[str] = set()  # the calls that were code blocks
        self._unplaced = ""  # a file for which the last reply meant a block that has no place

    async def read(self, reply: Reply) -> Reply:
        self._unplaced, awaited = "", self._plan.awaited
        if reply.calls or self._job.planning or not re.search("```|~~~", reply.prose):
            return reply
        lines = reply.prose.split("\n")
        found = await asyncio.to_thread(self._candidates, lines)
        if self._is_a_report() and not awaited:
            locate = self._job.target.workspace.locate
            found = [
                c for c in found if not locate(c.name).exists() and c.name not in self._tried()
            ]
        if not found or not await self._are_meant(reply, found):
            return reply
        parts: list[str | Call] = []
        at = 0
        for candidate in found:
            if candidate.call:
                parts += ["\n".join(lines[at : candidate.lines.start]) + "\n", candidate.call]
                at = candidate.lines.stop
                self._made.add(candidate.call.id)
            elif not any(other.call and other.name == candidate.name for other in found):
                self._unplaced = candidate.name
        return replace(reply, parts=(*parts, "\n".join(lines[at:]))) if parts else reply

    async def repair(self, edit: Edit, call: Call, access: ToolAccess) -> Edit:
        return edit.repaired(edit.after, _ORIGIN) if call.id in self._made else edit

    async def follow_up(self, ending: TaskEnded | None) -> str:
        name, self._unplaced = self._unplaced, ""
        if not name:
            return ""
        for words in (_OR_THE_CODE,) * bends_a_test(self._context.history, name) + _NO_PLACE:
            if self._job.send_backs.claim((words, name)):
                return words.format(name)
        if name in self._context.history.changed:
            return ""
        raise Problem(
            f"The model only describes its change, so {name} is as it was. "
            "Name the lines to change, or try another model."
        )

    def _is_a_report(self) -> bool:
        """A block after a write only tells of it, unless that came to nothing or failed."""
        tools = self._job.tools
        for event in reversed(self._context.history.task_events):
            match event:
                case CommandEnded(cause="tests", ok=False) | Trial(ok=False):
                    return False
                case ToolResult(tool=tool) if tool in tools and tools[tool].kind == "write":
                    return not event.unchanged and event.state != "failed"
        return False

    def _candidates(self, lines: list[str]) -> list[_Candidate]:
        """The blocks that are for some file, and are no mere quotation of it."""
        workspace, history = self._job.target.workspace, self._context.history
        blocks = fences.read(lines)
        labelled = {b: self._in_full(name) for b in blocks if (name := fences.label(b))}
        if not labelled and (awaited := self._plan.awaited):
            # A block with no language may be a command within a readme.
            labelled = {b: awaited for b in blocks if b.language and fences.fits(b, awaited)}
        for block in blocks:  # A new file may be named in a sentence, or in a heading further up.
            name = "" if block in labelled else self._in_full(fences.announced(block))
            if name and name not in labelled.values() and _text(workspace, name) is None:
                labelled[block] = name
        shown = [view.name for view in shown_files.every(history) if not view.written]
        known = [*map(self._in_full, task_names.file_names(history.task_text)), *shown]
        meant = labelled or {
            b: name
            for b in blocks
            if (b.language or b.is_an_edit) and (name := self._only_file(b, known))
        }
        found = [
            _Candidate(
                name,
                block.lines,
                _call(name, old, block),
                is_explicit=block in labelled and fences.SEARCH.search(block.code) is not None,
            )
            for block, name in meant.items()
            if block.code.strip() not in (old := _text(workspace, name) or "")
        ]
        # Two versions of one file, or of one definition, are a choice and not a change.
        targets = [_targets(candidate) for candidate in found]
        return [
            dataclasses.replace(candidate, call=None)
            if any(own & other for other in targets if other is not own)
            else candidate
            for candidate, own in zip(found, targets, strict=True)
        ]

    def _in_full(self, name: str) -> str:
        """Prose calls a file by the end of its path. That is no new file at the project's top."""
        found = ending_in(name, self._context.history.seen)
        is_as_written = name == self._plan.awaited or len(found) != 1
        if is_as_written or _text(self._job.target.workspace, name) is not None:
            return name
        return found[0]

    def _only_file(self, block: fences.FencedBlock, known: list[str]) -> str:
        """The one file, of those named above the block or else in the task, that it is for."""
        workspace = self._job.target.workspace
        above = [name for name in task_names.file_names(block.lead) if fences.fits(block, name)]
        names = dict.fromkeys([*map(self._in_full, above)] or known)
        fitting = [name for name in names if fences.fits(block, name)]
        if len(fitting) > 1 and (sought := fences.SEARCH.search(block.code)):
            fitting = [n for n in fitting if sought[1].strip() in (_text(workspace, n) or "")]
        elif len(fitting) > 1:
            defining = [name for name in fitting if _defines_part_of(workspace, block, name)]
            fitting = defining or [name for name in fitting if _text(workspace, name) is None]
        return fitting[0] if len(fitting) == 1 else ""

    async def _are_meant(self, reply: Reply, found: list[_Candidate]) -> bool:
        """Only the model can tell a change from an illustration, so it is asked unless it said."""
        history = self._context.history
        names = list(dict.fromkeys(candidate.name for candidate in found))
        answer: str | None = "change"
        is_explicit = all(candidate.is_explicit for candidate in found)
        if not is_explicit and not {*names} <= {*self._tried(), self._plan.awaited}:
            question = (
                f"Did the user ask you to create or change {', '.join(names[:8])}, "
                "or only for an answer?"
            )
            options = ["change", "answer"]
            answer = await side_requests.choose(self._context, question, options, reply)
        if answer != "answer" and not any(map(self._writes, history.events)):
            await self._examples.adopt()
        return answer == "change"

    def _tried(self) -> set[str]:
        return {call.subject for e in self._context.history.task_events for call in self._writes(e)}

    def _writes(self, event: Journalled) -> list[Call]:
        calls = event.calls if isinstance(event, Reply) else []
        return [call for call in calls if self._job.kind_of(call) == "write"]


def _targets(candidate: _Candidate) -> set[tuple[str, ...]]:
    name, call = candidate.name, candidate.call
    if not call or call.tool == "replace_in_file":
        return set()
    if call.tool == "write_to_file":
        return {(name,)}
    found = syntax.definitions(name, textwrap.dedent(call.arguments["content"]))
    owners = {d.owner for d in found}
    return {(name, d.name) for d in found if d.name not in owners}


def _defines_part_of(workspace: Workspace, block: fences.FencedBlock, name: str) -> bool:
    had = {d.name for d in syntax.definitions(name, _text(workspace, name) or "")}
    given = syntax.definitions(name, textwrap.dedent(block.code))
    # Methods do not count, since names such as `__init__` are in most files.
    return any(d.name in had for d in given if not d.owner)


def _text(workspace: Workspace, name: str) -> str | None:
    with suppress(Problem, OSError):
        text = textfile.read(workspace, workspace.admit(name))
        return text and textfile.plain(text)
    return None


def _call(name: str, old: str, block: fences.FencedBlock) -> Call | None:
    """Nothing for an excerpt whose place in the file is not plain."""
    code = rearmed(block.code)
    if block.is_an_edit:
        has_no_header = block.is_a_diff and not patches.is_patch(code)
        diff = f"@@\n{code}" if has_no_header else code
        return Call(new_id(), "replace_in_file", {"path": name, "diff": diff})
    if not old or _is_whole(name, old, code):
        tool = "write_to_file"
    elif snippets.is_only_definitions(name, code):
        tool = "replace_definition"
    else:
        return None
    return Call(new_id(), tool, {"path": name, "content": code})


def _is_whole(name: str, old: str, code: str) -> bool:
    had = {d.name for d in syntax.definitions(name, old)}
    if had and snippets.is_only_definitions(name, code):
        kept = {d.name for d in syntax.definitions(name, code)}
        # Definitions alone stand for the file only if it has nothing else, and most are there.
        return snippets.is_only_definitions(name, old) and (
            had <= kept or len(had & kept) > 1 == len(had - kept)
        )
    before, after = ({t.strip() for t in text.split("\n") if t.strip()} for text in (old, code))
    return len(before) < 3 or (
        len(before & after) >= len(before) / 2 and len(after) >= len(before) * 0.7
    )
