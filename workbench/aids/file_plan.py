"""In a folder that began empty, a guided model lists a task's files, then writes them in turn.

One that starts with no list is led on from what it wrote. Any model hears what its pages lack.
"""

import asyncio
import dataclasses
import json
import re
from contextlib import suppress
from pathlib import PurePosixPath

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from workbench.agent.aid import Aid
from workbench.agent.job import Job
from workbench.aids import new_project
from workbench.aids.examples import CREATE, EDIT
from workbench.context import mentions, side_requests, task_names
from workbench.context.mentions import plain_texts
from workbench.context.prompt import Style, attached
from workbench.dialects.spec import Call
from workbench.events import Nudge, Reply, TaskEnded, ToolResult, UserMessage
from workbench.models.chat import Json
from workbench.problem import Problem
from workbench.workspace import textfile
from workbench.workspace.paths import is_secret
from workbench.workspace.tree import Walk

MAX_FILES = 6
_LIST_TOKENS = 120
_FILE = re.compile(r"(?:[\w.-]+/)*(?:[\w.-]*\.[A-Za-z]\w{0,9}|[A-Z]\w+file|[A-Z]{4,})")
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
_SCRIPT, _README = "run.sh", "README.md"
_ANY_START = "It starts the project, and first builds it if need be."
_KINDS = ["project", "files"]
_MAX_LISTED = 11  # with those two, and what the pages turn out to load


class _ListedFiles(Struct):
    files: list[str]


def _file_names(listed: list[str]) -> list[str]:
    """Folders and sentences are left out."""
    names = (name.strip().removeprefix("./") for name in listed)
    return list(dict.fromkeys(n for n in names if _FILE.fullmatch(n) and "../" not in n))


