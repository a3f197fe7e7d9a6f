"""The reply as read so far, and the pieces that tell a watcher what was added."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from workbench.dialects import foreign
from workbench.dialects.spec import Call, Toolset, ToolSpec
from workbench.edits import patches
from workbench.problem import Problem
from workbench.visible import encodable

CUT_OFF = "The call was cut off before its end, so nothing was done."


@dataclass(frozen=True, slots=True)
class Words:
    text: str
    thinking: bool
    code: bool


@dataclass(frozen=True, slots=True)
class Rethought:
    """All that came before turned out to be thinking."""


@dataclass(frozen=True, slots=True)
class Growth:
    """A call began, or one of its arguments grew."""

    call_id: str
    tool: str
    parameter: str = ""
    text: str = ""


Piece = Words | Rethought | Growth | Call


class ParsedReply:
    def __init__(self, tools: Toolset, new_id: Callable[[], str]) -> None:
        self.tools = foreign.widened(tools)
        self._own = tools
        self.pieces: list[Piece] = []
        self.calls: list[Call] = []
        self.held = ""  # a fence or the like, which is dropped if a call comes next
        self.blank = True
        self._new_id = new_id
        self._open: Growth | None = None
        self._said: list[str | Call] = []
        self._thinking: list[str] = []

    @property
    def in_call(self) -> bool:
        return self._open is not None

    @property
    def has_thought(self) -> bool:
        return bool(self._thinking)

    @property
    def thinking(self) -> str:
        return "".join(self._thinking).strip()

    @property
    def parts(self) -> list[str | Call]:
        """Prose and calls in their order."""
        parts: list[str | Call] = []
        run: list[str] = []
        for part in self._said:
            if isinstance(part, str):
                run.append(part)
            else:
                parts += ["".join(run), part]
                run.clear()
        return [part for part in (*parts, "".join(run)) if part]

    def say(self, text: str, code: bool = False) -> None:
        text, self.held = self.held + text, ""
        if text:
            self.blank = self.blank and text.isspace()
            self._said.append(text)
            self.pieces.append(Words(text, False, code))

    def think(self, text: str) -> None:
        self._thinking.append(text)
        self.pieces.append(Words(text, True, False))

    def rethink(self) -> None:
        self._thinking += ["", *(part for part in self._said if isinstance(part, str))]
        self._said.clear()
        self.calls.clear()
        self._open, self.held, self.blank = None, "", True
        self.pieces.append(Rethought())

    def begin(self, tool: str) -> Growth:
        if not self._open:
            self._open, self.held, self.blank = Growth(self._new_id(), encodable(tool)), "", False
            self.pieces.append(self._open)
        return self._open

    def grow(self, parameter: str, text: str) -> None:
        if self._open:
            self.pieces.append(Growth(self._open.call_id, self._open.tool, parameter, text))

    def finish(
        self,
        tool: str,
        arguments: dict[str, str],
        fault: str = "",
        warning: str = "",
        ignored: Sequence[str] = (),
        tagged: bool = True,
    ) -> None:
        """End the open call, or add a whole one. Another agent's call may become several."""
        spec = self.tools.find(tool)
        calls = [(spec.name if spec else encodable(tool)[:80], arguments)]
        try:
            asked, calls = calls[0][0], calls if fault else foreign.translate(*calls[0])
            warning = foreign.REPAIRS.get((asked, calls[0][0]), warning)
        except Problem as problem:
            fault = str(problem)
        group = self.begin(calls[0][0]).call_id if len(calls) > 1 else ""
        for name, given in calls:
            own = self._own.find(name)
            known = {k: encodable(v) for k, v in given.items() if not own or own.parameter(k)}
            unknown = [*ignored, *(key for key in given if key not in known)]
            unknown = [encodable(key)[:40] for key in dict.fromkeys(unknown)][:10]
            why = fault or _fault(name, own, known)
            call_id, has_body = self.begin(name).call_id, tagged and "content" in arguments
            call = Call(call_id, name, known, why, warning, tuple(unknown), group, has_body)
            self._open, ignored = None, ()
            self._said.append(call)
            self.calls.append(call)
            self.pieces.append(call)

    def finish_json(self, tool: str, arguments: object) -> None:
        """End a call whose arguments are JSON values, or a string that holds them."""
        if isinstance(arguments, str) and patches.is_patch(arguments):
            arguments = {"diff": arguments}
        elif isinstance(arguments, str):
            try:
                arguments = json.loads(arguments or "{}", strict=False)
            except (ValueError, RecursionError):
                self.finish(tool, {}, "The call's arguments are not whole, valid JSON.")
                return
        spec = self.tools.find(tool)
        known, unknown = spec.bind(arguments) if spec and isinstance(arguments, dict) else ({}, [])
        self.finish(tool, known, ignored=unknown, tagged=False)


def _fault(name: str, spec: ToolSpec | None, arguments: dict[str, str]) -> str:
    if not spec:
        return f"There is no tool named {name!r}."
    missing = [parameter.name for parameter in spec.missing(arguments)]
    return f"The call has no {' and no '.join(missing)}." if missing else ""
