"""From a call to a result or a proposal. Nothing here changes anything."""

import asyncio
import dataclasses

from msgspec.structs import replace

from workbench.agent import plan_mode
from workbench.agent.job import Job
from workbench.dialects import asking, bodies
from workbench.dialects.parsed_reply import CUT_OFF
from workbench.dialects.spec import Call
from workbench.edits.merging import merge
from workbench.mcp import servers
from workbench.problem import Problem, explain
from workbench.review.proposals import (
    Command,
    Edit,
    Fetch,
    McpCall,
    Move,
    OutsideRead,
    Proposal,
    SecretRead,
)
from workbench.shell.secrets import MASK
from workbench.tools import read_file
from workbench.tools.tool import Arguments, Result, Tool, ToolAccess
from workbench.undo import attributes
from workbench.workspace import outside, textfile
from workbench.workspace.paths import Workspace, is_secret

_SEND_AGAIN = "Send it again, whole. Split a long file into smaller ones."


async def plan(job: Job, call: Call, access: ToolAccess) -> Result | Proposal:
    if call.fault:
        raise Problem(_correct_form(job, call))
    tool = job.tools[call.tool]
    if job.planning:
        tool = plan_mode.permitted(tool, call)
    planned = await asyncio.to_thread(_planned, tool, call.arguments, access, job.config.folders)
    if _brings_the_mask(planned):
        raise Problem(
            f"Nothing was done. {MASK} stands for a value that you are not shown. Leave such "
            "lines alone with replace_in_file, or take the value from the environment."
        )
    if isinstance(planned, Command):
        return job.target.as_it_would_run(planned)
    if isinstance(planned, Result) and isinstance(planned.offer, Command):
        return dataclasses.replace(planned, offer=job.target.as_it_would_run(planned.offer))
    if isinstance(planned, McpCall):
        await servers.check(job.servers, planned.server, planned.tool)
    if not isinstance(planned, Edit):
        return planned
    if call.tagged and planned.before is None:
        planned = replace(planned, after=bodies.ended_once(planned.after))
    if call.repair:
        planned = planned.repaired(planned.after, call.repair)
    if planned.after == planned.before:
        text = f"{planned.path} already has this content, so nothing changed."
        return Result(text, unchanged=True)
    for caution in await asyncio.to_thread(attributes.warnings, access.workspace, planned.path):
        # It is filed as a repair, so that the model is not asked to answer for it.
        planned = planned.repaired(planned.after, caution)
    if call.warning:
        return replace(planned, warnings=(*planned.warnings, call.warning))
    return planned


def _planned(
    tool: Tool, arguments: Arguments, access: ToolAccess, open_folders: list[str]
) -> Result | Proposal:
    """A tool that reads may also be aimed beyond the project."""
    written = arguments.get("path", "")
    if tool.kind != "read" or not (path := outside.find(access.workspace, written)):
        return tool.plan(arguments, access)
    workspace, name = outside.as_workspace(path, access.workspace.encoding)
    if is_secret(f"{path}{'/' * path.is_dir()}") or is_secret(written):
        if not isinstance(access.allowed, SecretRead):
            return SecretRead(str(path))
    elif not access.allowed and not any(map(path.is_relative_to, open_folders)):
        return OutsideRead(str(path), str(workspace.root))
    there = ToolAccess(workspace, access.limit, allowed=access.allowed)
    result = tool.plan({**arguments, "path": name}, there)
    if not isinstance(result, Result):
        return SecretRead(str(path))
    is_a_file = tool is read_file.TOOL and not path.is_dir()
    heading = "" if is_a_file else f"Under {workspace.root}/:\n"
    return dataclasses.replace(result, output=heading + result.output, seen={})


def _brings_the_mask(planned: Result | Proposal) -> bool:
    mask = MASK.removesuffix("]")  # A pattern escapes the brackets.
    match planned:
        case Edit():
            return planned.after.count(mask) > (planned.before or "").count(mask) or (
                planned.before is None and mask in planned.path
            )
        case Command(command=text) | McpCall(arguments=text) | Move(to=text) | Fetch(url=text):
            return mask in text
    return False


async def failing_part(job: Job, patch: list[Call], access: ToolAccess) -> tuple[str, str] | None:
    """A patch of several files is several calls. Returns the first that cannot apply, and why."""
    for call in patch:
        try:
            planned = await plan(job, call, access)
        except (Problem, OSError) as error:
            return call.subject, explain(error)
        if not isinstance(planned, Result):
            access.assume(planned)
    return None


def rebased(edit: Edit, workspace: Workspace) -> Edit | None:
    """The same change to the file as it is now, to be reviewed anew. None on a conflict."""
    try:
        now = textfile.read(workspace, edit.path)
        if now is None or now == edit.before:
            return None
        textfile.check_faithful(workspace, edit.path)
    except Problem:
        return None
    merged = merge(*(text.encode() for text in (edit.before or "", now, edit.after)))
    if merged is None:
        return None
    note = f"{edit.path} was saved during the review. This is the change again, with that kept."
    warnings = edit.warnings if note in edit.warnings else (*edit.warnings, note)
    return replace(edit, before=now, after=merged.decode(), executable=False, warnings=warnings)


def _correct_form(job: Job, call: Call) -> str:
    if call.fault == CUT_OFF:
        return f"{CUT_OFF} {call.warning or _SEND_AGAIN}"
    dialect = job.context.model.dialect
    if call.tool in job.tools:
        return f"{call.fault} Write it as:\n{asking.form(dialect, job.tools[call.tool].spec)}"
    example = asking.form(dialect, job.tools["read_file"].spec)
    names = ", ".join(spec.name for spec in job.context.prompt().offered())
    return f"{call.fault} The tools are {names}. For example:\n{example}"
