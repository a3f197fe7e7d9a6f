"""Telling a small model which file to write next. Left alone, it says "done" after one call."""

import re
from contextlib import suppress
from pathlib import PurePosixPath

from workbench.agent import wording
from workbench.agent.conversation import Conversation
from workbench.agent.events import Attachment, FilesChanged, ToolResult, UserMessage
from workbench.agent.examples import CREATE, EDIT
from workbench.agent.wording import Target
from workbench.problem import Problem
from workbench.workspace import textfile

_BY_TOOL = {"move": "Use move_file for {}.", "delete": "Use delete_file for {}."}
_ANSWER = "Answer in plain text."
_UNCHANGED = "Nothing has changed yet. The task: {}"
_TRIES = 2


def applies(conversation: Conversation) -> bool:
    return conversation.model.needs("coaching") and not conversation.planning


def first_hint(conversation: Conversation, text: str, attachments: list[Attachment]) -> str:
    """What follows the user's words."""
    if not applies(conversation):
        return ""
    return _ANSWER if wording.only_asks(text) else _hint(_targets(conversation, text, attachments))


def _hint(targets: list[Target]) -> str:
    """For the first kind of work only; `Coach` asks for the rest."""
    if not targets:
        return ""
    action = targets[0].action
    names = " and ".join(target.name for target in targets if target.action == action)
    return (_BY_TOOL | {"edit": EDIT, "create": CREATE})[action].format(names)


def _targets(conversation: Conversation, text: str, attachments: list[Attachment]) -> list[Target]:
    if wording.only_asks(text):
        return []
    shown = [name for attachment in attachments for name in attachment.seen]
    paths = {}
    for name in wording.file_names(text):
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
    found = [Target(paths.get(t.name, t.name), t.action) for t in wording.targets(text, set(paths))]
    if not found and len(shown) == 1 and wording.wants_change(text):
        return [Target(shown[0], "edit")]
    return found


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

    def next_hint(self) -> str:
        """What the task still lacks, or nothing."""
        events = self._conversation.history.events[self._start :]
        user_spoke = any(
            isinstance(e, UserMessage) or (isinstance(e, ToolResult) and e.state == "rejected")
            for e in events
        )
        if user_spoke or not self._targets or not applies(self._conversation):
            return ""
        changed = {c.path for e in events if isinstance(e, FilesChanged) for c in e.changes}
        if not changed:
            self.retries += 1
            task = self._text if len(self._text) < 400 else "fix the error above."
            return f"{_UNCHANGED.format(task)}\n\n{_hint(self._targets)}" * (self.retries <= _TRIES)
        for name, hint in self._left(changed):
            if name not in self._asked:
                self._asked.add(name)
                return hint
        return ""

    def _left(self, changed: set[str]) -> list[tuple[str, str]]:
        moved = [PurePosixPath(t.name).stem for t in self._targets if t.action == "move"]
        old_names = filter(None, [wording.renamed_symbol(self._text), *moved])
        stale = [
            (name, f"{name} still has `{old}`. {EDIT.format(name)}")
            for old in old_names
            for name in self._shown
            if re.search(rf"\b{re.escape(old)}\b", self._text_of(name))
        ]
        return stale + [(t.name, _hint([t])) for t in self._targets if t.name not in changed]

    def _text_of(self, name: str) -> str:
        with suppress(Problem, OSError):
            return textfile.read(self._conversation.workspace, name) or ""
        return ""
