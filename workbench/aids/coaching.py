"""Keeping a small model at its task. Left alone, it says "done" after one call, or goes on."""

import asyncio
from dataclasses import replace

from workbench.agent.aid import Aid
from workbench.agent.planner import Planner
from workbench.aids import loose_ends
from workbench.aids.examples import CREATE, DONE, EDIT
from workbench.aids.finder import plain_texts
from workbench.aids.suite import shown_files
from workbench.context import questions, task_names
from workbench.context.context import Context
from workbench.context.prompt import Style
from workbench.events import Drafted, FilesChanged, TaskEnded, ToolResult
from workbench.problem import Problem

_FINISH = f"If the task is done, reply: {DONE}"
_MAX_COMPARED = 20
_NONE = "none"
# The same words would bring the same reply.
_OTHER_WAYS = (
    "Explain the cause in words. Then fix it with write_to_file for {}.",
    "Use write_to_file for {}. It must differ from the old one.",
)


class Coaching(Aid):
    """Each thing is asked for a bounded number of times."""

    def __init__(self, context: Context, planner: Planner) -> None:
        self._context, self._planner = context, planner
        self._asked: set[str] = set()
        self._retries = 0
        self._urged = False

    def style(self, style: Style) -> Style:
        return replace(style, brief=True, hides_futile=True, last_word=DONE)

    async def follow_up(self, ending: TaskEnded | None) -> str:
        events = self._context.history.task_events
        results = [event for event in events if isinstance(event, ToolResult)]
        last, tools = self._context.history.entries[-1], self._planner.tools
        wrote = (
            isinstance(last, ToolResult) and last.tool in tools and tools[last.tool].kind == "write"
        )
        finished = ending is not None and ending.outcome == "finished"
        if self._planner.read_only or not (finished or wrote):
            return ""
        if rejected := [result for result in results if result.state == "rejected"]:
            return await self._after(rejected[-1]) if finished else ""
        touched = {c.path for e in events if isinstance(e, FilesChanged) for c in e.changes}
        touched |= {path for e in events if isinstance(e, Drafted) for path in e.paths}
        if not touched and (copied := [result.subject for result in results if result.unchanged]):
            return self._again(copied[-1], finished)
        acted = any(r.tool in tools and tools[r.tool].kind in ("write", "run") for r in results)
        if finished and not acted:
            return await self._only_talked()
        if finished:
            return await self._half_done(touched) or await self._left(touched)
        return _FINISH if results[-1].ok and not results[-1].warned else ""

    async def _only_talked(self) -> str:
        """Shown a failure or a log, it often only says how that could be fixed."""
        message = self._context.history.messages[-1]
        if not any(given.kind in ("failure", "blamed") for given in message.attachments):
            return ""
        if self._urged:
            raise Problem("The model changed nothing, so it will still fail.")
        question = "Did the user ask you to fix this, or only for an answer?"
        if await questions.choose(self._context, question, ["fix", "answer"]) != "fix":
            return ""
        self._urged = True
        return EDIT.format(shown_files(message))

    async def _after(self, rejection: ToolResult) -> str:
        """Left alone, it only promises to do better."""
        since = self._context.history.task_events
        redone = any(isinstance(e, FilesChanged | Drafted) for e in since[since.index(rejection) :])
        if redone or not rejection.correction or rejection.call_id in self._asked:
            return ""
        self._asked.add(rejection.call_id)
        question = f"Does the user want another version of {rejection.subject}?"
        if await questions.choose(self._context, question, ["yes", "no"]) != "yes":
            return ""
        return f"{rejection.correction}\n\n{EDIT.format(rejection.subject)}"

    def _again(self, name: str, finished: bool) -> str:
        self._retries += 1
        if self._retries > len(_OTHER_WAYS):
            if finished:  # it will claim otherwise
                raise Problem(
                    "The model has not changed any file: it keeps writing what is there. "
                    "Say what must differ, or try another model."
                )
            return ""
        task, way = self._context.history.task_text[-600:], _OTHER_WAYS[self._retries - 1]
        return f"Nothing has changed yet. The task:\n{task}\n\n{way.format(name)}"

    async def _half_done(self, touched: set[str]) -> str:
        shown = [n for given in self._context.history.messages[-1].attachments for n in given.seen]
        names = [*shown, *sorted(touched)][:_MAX_COMPARED] if touched else []
        files = await asyncio.to_thread(plain_texts, self._planner.workspace, names)
        if words := self._broken_import(files, touched):
            return words
        for name, copy in loose_ends.copies(files, touched):
            if (question := f"Did the user ask to rename {name} to {copy}?") not in self._asked:
                self._asked.add(question)
                if await questions.choose(self._context, question, ["yes", "no"]) == "yes":
                    return f"Delete {name}."
        return ""

    def _broken_import(self, files: dict[str, str], touched: set[str]) -> str:
        named = task_names.words(self._context.history.task_text)
        for name, wanted, fault in loose_ends.broken_imports(files, touched):
            # One that the task does not name may be an old fault, which should not fail it.
            ways = (EDIT, _OTHER_WAYS[-1]) if wanted in named else (EDIT,)
            for words in (f"{fault} {way.format(name)}" for way in ways):
                if words not in self._asked:
                    self._asked.add(words)
                    return words
            if wanted in named:
                raise Problem(f"The change is half done: {fault} Ask for {name}, or use /undo.")
        return ""

    async def _left(self, touched: set[str]) -> str:
        """A file that the task names, that does not exist, and that the model agrees is wanted."""
        locate = self._planner.workspace.locate
        known = {name.rpartition("/")[2] for name in (*touched, *self._context.history.seen)}
        missing = [
            name
            for name in task_names.file_names(self._context.history.task_text)
            if name.rpartition("/")[2] not in known | self._asked and not locate(name).exists()
        ]
        if not missing or not touched:
            return ""
        question = "Which file did the user ask for that is not written yet?"
        name = await questions.choose(self._context, question, [*missing[:8], _NONE])
        if name is None or name == _NONE:
            return ""
        self._asked.add(name.rpartition("/")[2])
        return CREATE.format(name)
