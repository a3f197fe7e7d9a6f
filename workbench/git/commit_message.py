"""A commit's message: the model's draft from the diff, or else the facts."""

import asyncio
import re
from contextlib import suppress

from workbench import system
from workbench.agent import side_requests
from workbench.agent.timeline import Timeline
from workbench.context.context import Context
from workbench.context.prompt import attached
from workbench.events import Attachment, Event, Nudge, Token, Waiting
from workbench.git import commit
from workbench.problem import Problem
from workbench.review.proposals import Commit
from workbench.visible import counted, encodable, one_line, visible
from workbench.workspace import git
from workbench.workspace.paths import Workspace

_DIFF_BYTES = 12_000
_SUBJECT = 72
_MAX_SUBJECT, _MAX_MESSAGE = 100, 2000
_ASK = (
    "Write the commit message for these changes: a subject of at most 70 characters, and a short "
    "body after a blank line only if the reason needs telling. Reply with the message alone, and "
    "use no tool."
)


async def drafted(context: Context, timeline: Timeline, workspace: Workspace, found: Commit) -> str:
    def hear(event: Event) -> None:
        if isinstance(event, Token):
            timeline.tell(event)

    timeline.tell(Waiting("drafting the commit message"))
    with suppress(Problem):  # no model, no server or no room
        limit = min(side_requests.spare_bytes(context), _DIFF_BYTES)
        question = await asyncio.to_thread(_question, workspace, found, limit)
        entries = context.history.followed_by(Nudge("", question))
        reply = await side_requests.ask(context, entries, hear)
        if not reply.calls and (message := _usable(reply.prose)):
            return message
    timeline.notify("The model drafted no usable message, so this one names the files.")
    return from_facts(found)


def _question(workspace: Workspace, found: Commit, limit: int) -> str:
    shown = [Attachment("Changes to commit", commit.changes(workspace, found, limit))]
    with suppress(Problem):  # there is no commit yet
        subjects = git.ask(workspace.root, "log", "-5", "--format=%s")
        shown.append(Attachment("Earlier subjects, for their style", encodable(subjects[:500])))
    return "\n\n".join([*map(attached, shown), _ASK])


def _usable(reply: str) -> str:
    fenced = re.search(r"^```.*\n((?s:.*?))^```", reply, re.MULTILINE)
    subject, _, body = (fenced[1] if fenced else reply).strip().partition("\n")
    if subject.endswith(":"):  # it announces the message
        subject, _, body = body.strip().partition("\n")
    subject = re.sub(r"""^(["'`]|\*\*)(.*)\1$""", r"\2", subject.strip())
    message = f"{subject}\n\n{body.strip()}".strip()
    if not subject or len(subject) > _MAX_SUBJECT or len(message) > _MAX_MESSAGE:
        return ""
    if system.WINDOWS:  # cmd has no quoting that holds these
        return re.sub(r'["%^&|<>]', "", visible(subject))
    return visible(message.replace("\r\n", "\n"))


def from_task(task: str) -> str:
    """A task that is too long for a subject stands whole below it."""
    task = visible(task.strip().replace("\r\n", "\n"))[:_MAX_MESSAGE]
    first, _, rest = task.partition("\n")
    subject = one_line(first, _SUBJECT)
    return f"{subject}\n\n{rest.strip() if subject == first else task}".strip()


def from_facts(found: Commit) -> str:
    groups: dict[str, list[str]] = {}
    for path, verb in found.files.items():
        groups.setdefault(verb.lower(), []).append(one_line(path))
    subject = "; ".join(f"{verb} {', '.join(paths)}" for verb, paths in groups.items())
    if len(subject) > _SUBJECT:
        subject = ", ".join(f"{verb} {counted(len(p), 'file')}" for verb, p in groups.items())
    return subject[0].upper() + subject[1:]
