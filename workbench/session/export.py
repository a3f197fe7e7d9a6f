"""A conversation as a Markdown file."""

import os
from pathlib import Path

from workbench import events, storage
from workbench.context.prompt import attached
from workbench.problem import Problem
from workbench.review import render
from workbench.visible import visible


def save(history: list[events.Journalled], root: Path, name: str, default: Path) -> Path:
    """Write it where the user says, or else among our own data. No file is overwritten."""
    path = root / os.path.expanduser(name) if name else default
    if name and path.exists():
        raise Problem(f"{path} already exists. Give another name.")
    if not any(isinstance(event, events.UserMessage) for event in history):
        raise Problem("There is nothing to export yet.")
    sections = filter(None, map(_section, history))
    storage.write_atomically(
        path, (visible("\n\n".join(sections).replace("\r\n", "\n")) + "\n").encode()
    )
    return path


def _section(event: events.Event) -> str:
    match event:
        case events.UserMessage():
            return f"## You\n\n{event.text}"
        case events.Reply():
            said = [
                call.arguments.get("result") or call.arguments.get("question")
                for call in event.calls
            ]
            text = "\n\n".join(filter(None, [event.prose, *said]))
            return f"## Model\n\n{text}" if text else ""
        case events.Proposed(proposal=proposal):
            return attached(events.Attachment(render.heading(proposal), render.body(proposal)))
        case events.ToolResult():
            return attached(
                events.Attachment(f"{event.tool} {event.subject} ({event.state})", event.output)
            )
    return ""