class FilePlan(Aid):
    def __init__(self, job: Job) -> None:
        self._job, self._history = job, job.context.history
        self._asking = self._unsettled = False
        self._left: list[str] = []
        self._otherwise = ""
        self._listed: list[str] = []
        self._closing: list[str] = []  # the start script and the readme
        self._in_vain: list[str] = []  # a file, each time that it was asked for in vain
        self._is_new = self._rechecked = self._began_empty = False
        self.awaited = ""  # the file that was just asked for

    def _is_empty(self) -> bool:
        return next(Walk(self._job.target.workspace).files(), None) is None

    def style(self, style: Style) -> Style:
        """The examples come only once they are needed, since they spoil a plain write."""
        was_asked = any(message.hint == _ASK for message in self._history.messages)
        is_needed = self._job.context.model.guided and (self._asking or was_asked)
        if is_needed and _EXAMPLES[0] not in style.examples:
            return dataclasses.replace(style, examples=style.examples + _EXAMPLES)
        return style

    async def brief(self, message: UserMessage) -> UserMessage:
        context = self._job.context
        has_a_clue = task_names.file_names(message.text) or any(a.seen for a in message.attachments)
        is_plain = message.id == message.task and not message.hint and not message.images
        is_text = context.model.dialect != "native"  # or the example's call would need a result
        if message.id == message.task:
            self._began_empty = await asyncio.to_thread(self._is_empty)
        may_list = self._began_empty or _EXAMPLES[0] in context.style.examples
        self._asking = context.model.guided and is_text and is_plain and may_list and not has_a_clue
        context.style = self.style(context.style)
        return replace(message, hint=_ASK) if self._asking else message

    def schema(self) -> Json | None:
        return _SCHEMA if self._asking else None

    async def read(self, reply: Reply) -> Reply:
        """A reply that is no plan counts as any other."""
        was_asked, self._asking = self._asking, False
        may_list_again, self._unsettled = self._unsettled, False
        with suppress(msgspec.DecodeError):
            if (was_asked or may_list_again) and not reply.calls:
                plan = msgspec.json.decode(reply.prose, type=_ListedFiles)
                await asyncio.to_thread(self._take, plan, was_asked)
        return reply

    def _take(self, plan: _ListedFiles, is_first: bool) -> None:
        names = _file_names(plan.files)
        if len(names) < (2 if is_first else 1):  # it often lists one file for a mere question
            way = "Now do that, or answer." if is_first else "Answer in words."
            way = f"If that needs a file, write {names[0]}." if names else way
            self._otherwise = f"{self._history.task_text[-600:]}\n\n{way}"
            self._unsettled = is_first
            return
        self._begin(names[:MAX_FILES], len(names) > 1 and self._began_empty)

    def _begin(self, names: list[str], is_new: bool) -> None:
        self._left, self._is_new = names, is_new
        if self._is_new:  # these two come last, since they tell of the others
            for endings, usual in (((".sh", "makefile"), _SCRIPT), ((".md",), _README)):
                own = [name for name in self._left if name.lower().endswith(endings)]
                self._left = [name for name in self._left if name not in own] + (own or [usual])
                self._closing += own or [usual]
        self._listed = self._left[:]

    async def follow_up(self, ending: TaskEnded | None) -> str:
        words, self._otherwise = self._otherwise, ""
        events, last = self._history.task_events, self._history.entries[-1]
        if words or any(isinstance(e, ToolResult) and e.state == "rejected" for e in events):
            self.awaited = ""
            return words
        wrote = isinstance(last, ToolResult) and last.ok and last.tool == "write_to_file"
        if not (ending.outcome == "finished" if ending else wrote):
            return ""
        done, workspace = self._history.changed, self._job.target.workspace
        if ending and self._began_empty and not self._is_new:
            if not self._job.context.model.guided:
                return await self._absent_from_pages(sorted(done))
            if await self._is_a_project(sorted(done)):
                self._begin(sorted(done), is_new=True)
        awaited, self.awaited = self.awaited, ""
        if awaited and awaited not in done and not workspace.locate(awaited).exists():
            self._in_vain.append(awaited)
            if self._in_vain.count(awaited) == 1:
                self.awaited = awaited
                return f"Use write_to_file for {awaited}."
        names = [*self._listed, *sorted(done)] if self._is_new else []
        files = await asyncio.to_thread(plain_texts, workspace, names)
        wanted = new_project.loaded(files)
        is_closing = {*self._left} <= {*done, *self._closing}
        if self._is_new and not self._rechecked and is_closing:
            self._rechecked = True
            wanted += await self._left_out(list(files))
        for name in wanted:
            if name not in (*self._listed, *files) and len(self._listed) < _MAX_LISTED:
                self._listed.append(name)
                self._left.insert(0, name)
        while self._left:
            if (name := self._left.pop(0)) not in done:
                with suppress(Problem, OSError):  # a path that no tool could write
                    words = await asyncio.to_thread(self._ask_for, name)
                    self.awaited = workspace.admit(name)
                    return f"{words} {await self._facts_for(name, files)}".strip()
        if missing := [name for name in dict.fromkeys(self._in_vain) if name not in done]:
            raise Problem(f"The model has not written {', '.join(missing)}. Ask for each alone.")
        return ""

    async def _is_a_project(self, written: list[str]) -> bool:
        """A task that names each of its files has said all that it wants."""
        named = task_names.labels(self._history.task_text)
        question = "Did the user ask for a new project, or only for some files?"
        if len({*written, *named}) < 2 or {*written} <= {*named}:
            return False
        self._began_empty = False  # Ask only once.
        return await side_requests.choose(self._job.context, question, _KINDS) == _KINDS[0]

    async def _absent_from_pages(self, written: list[str]) -> str:
        workspace = self._job.target.workspace
        files = await asyncio.to_thread(plain_texts, workspace, written)
        absent = [name for name in new_project.loaded(files) if not workspace.locate(name).exists()]
        if not absent or not self._job.send_backs.claim("absent from pages"):
            return ""
        return (
            f"A page loads {', '.join(absent[:8])}. Write what is missing, unless a build makes it."
        )

    async def _left_out(self, written: list[str]) -> list[str]:
        """A list made before any file often lacks one that was asked for in passing."""
        context = self._job.context
        question = (
            f"{self._history.task_text[-600:]}\n\nThere are now: {', '.join(written)}. "
            f"Which file that I asked for is missing? {_ASK}"
        )
        entries = side_requests.after_history(context, Nudge("", question))
        with suppress(Problem, msgspec.DecodeError):
            reply = await side_requests.ask(context, entries, tokens=_LIST_TOKENS, schema=_SCHEMA)
            listed = msgspec.json.decode(reply.prose, type=_ListedFiles).files
            # A second file of a kind that is there is more often a whim than a request.
            kinds = {PurePosixPath(name).suffix for name in (*written, *self._listed)}
            named, names = task_names.file_names(self._history.task_text), _file_names(listed)
            return [n for n in names if n in named or PurePosixPath(n).suffix not in kinds][:2]
        return []

    async def _facts_for(self, name: str, files: dict[str, str]) -> str:
        """Left to itself, it starts and describes files that do not exist."""
        if self._is_new and name.lower().endswith(".md"):
            start = next((f" It starts with: bash {n}" for n in files if n.endswith(".sh")), "")
            return f"Keep it short: what the project does, and its files {', '.join(files)}.{start}"
        if not self._is_new or name != _SCRIPT:
            return ""
        commands = new_project.start_commands(files)
        if len(commands) > 1:
            question = "Which command starts the project?"
            chosen = await side_requests.choose(self._job.context, question, commands)
            commands = [chosen or commands[0]]
        return f"It has only this command: {commands[0]}" if commands else _ANY_START

    def _ask_for(self, name: str) -> str:
        workspace = self._job.target.workspace
        text = textfile.read(workspace, name := workspace.admit(name))
        if text is None:
            return CREATE.format(name)
        if is_secret(name) or len(text.encode()) > self._job.context.spare_bytes(_SHOWN_SHARE):
            return f"Read {name}, then change it."
        shown = attached(mentions.of_file(name, text, 10**6))
        return f"{shown}\n\n{self._history.task_text[-600:]}\n\n{EDIT.format(name)}"
