"""What the model knows, worked out from the events and in no dialect."""

from workbench.dialects.spec import Call
from workbench.events import (
    Compacted,
    Journalled,
    ModelChosen,
    Nudge,
    Reply,
    Rewound,
    TaskEnded,
    ToolResult,
    UserMessage,
)

Entry = UserMessage | Nudge | Reply | ToolResult


def id_of(entry: Entry) -> str:
    return entry.call_id if isinstance(entry, ToolResult) else entry.id


class History:
    def __init__(self) -> None:
        self.model: ModelChosen | None = None
        self._reset()

    def _reset(self) -> None:
        self.events: list[Journalled] = []  # those in force, so without what was rewound
        self.entries: list[Entry] = []
        self.dropped: set[str] = set()
        self._task_start = 0
        self.seen: dict[str, str] = {}
        self.open_calls: dict[str, Call] = {}
        self.messages: list[UserMessage] = []
        self.ending: TaskEnded | None = None  # None while a task is under way

    @property
    def task(self) -> str:
        return self.messages[-1].task if self.messages else ""

    @property
    def task_text(self) -> str:
        return "\n".join(message.text for message in self.messages if message.task == self.task)

    @property
    def task_events(self) -> list[Journalled]:
        """All since the task began, across its questions and answers."""
        return self.events[self._task_start :]

    def apply(self, event: Journalled) -> None:
        if isinstance(event, Rewound):
            self._rewind(event.message_id)
            return
        self.events.append(event)
        if isinstance(event, Entry):
            self.entries.append(event)
        match event:
            case UserMessage():
                if event.task != self.task:
                    self._task_start = len(self.events) - 1
                self.messages.append(event)
                self.ending = None
                for attachment in event.attachments:
                    self.seen |= attachment.seen
            case Reply():
                self.open_calls |= {call.id: call for call in event.calls}
            case ToolResult():
                self.open_calls.pop(event.call_id, None)
                self.seen |= event.seen
            case Compacted():
                self.dropped.update(event.dropped)
                if event.summary:
                    ids = [id_of(entry) for entry in self.entries]
                    kept = ids.index(event.kept_from) if event.kept_from in ids else len(ids)
                    self.entries[:kept] = [Nudge("summary", event.summary)]
            case ModelChosen():
                self.model = event
            case TaskEnded():
                self.ending = event

    def _rewind(self, message_id: str) -> None:
        earlier, model = self.events, self.model
        self._reset()
        for event in earlier:
            if isinstance(event, UserMessage) and event.id == message_id:
                break
            self.apply(event)
        self.model = model
