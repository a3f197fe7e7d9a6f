"""A small model lists the files of a task that names none, then writes them one at a time."""

import asyncio
from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from workbench.agent.aid import Aid
from workbench.agent.planner import Planner
from workbench.aids.examples import CREATE, EDIT
from workbench.context import mentions, task_names
from workbench.context.prompt import attached
from workbench.events import Drafted, FilesChanged, Reply, TaskEnded, ToolResult, UserMessage
from workbench.models.chat import Json
from workbench.problem import Problem
from workbench.workspace import textfile
from workbench.workspace.paths import is_secret
from workbench.workspace.tree import Walk

MAX_FILES = 6
_SHOWN_SHARE = 0.3
_ASK = (
    'First say in JSON whether this needs "files", a "command" or an "answer", and list the fewest '
    "files to write, each with its purpose."
)
_SCHEMA: Json = {
    "type": "object",
    "properties": {
        "action": {"enum": ["files", "command", "answer"]},
        "files": {
            "type": "array",
            "maxItems": MAX_FILES,
            "items": {
                "type": "object",
                "properties": {
                    "path": {"type": "string", "maxLength": 80},
                    "purpose": {"type": "string", "maxLength": 120},
                },
                "required": ["path", "purpose"],
            },
        },
    },
    "required": ["action", "files"],
}
_WITHOUT_FILES = {"command": "Use execute_command.", "answer": "Answer in plain text."}


class _File(Struct):
    path: str
    purpose: str


class _Plan(Struct):
    action: str
    files: list[_File]


# What a project of several files needs, whether or not the model thinks of it.
_OF_A_PROJECT = (
    _File("run.sh", "a shell script that builds and starts the project"),
    _File("README.md", "what the project does, its files, and how to start it"),
)


class FilePlan(Aid):
    def __init__(self, planner: Planner) -> None:
        self._planner, self._history = planner, planner.context.history
        self._asking = self._is_new_project = False
        self._left: list[_File] = []
        self._otherwise = ""

    def brief(self, message: UserMessage) -> UserMessage:
        has_a_clue = task_names.file_names(message.text) or any(a.seen for a in message.attachments)
        if has_a_clue or message.id != message.task or message.hint or message.images:
            return message
        self._asking = True
        self._is_new_project = next(Walk(self._planner.workspace).files(), None) is None
        return replace(message, hint=_ASK)

    def schema(self) -> Json | None:
        return _SCHEMA if self._asking else None

    async def read(self, reply: Reply) -> Reply:
        """A reply that is no plan counts as any other."""
        was_asked, self._asking = self._asking, False
        with suppress(msgspec.DecodeError):
            if was_asked and not reply.calls:
                self._take(msgspec.json.decode(reply.prose, type=_Plan))
        return reply

    def _take(self, plan: _Plan) -> None:
        named = {f.path: f for f in plan.files if task_names.file_names(f.path) == [f.path]}
        if plan.action != "files" or not named:
            self._otherwise = _WITHOUT_FILES.get(plan.action, "Do it now.")
            return
        self._left = list(named.values())[:MAX_FILES]
        if self._is_new_project and len(named) > 1:
            suffixes = {name.rpartition(".")[2].lower() for name in named}
            self._left += [f for f in _OF_A_PROJECT if f.path.rpartition(".")[2] not in suffixes]

    async def follow_up(self, ending: TaskEnded | None) -> str:
        words, self._otherwise = self._otherwise, ""
        events, last = self._history.task_events, self._history.entries[-1]
        if words or any(isinstance(e, ToolResult) and e.state == "rejected" for e in events):
            return words
        wrote = isinstance(last, ToolResult) and last.ok and last.tool == "write_to_file"
        if not (ending.outcome == "finished" if ending else wrote):
            return ""
        done = {c.path for e in events if isinstance(e, FilesChanged) for c in e.changes}
        done |= {path for e in events if isinstance(e, Drafted) for path in e.paths}
        while self._left:
            if (file := self._left.pop(0)).path not in done:
                with suppress(Problem, OSError):  # a path that no tool could write
                    return await asyncio.to_thread(self._ask_for, file)
        return ""

    def _ask_for(self, file: _File) -> str:
        workspace = self._planner.workspace
        text = textfile.read(workspace, name := workspace.admit(file.path))
        if text is None:
            return f"{CREATE.format(name)} Its purpose: {file.purpose}"
        if is_secret(name) or len(text.encode()) > self._planner.context.spare_bytes(_SHOWN_SHARE):
            return f"Read {name}, then change it: {file.purpose}"
        shown = attached(mentions.of_file(name, text, 10**6))
        return f"{shown}\n\n{self._history.task_text[-600:]}\n\n{EDIT.format(name)}"
