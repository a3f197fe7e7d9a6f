"""The one table of slash commands, for the screen and for editors."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from workbench.agent import plan_mode
from workbench.problem import Problem, nearest
from workbench.session import custom_commands
from workbench.session.session import Session

# A message may also start with a path, such as /etc/hosts.
_TYPED = re.compile(r"/([\w-]+)(?:\s+(.*))?", re.DOTALL)
_INIT = (
    "Look through this project, and write AGENTS.md for a model that is new to it: the commands "
    "that build, test and lint it, its layout, and the conventions that the code does not make "
    "plain. Keep it under 40 lines, with only what you have seen. If there is one, improve it."
)
# A user's own file keeps these names, which it may have had before we did.
_YIELDING = ("review", "init", "mcp", "settings", "add-dir", "calibrate")


@dataclass(frozen=True, slots=True)
class Answer:
    note: str = ""  # for the user
    message: str = ""  # to be sent to the model


@dataclass(frozen=True, slots=True)
class SlashCommand:
    name: str
    about: str
    run: Callable[[Session, str], Awaitable[Answer | None]] | None = None  # None: the screen's own
    takes: str = ""  # what may follow the name
    aliases: tuple[str, ...] = ()
    needs_argument: bool = False
    slow: bool = False  # It waits for the model or the user, so typing goes on meanwhile.


async def _model(session: Session, name: str) -> Answer:
    await session.use(name)
    return Answer(f"The model is now {name}.")


async def _plan(session: Session, task: str) -> Answer:
    if session.mode == "plan" and not task:
        session.set_mode("review")
        return Answer("Plan mode is off.")
    session.set_mode("plan")
    return Answer("Plan mode: the model can only read. /plan ends it.", task)


async def _accept(session: Session, remark: str) -> Answer:
    if not session.has_plan:
        raise Problem("There is no plan to accept. Ask for one with /plan and your task.")
    session.set_mode("review")
    return Answer(message=f"{plan_mode.ACCEPTED} {remark}".strip())


async def _draft(session: Session, task: str) -> Answer:
    if session.mode == "draft" and not task:
        session.set_mode("review")
        if await asyncio.to_thread(session.changes.has_draft):
            return Answer("Messages go on in the kept draft until /draft review or /draft discard.")
        return Answer("Draft mode is off: you review each step.")
    await session.review.require_sandbox()
    session.set_mode("draft")
    note = "Draft mode: the model works in a sandbox, and you review it all at the end."
    return Answer(f"{note} /draft ends it.", task)


async def _trial(session: Session, command: str) -> Answer:
    review = session.review
    if command.lower() == "off" or (review.trials_on and not command):
        await review.choose_trials(False)
        return Answer("Changes are no longer tested.")
    await review.choose_trials(True, None if command.lower() in ("", "on") else command)
    tests = await review.test_command()
    how = f"with: {tests}" if tests else "with no tests. /trial COMMAND names them."
    return Answer(f"Each change is now tested in the sandbox for its review, {how}")


async def _add_folder(session: Session, written: str) -> Answer:
    return Answer(f"The model may now read and search {await session.add_folder(written)}.")


async def _init(session: Session, remark: str) -> Answer:
    return Answer(message=f"{_INIT} {remark}".strip())


async def _settings(session: Session, _: str) -> Answer:
    return Answer(session.described_settings())


async def _mcp(session: Session, _: str) -> Answer:
    return Answer(session.described_servers())


async def _calibrate(session: Session, _: str) -> Answer:
    return Answer(await session.calibrate())


async def _undo(session: Session, rest: str) -> None:
    if rest:
        raise Problem("Type /undo alone, or /undo rest for the files that the last undo kept.")
    await session.changes.undo()


async def _review(session: Session, wanted: str) -> None:
    await session.changes.review(await session.changes.prepare_review(wanted))


async def _custom(name: str, session: Session, arguments: str) -> Answer:
    text = await asyncio.to_thread(custom_commands.expand, session.workspace, name, arguments)
    return Answer(message=text)


REVIEW = SlashCommand(
    "review",
    "Have the model review the uncommitted changes, or a branch",
    _review,
    "branch, commit or A..B",
    slow=True,
)
_BUILT_IN = (
    SlashCommand("help", "List the keys and commands"),
    SlashCommand("new", "Start a new conversation", aliases=("clear",)),
    SlashCommand("resume", "Take up an earlier conversation"),
    SlashCommand("model", "Switch model", _model, "name", needs_argument=True),
    SlashCommand("dialect", "Choose how calls are asked for"),
    SlashCommand("plan", "Turn plan mode, which only reads, on or off", _plan, "task"),
    SlashCommand("go", "Accept the plan and go", _accept, "remark", ("accept",)),
    SlashCommand(
        "draft",
        "Let the model work in a sandbox, then review it all; also `review` or `discard`",
        _draft,
        "TASK|review|discard",
    ),
    SlashCommand("queue", "Add a task; also `run`, `stop` or `land all`; alone, open the inbox"),
    SlashCommand("trial", "Turn testing each change on or off", _trial, "test command"),
    SlashCommand(
        "calibrate", "Compare the tests inside and outside the sandbox", _calibrate, slow=True
    ),
    SlashCommand("undo", "Take back the last task's file changes", _undo),
    SlashCommand(
        "redo", "Put back what undo took, or one file", lambda s, p: s.changes.redo(p), "path"
    ),
    SlashCommand("retry", "Try the last turn again; name a model to switch"),
    SlashCommand("rewind", "Go back to an earlier message"),
    REVIEW,
    SlashCommand("diff", "Show all changes of this conversation"),
    SlashCommand(
        "commit",
        "Commit this conversation's changes, or else yours; `all` takes both",
        lambda s, message: s.changes.commit(message),
        "message",
        slow=True,
    ),
    SlashCommand(
        "compact",
        "Summarise to make room; add what the summary must keep",
        lambda s, focus: s.context.compact(focus),
        "what matters",
        slow=True,
    ),
    SlashCommand(
        "pin",
        "Keep a file in the context",
        lambda s, paths: s.context.pin(paths),
        "paths",
        needs_argument=True,
    ),
    SlashCommand(
        "drop",
        "Take a file out of the context",
        lambda s, paths: s.context.drop(paths),
        "paths",
        needs_argument=True,
    ),
    SlashCommand(
        "add-dir", "Let the model read another folder", _add_folder, "folder", needs_argument=True
    ),
    SlashCommand("init", "Have the model draft an AGENTS.md", _init, "remark"),
    SlashCommand("settings", "Show the settings in force", _settings),
    SlashCommand("mcp", "Show the MCP servers and their tools", _mcp),
    SlashCommand("context", "Show what fills the context"),
    SlashCommand("inspect", "Show the template, request and prompt"),
    SlashCommand("permissions", "List and revoke what is allowed"),
    SlashCommand("jobs", "Read or stop background commands"),
    SlashCommand("search", "Search the chat"),
    SlashCommand("copy", "Copy the last answer; `code` for its last code block"),
    SlashCommand("export", "Save the conversation as Markdown"),
    SlashCommand("theme", "Choose a theme"),
    SlashCommand("setup", "Get Ollama and a model ready"),
    SlashCommand("quit", "Quit", aliases=("exit",)),
)
_SUBCOMMANDS = {
    ("draft", "review"): SlashCommand(
        "draft", "", lambda s, _: s.changes.review_draft(), slow=True
    ),
    ("undo", "rest"): SlashCommand("undo", "", lambda s, _: s.changes.undo_the_rest()),
    ("commit", "all"): SlashCommand(
        "commit", "", lambda s, _: s.changes.commit("", everything=True), slow=True
    ),
    ("draft", "discard"): SlashCommand("draft", "", lambda s, _: s.changes.discard_draft()),
}


def table(session: Session, on_screen: bool) -> dict[str, SlashCommand]:
    """By name and by alias, with the project's and the user's own. It reads two folders."""
    found = {
        name: command
        for command in _BUILT_IN
        if on_screen or command.run
        for name in (command.name, *command.aliases)
    }
    for name, path in custom_commands.available(session.workspace).items():
        own = SlashCommand(name, f"Send {path.name}", partial(_custom, name), "arguments")
        # A user's file keeps its name when a later release gives it to a command or an alias.
        if name not in found or found[name].name != name or name in _YIELDING:
            found[name] = own
    return found


async def parse(session: Session, text: str, on_screen: bool) -> tuple[SlashCommand, str] | None:
    """The command that a text names and its argument, or None if the text is a message."""
    if not (typed := _TYPED.fullmatch(text.strip())):
        return None
    name, argument = typed[1].lower(), (typed[2] or "").strip()
    commands = await asyncio.to_thread(table, session, on_screen)
    if name not in commands:
        raise Problem(f"There is no command /{name}. {nearest(name, commands)}")
    return _SUBCOMMANDS.get((name, argument.lower()), commands[name]), argument


async def run(session: Session, command: SlashCommand, argument: str) -> Answer:
    assert command.run
    if command.needs_argument and not argument:
        raise Problem(f"/{command.name} needs the {command.takes} after it.")
    return await command.run(session, argument) or Answer()
