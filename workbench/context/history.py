"""What the model knows, worked out from the events and in no dialect."""

from collections.abc import Collection
from itertools import takewhile

from workbench.dialects.spec import Call
from workbench.events import (
    Compacted,
    Drafted,
    FilesChanged,
    Journalled,
    ModelChosen,
    Nudge,
    Pinned,
    Reply,
    Rewound,
    Shown,
    TaskEnded,
    TodoList,
    ToolResult,
    UserMessage,
)
from workbench.tools.tool import Todo

Entry = UserMessage | Nudge | Reply | ToolResult | Shown


def id_of(entry: Entry) -> str:
    return entry.call_id if isinstance(entry, ToolResult) else entry.id


class History:
    def __init__(self) -> None:
        self.model: ModelChosen | None = None
        self.tasks: set[str] = set()  # A rewound task stays here, since its changes may remain.
        self.version = 0  # It goes up whenever the entries or what is dropped of them change.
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
        self.todo: tuple[Todo, ...] = ()
        self.pinned: list[str] = []
        self.edited: set[str] = set()  # the files that this task changed, or tried to
        self.replies = 0
        self._entered: dict[str, tuple[int, str]] = {}  # after how many replies, and in which task
        self._touched: dict[str, int] = {}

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

    @property
    def changed(self) -> set[str]:
        """The paths that this task has changed, in the workspace or in a draft."""
        events = self.task_events
        real = {c.path for e in events if isinstance(e, FilesChanged) for c in e.changes}
        return real | {path for e in events if isinstance(e, Drafted) for path in e.paths}

    def since_the_user_spoke(self, start: int = 0) -> list[Journalled]:
        """The events after the last message, and at most those from the index `start` on."""
        found = takewhile(lambda e: not isinstance(e, UserMessage), reversed(self.events[start:]))
        return list(found)[::-1]

    def followed_by(self, *more: Entry, open_result: str = "Not carried out yet.") -> list[Entry]:
        """Servers refuse a call that has no result after it, so each open call gets a stand-in."""
        stand_ins = (
            ToolResult(call.id, call.tool, False, open_result, "skipped")
            for call in self.open_calls.values()
        )
        return [*self.entries, *stand_ins, *more]

    def age(self, key: str) -> int:
        """The replies since an entry, or one of its attachments, came in."""
        return self.replies - self._entered[key.partition("/")[0]][0]

    def is_of_this_task(self, key: str) -> bool:
        return self._entered.get(key.partition("/")[0], (0, ""))[1] == self.task

    def idle(self, name: str) -> int:
        """The replies since the model or the user last did anything with a file."""
        return self.replies - self._touched.get(name, 0)

    def apply(self, event: Journalled) -> None:
        self.version += isinstance(event, Entry | Compacted | Rewound)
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
                    self.edited = set()
                self.messages.append(event)
                self.tasks.add(event.task)
                self.ending = None
                for attachment in event.attachments:
                    self.seen |= attachment.seen
                    self._touch(attachment.seen)
            case Shown():
                self.seen |= event.attachment.seen
            case Reply():
                self.replies += 1
                writes = [c for c in event.calls if {"diff", "content"} & c.arguments.keys()]
                self._touch([c.arguments.get("path", "").removeprefix("./") for c in writes], True)
                self.open_calls |= {call.id: call for call in event.calls}
            case ToolResult():
                self.open_calls.pop(event.call_id, None)
                self.seen |= event.seen
                self._touch(event.seen)
            case FilesChanged(cause="write"):
                self._touch([change.path for change in event.changes], True)
            case Drafted():
                self._touch(event.paths, True)
            case TodoList():
                self.todo = event.items
            case Pinned():
                self.pinned = [name for name in self.pinned if name != event.path]
                if event.pinned:
                    self.pinned.append(event.path)
            case Compacted():
                self.dropped.update(event.dropped)
                if event.summary:
                    ids = [id_of(entry) for entry in self.entries]
                    kept = ids.index(event.kept_from) if event.kept_from in ids else len(ids)
                    carried = [e for e in self.entries[:kept] if id_of(e) in event.carried]
                    self.entries[:kept] = [Nudge("summary", event.summary), *carried]
            case ModelChosen():
                self.model = event
            case TaskEnded():
                self.ending = event
        if isinstance(event, Entry):
            self._entered[id_of(event)] = self.replies, self.task

    def _touch(self, names: Collection[str], edits: bool = False) -> None:
        self._touched |= dict.fromkeys(names, self.replies)
        if edits:
            self.edited.update(names)

    def _rewind(self, message_id: str) -> None:
        earlier, model = self.events, self.model
        self._reset()
        for event in earlier:
            if isinstance(event, UserMessage) and event.id == message_id:
                break
            self.apply(event)
        self.model = model
