"""Slash commands. The editor lists them, and sends one as an ordinary message."""

import asyncio
import re
from collections.abc import Callable

from acp import schema

from workbench.acp import choices
from workbench.problem import Problem, nearest
from workbench.session.session import Session

_COMMAND = re.compile(r"/([\w-]+)(?:\s+(.*))?", re.DOTALL)
_BUILT_IN = {
    "undo": ("Take back the file changes of the last task", ""),
    "redo": ("Put back what undo took", ""),
    "compact": ("Summarise the conversation, to make room", "what matters"),
    "trial": ("Turn on or off the trying of each change before its review", "test command"),
    "draft": ("Work in the sandbox, or review or discard the draft", "TASK|review|discard"),
    "plan": ("Plan a task, with no changes", "task"),
    "accept": ("Carry out the plan", "remark"),
    "commit": ("Commit this conversation's changes", "message"),
    "pin": ("Keep files in the context", "paths"),
    "drop": ("Take files out of the context", "paths"),
    "model": ("Switch to another model", "name"),
}  # fmt: skip


def listed(session: Session) -> schema.AvailableCommandsUpdate:
    custom = {
        name: (f"Send {path.name}", "arguments") for name, path in session.custom_commands().items()
    }
    commands = []
    for name, (about, hint) in (custom | _BUILT_IN).items():
        command = schema.AvailableCommand(name=name, description=about)
        if hint:
            command.input = schema.AvailableCommandInput(schema.UnstructuredCommandInput(hint=hint))
        commands.append(command)
    return schema.AvailableCommandsUpdate(available_commands=commands)


async def carry_out(session: Session, text: str, note: Callable[[str], None]) -> str | None:
    """Returns the message for the model, if there is one."""
    if not (found := _COMMAND.fullmatch(text.strip())):
        return text
    name, rest = found[1].lower(), found[2] or ""
    match name, rest.lower():
        case "undo", _:
            await session.undo()
        case "redo", _:
            await session.redo()
        case "compact", _:
            await session.compact(rest)
        case "commit", _:
            await session.commit(rest)
        case (("pin" | "drop" | "model"), ""):
            raise Problem(f"/{name} needs the {_BUILT_IN[name][1]} after it.")
        case "pin", _:
            await session.pin(rest)
        case "drop", _:
            await session.drop(rest)
        case "model", _:
            await session.use(rest)
            note(f"The model is now {rest}.")
        case "trial", _:
            note(await _switch_trials(session, rest))
        case "draft", "review":
            await session.sandbox.review_draft()
        case "draft", "discard":
            await session.sandbox.discard_draft()
        case (("draft" | "plan"), _):
            leaves = session.mode == name and not rest
            await choices.choose(session, "mode", "review" if leaves else name)
            note(f"The mode is now {session.mode}.")
            return rest or None
        case "accept", _:
            if not session.has_plan:
                raise Problem("There is no plan yet. /plan TASK asks for one.")
            return session.accept_plan(rest)
        case _:
            custom = await asyncio.to_thread(session.custom_commands)
            if name not in custom:
                raise Problem(f"/{name} is not a command. {nearest(name, [*_BUILT_IN, *custom])}")
            return await asyncio.to_thread(session.expand, name, rest)
    return None


async def _switch_trials(session: Session, command: str) -> str:
    sandbox = session.sandbox
    if sandbox.tries and not command:
        await sandbox.choose_trials(False)
        return "Changes are no longer tried."
    await sandbox.choose_trials(True, command or None)
    tests = await sandbox.test_command()
    how = f"with: {tests}" if tests else "with no tests. /trial COMMAND names them."
    return f"Each change is now tried in the sandbox before its review, {how}"
