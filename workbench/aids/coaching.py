"""Keeping a model at its task: "done" counts only if something was done, and all that was asked."""

import asyncio
import os
from itertools import chain, islice, product

from workbench.agent.aid import Aid
from workbench.agent.job import Job
from workbench.aids.examples import CREATE, DONE, EDIT
from workbench.context import side_requests, task_names
from workbench.context.history import History
from workbench.context.mentions import plain_texts
from workbench.events import Drafted, FilesChanged, TaskEnded, ToolResult
from workbench.problem import Problem
from workbench.verify.project_tools import is_test
from workbench.workspace.tree import Walk

_FINISH = f"If the task is done, reply: {DONE}"
_MAX_COMPARED, _MAX_WALKED = 20, 20_000
_TASK_LETTERS = 600
_NONE = "none"
_CODE = "the code that the failing test runs"
# The same words would bring the same reply.
_OTHER_WAYS = (
    "Explain the cause in words. Then fix it in {}.",
    "Change {}. The new text must differ from the old.",
)


class Coaching(Aid):
    def __init__(self, job: Job) -> None:
        self._job, self._context, self._claim = job, job.context, job.send_backs.claim

    async def follow_up(self, ending: TaskEnded | None) -> str:
        events = self._context.history.task_events
        results = [event for event in events if isinstance(event, ToolResult)]
        last, tools = self._context.history.entries[-1], self._job.tools
        wrote = (
            isinstance(last, ToolResult) and last.tool in tools and tools[last.tool].kind == "write"
        )
        finished = ending is not None and ending.outcome == "finished"
        guided = self._context.model.guided
        if self._job.planning or not (finished or wrote):
            return ""
        if rejected := [result for result in results if result.state == "rejected"]:
            return await self._after(rejected[-1]) if finished and guided else ""
        touched = self._context.history.changed
        acts = [r for r in results if r.tool in tools and tools[r.tool].kind in ("write", "run")]
        # A model that calls well may find that a refused write is not needed. Others just give up.
        writes = [result for result in acts if tools[result.tool].kind == "write"]
        refused = _still_refused(writes, touched) if guided else []
        if not touched and (copied := [result.subject for result in results if result.unchanged]):
            return self._again(copied, finished)
        if finished and refused and all(result.state == "failed" for result in acts):
            return self._again(refused, finished)
        if finished and refused and self._claim(("refused", refused[-1])):
            return f"{refused[-1]} is still as it was. Send that change again, in another way."
        if finished and ending:
            claims_done = bool(touched) or ending.text == DONE or isinstance(last, ToolResult)
            words = await self._half_moved(touched) if acts else await self._only_talked()
            words = words or await self._missing_file(touched, claims_done)
            ends_as_done = ending.text.rpartition("\n")[2] == DONE
            is_empty_claim = guided and ends_as_done and not (touched or acts)
            return words or (await self._only_claimed() if is_empty_claim else "")
        went_well = results[-1].ok and not results[-1].warned and not refused
        return _FINISH if guided and went_well else ""

    async def _only_claimed(self) -> str:
        """The examples end in one word, and a model may send that word with no write before it."""
        question = "Did the user ask you to create or change a file, or only for an answer?"
        if await side_requests.choose(self._context, question, ["change", "answer"]) == "answer":
            return ""
        return self._again([], finished=True)

    async def _only_talked(self) -> str:
        """Shown a failure or a log, a model may only say how that could be fixed."""
        message = self._context.history.messages[-1]
        if not any(given.kind in ("failure", "blamed") for given in message.attachments):
            return ""
        if "only talked" in self._job.send_backs:
            raise Problem("The model changed nothing, so it will still fail.")
        question = "Did the user ask you to fix this, or only for an answer?"
        if await side_requests.choose(self._context, question, ["fix", "answer"]) != "fix":
            return ""
        names = " or ".join(message.shown_files) or "another file"
        return EDIT.format(names) if self._claim("only talked") else ""

    async def _after(self, rejection: ToolResult) -> str:
        """After a rejection, a small model often only promises to do better."""
        since = self._context.history.task_events
        redone = any(isinstance(e, FilesChanged | Drafted) for e in since[since.index(rejection) :])
        if redone or not rejection.correction or not self._claim(("rejected", rejection.call_id)):
            return ""
        question = f"Does the user want another version of {rejection.subject}?"
        if await side_requests.choose(self._context, question, ["yes", "no"]) != "yes":
            return ""
        return f"{rejection.correction}\n\n{EDIT.format(rejection.subject)}"

    def _again(self, names: list[str], finished: bool) -> str:
        """A model that has tried several files is not sent to one of them, which may be wrong."""
        name = names[0] if len({*names}) == 1 else "the file that the task is about"
        task = self._context.history.task_text[-_TASK_LETTERS:]
        name = _CODE if bends_a_test(self._context.history, name) else name
        for way in _OTHER_WAYS:
            if self._claim(("unchanged", way)):
                return f"Nothing has changed yet. The task:\n{task}\n\n{way.format(name)}"
        if finished:  # The model would claim that it has done the task.
            raise Problem(
                "The model says that it is done, but it has not changed any file. "
                "Say what must differ, or try another model."
            )
        return ""

    async def _half_moved(self, touched: set[str]) -> str:
        """A model may write a file anew under another name, and leave the old one."""
        shown = self._context.history.messages[-1].shown_files
        names = [*shown, *sorted(touched)][:_MAX_COMPARED] if touched else []

        def copies() -> list[tuple[str, str]]:
            texts = plain_texts(self._job.target.workspace, names)
            files = {name: text.strip() for name, text in texts.items()}
            pairs = product(sorted(files.keys() - touched), sorted(files.keys() & touched))
            return [(old, new) for old, new in pairs if files[old] and files[old] == files[new]]

        for name, copy in await asyncio.to_thread(copies):
            question = f"Did the user ask to rename {name} to {copy}?"
            if not self._claim(question):
                continue
            if await side_requests.choose(self._context, question, ["yes", "no"]) == "yes":
                return f"Delete {name}."
        return ""

    async def _missing_file(self, touched: set[str], claims_done: bool) -> str:
        """A file that the task names, and that the model agrees is wanted, must exist."""
        missing = await asyncio.to_thread(self._named_but_absent, touched)
        if not missing:
            return ""
        if not self._context.model.guided and claims_done and self._claim(("absent", *missing)):
            return f"There is no {' and no '.join(missing)}. Write it if the user asked for it."
        question = "Which file did the user ask you to write that is not written yet?"
        name = await side_requests.choose(self._context, question, [*missing, _NONE])
        if name is None and claims_done and not touched:  # Nothing backs its claim.
            name = missing[0]
        if name is None or name == _NONE:
            return ""
        for way in (CREATE, "Use write_to_file for {}."):
            if self._claim((way, name)):
                return way.format(name)
        raise Problem(f"The model has not written {name}. Ask for that file alone.")

    def _named_but_absent(self, touched: set[str]) -> list[str]:
        """A log names files by their last part alone, so one that exists in any folder counts."""
        history, workspace = self._context.history, self._job.target.workspace
        known = {_last_word(name) for name in (*touched, *history.seen)}
        absent = {
            name.rpartition("/")[2]: name
            for name in task_names.file_names(history.task_text)
            if not os.path.lexists(workspace.locate(name))
        }
        walked = islice(Walk(workspace).files(), _MAX_WALKED if absent.keys() - known else 0)
        for name in chain(known, walked):
            last = _last_word(name)
            if name in known or name.endswith((f"/{absent.get(last)}", f" {absent.get(last)}")):
                absent.pop(last, None)
        return list(absent.values())[:8]


def bends_a_test(history: History, name: str) -> bool:
    """Whether this is a test that the user has not named, in a task that began with red tests."""
    named = map(_last_word, task_names.file_names(history.task_text))
    return is_test(name) and history.messages[-1].shows_a_failure and _last_word(name) not in named


def _still_refused(writes: list[ToolResult], touched: set[str]) -> list[str]:
    """The files that no write has reached. A later try may have mended the path's folders."""
    reached = {*map(_last_word, touched), *(_last_word(w.subject) for w in writes if w.ok)}
    names = (write.subject for write in writes if write.state == "failed")
    return [name for name in names if name and _last_word(name) not in reached]


def _last_word(path: str) -> str:
    """All that a sentence shows of a file whose name has spaces."""
    return path.rpartition("/")[2].rpartition(" ")[2]
