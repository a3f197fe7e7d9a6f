"""Telling a small model which file to write next. Left alone, it says "done" after one call."""

import json
import re
from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath

from workbench.aids.examples import CREATE, EDIT
from workbench.context import task_names
from workbench.context.task_names import Target
from workbench.dialects import asking
from workbench.dialects.spec import Call
from workbench.events import Attachment, FilesChanged, Notice, ToolResult, UserMessage
from workbench.problem import Problem
from workbench.session.conversation import Conversation
from workbench.tools.new_content import UNCHANGED
from workbench.workspace import textfile

_FINISH = "If the task is done, reply: Done."
_README = "README.md"
_ANSWER = "Answer in plain text."
# The same words would bring the same reply.
_OTHER_WAYS = (
    "Explain the cause in words. Then fix it with write_to_file for {}.",
    "Use write_to_file for {}. It must differ from the old one.",
)


def applies(conversation: Conversation) -> bool:
    return conversation.model.needs("coaching") and not conversation.planning


def first_hint(conversation: Conversation, text: str, attachments: list[Attachment]) -> str:
    """What follows the user's words."""
    if not applies(conversation):
        return ""
    return (
        _ANSWER
        if task_names.only_asks(text)
        else _hint(conversation, _targets(conversation, text, attachments))
    )


def _hint(conversation: Conversation, targets: list[Target], written: Container[str] = ()) -> str:
    """For the first kind of work only; `Coach` asks for the rest."""
    if not targets:
        return ""
    first = targets[0]
    names = " and ".join(target.name for target in targets if target.action == first.action)
    if first.action == "project":
        return CREATE.format(_README if written else f"all the files of the project and {_README}")
    if first.action in ("edit", "create"):
        return (EDIT if first.action == "edit" else CREATE).format(names)
    # Its examples show only writes, so it needs the form of any other call.
    if first.action == "delete" or first.to in written:  # it wrote a copy instead of moving
        call = Call("", "delete_file", {"path": first.name})
    elif first.to:
        call = Call("", "move_file", {"path": first.name, "to": first.to})
    else:
        return f"Use move_file for {first.name}."
    if conversation.model.dialect == "native":
        return f"Use {call.tool} with {json.dumps(call.arguments)}."
    return f"Start your reply with:\n{asking.written(conversation.model.dialect, call)}"


def _targets(conversation: Conversation, text: str, attachments: list[Attachment]) -> list[Target]:
    if task_names.only_asks(text):
        return []
    shown = [name for attachment in attachments for name in attachment.seen]
    if task_names.asks_for_a_project(text) and not (conversation.workspace.root / _README).exists():
        return [Target(_README, "project")]
    paths = {}
    for name in [*task_names.file_names(text), *(name for name in shown if name in text)]:
        if (conversation.workspace.root / name).exists():
            paths[name] = name
        elif full := [
            path for path in shown if f"/{name}".endswith(f"/{path}") or path.endswith(f"/{name}")
        ]:
            paths[name] = full[0]
    if shown and "Traceback (most recent" in text:
        return [Target(max(shown, key=lambda n: text.rfind(PurePosixPath(n).name)), "edit")]
    if shown and re.search(r"\w\.\w+:\d+", text):  # other logs name the place of the fault first
        return [Target(shown[0], "edit")]
    found = [
        replace(t, name=paths.get(t.name, t.name)) for t in task_names.targets(text, set(paths))
    ]
    if found or not shown or not task_names.wants_change(text):
        return found
    if task_names.wants_new_file(text):
        tested = PurePosixPath(shown[0])
        name = tested.with_name(f"test_{tested.name}").as_posix()
        is_new = tested.suffix == ".py" and not (conversation.workspace.root / name).exists()
        return [Target(name, "create")] if is_new and task_names.mentions_tests(text) else []
    return [Target(name, "edit") for name in shown if len(shown) == 1 or task_names.renaming(text)]


def _went_well(results: list[ToolResult]) -> bool:
    return results[-1].ok and "Warning:" not in results[-1].output


class Coach:
    """Follows one task. Each thing is asked for a bounded number of times."""

    def __init__(self, conversation: Conversation, message: UserMessage) -> None:
        self._conversation, self._text = conversation, message.text
        self._start = len(conversation.history.events)
        attachments = list(message.attachments)
        self._shown = [name for attachment in attachments for name in attachment.seen]
        self._targets = _targets(conversation, message.text, attachments) if message.hint else []
        self._asked: set[str] = set()
        self.retries = 0

    def next_hint(self, finished: bool) -> str:
        """What the task still lacks. Once that is nothing, a model that goes on redoes its work."""
        events = self._conversation.history.events[self._start :]
        results = [event for event in events if isinstance(event, ToolResult)]
        if not applies(self._conversation) or any(isinstance(e, UserMessage) for e in events):
            return ""
        if rejected := [result for result in results if result.state == "rejected"]:
            return "" if finished else self._after(rejected[-1])
        changed = {c.path for e in events if isinstance(e, FilesChanged) for c in e.changes}
        if not self._targets and not changed:  # the words named no file, but its writes do
            copied = [result.subject for result in results if result.output.endswith(UNCHANGED)]
            self._targets = [Target(name, "edit") for name in copied]
        if self._targets and not changed:
            return self._again(finished)
        for name, hint in self._left(changed) if self._targets else ():
            if name not in self._asked:
                self._asked.add(name)
                return hint
        return "" if finished or not _went_well(results) else _FINISH

    def _after(self, rejection: ToolResult) -> str:
        """Left alone, it only promises to do better."""
        if not rejection.correction or rejection.call_id in self._asked:
            return ""
        self._asked.add(rejection.call_id)
        wanted = f"{rejection.correction}\n\n{EDIT.format(rejection.subject)}"
        return "" if task_names.declines(rejection.correction) else wanted

    def _again(self, finished: bool) -> str:
        self.retries += 1
        if self.retries > len(_OTHER_WAYS):
            if finished:  # it will claim otherwise
                self._conversation.emit(Notice("The model has not changed any file.", "warning"))
            return ""
        first, task = self._targets[0], self._text[-600:]
        hint = _hint(self._conversation, self._targets)
        if first.action == "edit":
            hint = _OTHER_WAYS[self.retries - 1].format(first.name)
        return f"Nothing has changed yet. The task:\n{task}\n\n{hint}"

    def _left(self, changed: set[str]) -> list[tuple[str, str]]:
        renamed = [
            (PurePosixPath(t.name).stem, PurePosixPath(t.to).stem) for t in self._targets if t.to
        ]
        renamed += filter(None, [task_names.renaming(self._text)])
        left = [t for t in self._targets if t.name not in changed]
        moves = [
            (t.name, _hint(self._conversation, [t], changed)) for t in left if t.action == "move"
        ]
        stale = [
            (name, f"Change `{old}` to `{new}` in {name}. {EDIT.format(name)}")
            for old, new in renamed
            for name in self._shown
            if old != new and re.search(rf"\b{re.escape(old)}\b", self._text_of(name))
        ]
        return moves + stale + [(t.name, _hint(self._conversation, [t], changed)) for t in left]

    def _text_of(self, name: str) -> str:
        with suppress(Problem, OSError):
            return textfile.read(self._conversation.workspace, name) or ""
        return ""
