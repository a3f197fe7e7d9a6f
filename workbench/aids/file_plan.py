"""In a folder that began empty, a small model lists a task's files, then writes them in turn."""

import asyncio
import dataclasses
import json
from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from workbench.agent.aid import Aid
from workbench.agent.planner import Planner
from workbench.aids.examples import CREATE, EDIT
from workbench.context import mentions, task_names
from workbench.context.prompt import Style, attached
from workbench.dialects.spec import Call
from workbench.events import Drafted, FilesChanged, Reply, TaskEnded, ToolResult, UserMessage
from workbench.models.chat import Json
from workbench.problem import Problem
from workbench.workspace import textfile
from workbench.workspace.paths import is_secret
from workbench.workspace.tree import Walk

MAX_FILES = 6
_SHOWN_SHARE = 0.3
_ASK = "In JSON, list the files to write for this, if any."
_SCHEMA: Json = {
    "type": "object",
    "properties": {
        "files": {
            "type": "array",
            "maxItems": MAX_FILES,
            "items": {"type": "string", "maxLength": 60},
        }
    },
    "required": ["files"],
}
# With no examples of its own, it lists the files of the other examples, whatever is asked.
_LISTS = {
    "Why is the sky blue?": [],
    "Die Lizenz fehlt noch": ["LICENSE.txt"],
    "Run it": [],
    "Explique-moi les pointeurs": [],
    "Build a small chess clock site": ["index.html", "clock.js"],
}
_PAGE = {"path": "index.html", "content": '<p id="time"></p>\n<script src="clock.js"></script>\n'}
_EXAMPLES = (
    *(
        entry
        for task, files in _LISTS.items()
        for entry in (
            UserMessage("", "", task, hint=_ASK),
            Reply("", (json.dumps({"files": files}),)),
        )
    ),
    UserMessage("", "", CREATE.format(_PAGE["path"])),
    Reply("", (Call("example08", "write_to_file", _PAGE),)),
)
# What a project of several files needs, whether or not the model thinks of it.
_OF_A_PROJECT = {
    "run.sh": "It starts the project, and first builds it if need be.",
    "README.md": "It says briefly what the project does, what its files are and how to start it.",
}


class _Plan(Struct):
    files: list[str]


class FilePlan(Aid):
    def __init__(self, planner: Planner) -> None:
        self._planner, self._history = planner, planner.context.history
        self._asking = False
        self._left: list[str] = []
        self._otherwise = ""

    def _is_empty(self) -> bool:
        return next(Walk(self._planner.workspace).files(), None) is None

    def style(self, style: Style) -> Style:
        is_text = self._planner.context.model.dialect != "native"  # or the call would need a result
        began_empty = any(message.hint == _ASK for message in self._history.messages)
        if is_text and (began_empty or self._is_empty()):
            return dataclasses.replace(style, examples=style.examples + _EXAMPLES)
        return style

    def brief(self, message: UserMessage) -> UserMessage:
        has_a_clue = task_names.file_names(message.text) or any(a.seen for a in message.attachments)
        is_plain = message.id == message.task and not message.hint and not message.images
        is_taught = _EXAMPLES[0] in self._planner.context.style.examples
        self._asking = is_taught and is_plain and not has_a_clue
        return replace(message, hint=_ASK) if self._asking else message

    def schema(self) -> Json | None:
        return _SCHEMA if self._asking else None

    async def read(self, reply: Reply) -> Reply:
        """A reply that is no plan counts as any other."""
        was_asked, self._asking = self._asking, False
        with suppress(msgspec.DecodeError):
            if was_asked and not reply.calls:
                await asyncio.to_thread(self._take, msgspec.json.decode(reply.prose, type=_Plan))
        return reply

    def _take(self, plan: _Plan) -> None:
        names = [n for n in dict.fromkeys(plan.files) if task_names.file_names(n) == [n]]
        if len(names) < 2:  # it often lists one file for a mere question
            way = f"If that needs a file, write {names[0]}." if names else "Now do that, or answer."
            self._otherwise = f"{self._history.task_text[-600:]}\n\n{way}"
            return
        self._left = names[:MAX_FILES]
        if self._is_empty():
            suffixes = {name.rpartition(".")[2].lower() for name in names}
            self._left += [n for n in _OF_A_PROJECT if n.rpartition(".")[2] not in suffixes]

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
            if (name := self._left.pop(0)) not in done:
                with suppress(Problem, OSError):  # a path that no tool could write
                    return await asyncio.to_thread(self._ask_for, name)
        return ""

    def _ask_for(self, name: str) -> str:
        workspace = self._planner.workspace
        text = textfile.read(workspace, name := workspace.admit(name))
        if text is None:
            return f"{CREATE.format(name)} {_OF_A_PROJECT.get(name, '')}".strip()
        if is_secret(name) or len(text.encode()) > self._planner.context.spare_bytes(_SHOWN_SHARE):
            return f"Read {name}, then change it."
        shown = attached(mentions.of_file(name, text, 10**6))
        return f"{shown}\n\n{self._history.task_text[-600:]}\n\n{EDIT.format(name)}"
