"""Checks of one edit before its review, and the refusal that tells the model what it needs.

A serious fault goes back once, and is then a warning. Unseen text is never replaced.
"""

import asyncio
import re
from contextlib import suppress

from msgspec.structs import replace

from workbench.agent.job import Job
from workbench.code import syntax
from workbench.context import shown_files, unseen_lines
from workbench.context.history import History
from workbench.context.mentions import of_file
from workbench.context.prompt import attached
from workbench.dialects.spec import Call
from workbench.edits.placeholders import placeholder
from workbench.events import Reply
from workbench.problem import Problem
from workbench.review.proposals import Edit
from workbench.tools.tool import Result, ToolAccess, version
from workbench.verify import lost_definitions
from workbench.workspace import textfile
from workbench.workspace.paths import is_secret

_SHORT_FILE = 2500  # bytes up to which a refusal shows the whole file
_MAX_SHOWN = 8000
_AGAIN = "If it is meant, send the same again."


async def checked(job: Job, edit: Edit, call: Call, access: ToolAccess) -> Edit | Result:
    """The edit with its warnings, or the failed result that sends it back."""
    history, name, is_rewrite = job.timeline.history, edit.path, "content" in call.arguments
    old, new = textfile.plain(edit.before or ""), textfile.plain(edit.after)
    if edit.before is None and (twin := await asyncio.to_thread(access.workspace.twin_of, name)):
        fault = f"The project has {twin}, which differs only by spaces."
        if job.send_backs.claim(("twin", name)):
            raise Problem(f"{name} was not made. {fault} {_AGAIN}")
        edit = replace(edit, warnings=(*edit.warnings, fault))
    is_on = job.context.model.profile.uses("checks")
    if is_on and is_rewrite and old:
        unseen = await asyncio.to_thread(unseen_lines.replaced, history, edit)
        if unseen:
            return _refused_as_unseen(edit, unseen, access)
    if comment := old and await asyncio.to_thread(placeholder, name, old, new, is_rewrite):
        fault = f"The line `{comment}` stands in for code that would be lost."
        if job.send_backs.claim(("comment", name, comment)):
            raise Problem(
                f"{name} was not changed. {fault} Write that code out, or change only a part "
                f"with replace_in_file. {_AGAIN}"
            )
        return replace(edit, warnings=(*edit.warnings, fault))
    if not is_on:
        return edit
    fault, advice = await asyncio.to_thread(_fault, history, name, old, new, is_rewrite)
    if advice and edit.before is not None and job.send_backs.claim(("edit", name, fault)):
        raise Problem(f"{name} was not changed. {fault} {advice} {_AGAIN}")
    return replace(edit, warnings=(*edit.warnings, fault)) if fault else edit


def refusal(history: History, call: Call, failed: Result, access: ToolAccess) -> Result:
    """A write that failed. A short file that the model lacks comes with it, for the next try."""
    with suppress(Problem, OSError):
        name = access.workspace.admit(path := call.arguments.get("path", ""))
        text = None if is_secret(name) or is_secret(path) else access.text(name)
        if text and len(text.encode()) <= min(_SHORT_FILE, access.limit):
            views = (view for view in shown_files.current(history) if view.name == name)
            is_shown = any(not view.part for view in views)
            if not is_shown or history.seen.get(name) != version(text):
                return _with_lines(failed.output, name, text, access.limit)
    return failed


def _with_lines(
    why: str, name: str, text: str, limit: int, first: int = 0, last: int = 0
) -> Result:
    given = of_file(name, text, limit, first, last)
    return Result(f"{why}\n\n{attached(given)}", False, given.seen, part=given.part)


def _refused_as_unseen(edit: Edit, unseen: list[int], access: ToolAccess) -> Result:
    name, text = edit.path, edit.before or ""
    why = f"{name} was not changed, since that would replace text that you have not seen."
    if is_secret(name):
        return Result(f"{why} Read it first.", ok=False)
    limit = min(access.limit, _MAX_SHOWN)
    if len(text.encode()) <= min(_SHORT_FILE, limit):
        return _with_lines(f"{why} Here it is. Send your change again.", name, text, limit)
    around = [d.lines for d in syntax.definitions(name, textfile.plain(text))]
    first = next((lines.start for lines in reversed(around) if unseen[0] in lines), unseen[0])
    last = next((lines.stop for lines in reversed(around) if unseen[-1] in lines), unseen[-1] + 1)
    if unseen[0] - first > 40:  # They are far into a long definition.
        first = unseen[0]
    why += " Here it is. Change only what must change, with replace_in_file"
    why += " or replace_definition." if around else "."
    return _with_lines(why, name, text, limit, first + 1, min(last, unseen[-1] + 40))


def _fault(history: History, name: str, old: str, new: str, is_rewrite: bool) -> tuple[str, str]:
    """What is wrong, and what to do about it if it is worth another request."""
    if fault := new.strip() and syntax.fault(name, new):
        if old.strip() and syntax.fault(name, old):
            return "", ""
        at = int(found[1]) if (found := re.search(r"line (\d+)", fault)) else 0
        near = "\n".join(line[:200] for line in new.split("\n")[max(at - 3, 0) : at])
        quoted = f"It would read there:\n{near}\n" if near and not is_secret(name) else ""
        return f"It does not parse: {fault}.", f"{quoted}Correct this and send it again."
    lost = lost_definitions.lost(name, old, new, _written(history)) if is_rewrite and old else []
    if not lost:
        bare = lost_definitions.undecorated(name, old, new) if is_rewrite else []
        return f"It drops the decorators of: {', '.join(bare[:12])}." if bare else "", ""
    names = list(dict.fromkeys(definition.name for definition in lost))
    advice = "To keep them, send only what changes, with replace_definition."
    fault = f"It loses these definitions: {', '.join(names[:12])}."
    return fault, advice if _is_a_fragment(name, old, new, lost) else ""


def _is_a_fragment(name: str, old: str, new: str, lost: list[syntax.Definition]) -> bool:
    """Whether the new text still calls what it loses, or loses half of its definitions."""
    if any(lost_definitions.is_called(definition, new) for definition in lost):
        return True
    outer = [d for d in lost if d.owner not in {other.name for other in lost}]
    found = syntax.definitions(name, new)
    kept = sum(d.name not in {other.owner for other in found} for d in found)
    only_removes = {*map(str.strip, new.split("\n"))} <= {*map(str.strip, old.split("\n")), ""}
    return len(outer) > kept or (len(outer) == kept and not only_removes)


def _written(history: History) -> list[tuple[str, str]]:
    """The paths and code of this task's writes, to which a lost definition may have moved."""
    calls = [call for e in history.task_events if isinstance(e, Reply) for call in e.calls]
    return [
        (call.arguments.get("path", ""), code)
        for call in calls
        if not call.fault and (code := call.arguments.get("content") or call.arguments.get("diff"))
    ]
