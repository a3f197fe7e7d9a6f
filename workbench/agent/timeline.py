"""The one way that an event enters a conversation."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import replace

from workbench.context.history import History
from workbench.dialects.spec import Call
from workbench.events import (
    Approved,
    CallRead,
    CallState,
    Event,
    Journalled,
    Level,
    Listener,
    Notice,
    Nudge,
    Reply,
    TodoList,
    ToolResult,
    UserMessage,
    new_id,
)
from workbench.shell.secrets import Secrets
from workbench.tools.tool import Result
from workbench.visible import encodable, one_line
from workbench.workspace.paths import is_secret

E = TypeVar("E", bound=Event)
# These hold no text, but bytes or digests.
_OPAQUE = {"changes", "images", "seen", "fingerprint"}


class Timeline:
    def __init__(
        self, listener: Listener, record: Callable[[Journalled], None], secrets: Secrets
    ) -> None:
        self.secrets = secrets
        self.history = History()
        self._listener, self._record = listener, record

    def emit(self, event: Event) -> None:
        event = self.masked(event)
        if isinstance(event, Journalled):
            self.history.apply(event)
            self._record(event)
        self._listener(event)

    def tell(self, event: Event) -> None:
        """For what is not worth a place in the journal."""
        self._listener(self.masked(event))

    def masked(self, event: E) -> E:
        """What the user chose to show stays: their words, and a secret file that they allowed."""
        masked: Event = _masked(event, self.secrets.masked) if self.secrets.known else event
        match event:
            case ToolResult() if event.tool == "read_file" and any(map(is_secret, event.seen)):
                masked = event
            case UserMessage() if isinstance(masked, UserMessage) and masked is not event:
                masked = replace(masked, text=event.text)
        return cast(E, masked)

    def notify(self, text: str, level: Level = "info") -> None:
        self.emit(Notice(text, level))

    def nudge(self, text: str) -> None:
        self.emit(Nudge(new_id(), text))

    def add_calls(self, calls: list[Call]) -> Reply:
        """For calls that stand for something the model wrote, and so stay out of the prompt."""
        for call in calls:
            self.emit(CallRead(call))
        self.emit(reply := Reply(new_id(), tuple(calls), from_code_blocks=True))
        return reply

    def answer(self, call: Call, state: CallState, result: Result, said: str = "") -> ToolResult:
        """End a call. Each call gets exactly one result, whatever became of it."""
        event = ToolResult(
            call.id,
            call.tool,
            state == "done",
            encodable(result.output),
            state,
            one_line(call.subject, 80),
            result.seen,
            correction=said,
            unchanged=result.unchanged,
            warned=result.warned,
            part=result.part,
            lasting=result.lasting,
            matches=result.matches,
        )
        if result.todo is not None:
            self.emit(TodoList(result.todo))
        self.emit(event)
        return event

    def abandon_calls(self, why: str) -> None:
        approved = {e.call_id for e in self.history.task_events if isinstance(e, Approved)}
        for call in list(self.history.open_calls.values()):
            outcome = (
                "It may have taken effect." if call.id in approved else "It was not carried out."
            )
            self.answer(call, "interrupted", Result(f"{why} {outcome}"))


def _masked(value: Any, mask: Callable[[str], str]) -> Any:
    """With every text in it masked, however deep."""
    if isinstance(value, str):
        return mask(value)
    if type(value) in (tuple, list):
        return type(value)(_masked(item, mask) for item in value)
    if isinstance(value, dict):
        return {key: _masked(item, mask) for key, item in value.items()}
    if not isinstance(value, Struct):
        return value
    old = {name: getattr(value, name) for name in value.__struct_fields__ if name not in _OPAQUE}
    return value if (new := _masked(old, mask)) == old else replace(value, **new)
