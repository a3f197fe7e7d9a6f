"""Sending a write back once if it breaks the syntax or loses definitions, and then warning."""

import asyncio

from msgspec.structs import replace

from workbench.agent.aid import Aid
from workbench.checks import definitions
from workbench.code import syntax
from workbench.context import task_names
from workbench.context.history import History
from workbench.dialects.spec import Call
from workbench.events import Reply
from workbench.problem import Problem
from workbench.tools.proposals import Edit
from workbench.tools.tool import ToolAccess
from workbench.workspace import textfile


class Doubts(Aid):
    def __init__(self, history: History, small: bool) -> None:
        self._history, self._small = history, small
        self._written: list[tuple[str, str]] = []  # where a lost definition may have moved to
        self._doubted: set[str] = set()
        self._sent_back: set[str] = set()  # those doubted in an earlier reply

    async def read(self, reply: Reply) -> Reply:
        self._sent_back |= self._doubted
        for call in reply.calls:
            code = call.arguments.get("content") or call.arguments.get("diff")
            if code and not call.fault:
                self._written.append((call.arguments.get("path", ""), code))
        return reply

    async def vet(self, edit: Edit, call: Call, access: ToolAccess) -> Edit:
        doubt, serious = await asyncio.to_thread(self._doubt, edit, "content" in call.arguments)
        if serious and edit.before is not None and edit.path not in self._sent_back:
            self._doubted.add(edit.path)
            raise Problem(
                f"{edit.path} was not changed. {doubt} Correct this and send it again. "
                "If it is meant, send the same again."
            )
        if doubt and self._small and not serious:  # made to answer for it, it undoes a right change
            edit = replace(edit, unsaid=(doubt,))
        return replace(edit, warnings=(*edit.warnings, doubt)) if doubt else edit

    def _doubt(self, edit: Edit, rewrite: bool) -> tuple[str, bool]:
        """What is wrong, and whether it is worth another request."""
        name, old, new = edit.path, textfile.plain(edit.before or ""), textfile.plain(edit.after)
        if fault := new.strip() and syntax.fault(name, new):
            is_old = old.strip() and syntax.fault(name, old)
            return ("", False) if is_old else (f"It does not parse: {fault}.", True)
        lost = definitions.lost(name, old, new, self._written) if rewrite and old else []
        if not lost:
            return "", False
        named = task_names.words(self._history.task_text)
        serious = any(
            named.isdisjoint((d.name, d.owner)) or definitions.is_called(d, new) for d in lost
        )
        names = list(dict.fromkeys(d.name for d in lost))
        return f"It loses these definitions: {', '.join(names[:12])}.", serious
