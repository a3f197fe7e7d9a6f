"""The Tool calls pane: a tree of task, call, arguments and result."""

from rich.text import Text
from textual.binding import Binding
from textual.message import Message

from workbench import events
from workbench.dialects.spec import Call
from workbench.ui.panes import steps
from workbench.ui.panes.call_record import SIGNS, CallRecord
from workbench.ui.themes import Palette
from workbench.ui.widgets import blocks, highlighting
from workbench.ui.widgets.listing import Item, Listing
from workbench.ui.widgets.pages import Block
from workbench.visible import counted, one_line


class CallItem(Item):
    def __init__(self, record: CallRecord, nested: bool = False) -> None:
        self.record, self.nested = record, nested
        self.unfolded = not nested
        self.steps: list[CallItem] = []  # of its sub-task

    def shown(self) -> list[Item]:
        return [self, *self.steps] if self.unfolded else [self]

    def lines(self, width: int, palette: Palette) -> list[Text]:
        record = self.record
        sign, tone = SIGNS[record.state]
        starts = {
            name: one_line("".join(pieces[:60]), 100) for name, pieces in record.pieces.items()
        }
        # The sign tells how it ended, so the verb need not.
        name, subject = steps.verb(record.tool), Call("", record.tool, starts).subject
        head = Text.assemble(
            ("  ▾ " if self.unfolded else "  ▸ ", palette.muted),
            (sign, getattr(palette, tone)),
            f" {one_line(name)} ",
            (subject, palette.muted),
        )
        leaves = [
            (name, counted(count, "line") if count > 1 else starts[name])
            for name, count in record.line_counts.items()
            if starts[name] != subject or len(subject) > width - 16
        ]
        if record.result:
            leaves.append(("result", one_line(record.result, 100)))
        branches = [
            Text.assemble(
                ("    └ " if at == len(leaves) else "    ├ ", palette.border),
                (f"{name} ", palette.muted),
                value,
            )
            for at, (name, value) in enumerate(leaves, 1)
        ]
        rows = [head, *branches] if self.unfolded else [head]
        return [Text("    ") + row for row in rows] if self.nested else rows

    def whole(self) -> list[Block]:
        record = self.record
        shown: list[Block] = [blocks.Plain(record.state, SIGNS[record.state][1])]
        languages = {"content": highlighting.language_of(record.argument("path")), "command": "sh"}
        for name in list(record.pieces):  # the call may still be growing
            shown += blocks.heading(name) + blocks.code(
                record.argument(name), languages.get(name, "")
            )
        result = record.result or (record.output.digest() if record.output else "")
        return shown + (
            blocks.heading("result") + blocks.plain(result, exact=True) if result else []
        )


class TaskItem(Item):
    def __init__(self, message: events.UserMessage) -> None:
        self.message = message
        self.calls: list[CallItem] = []
        self.unfolded = True

    def shown(self) -> list[Item]:
        calls = (item for call in self.calls for item in call.shown())
        return [self, *calls] if self.unfolded else [self]

    def lines(self, width: int, palette: Palette) -> list[Text]:
        arrow = "·" if not self.calls else "▾" if self.unfolded else "▸"
        return [
            Text.assemble(
                (f"{arrow} ", palette.muted), (one_line(self.message.text, 100), palette.bold)
            )
        ]

    def whole(self) -> list[Block]:
        shown = blocks.plain(self.message.text)
        for attachment in self.message.attachments:
            language = highlighting.language_of(attachment.label)
            shown += blocks.heading(attachment.label) + blocks.code(attachment.text, language)
        return shown


class CallTree(Listing):
    BORDER_TITLE = "Tool calls"
    BINDINGS = [
        Binding("space,left,right", "fold", "Fold or unfold", id="calls_fold"),
        Binding("u,ctrl+z", "undo", "Undo this step", id="calls_undo"),
    ]

    class UndoAsked(Message):
        def __init__(self, call_id: str) -> None:
            super().__init__()
            self.call_id = call_id

    def __init__(self) -> None:
        super().__init__(follows=True, id="calls")
        self.clear()

    def clear(self) -> None:
        self.blocks, self.top, self.following = [], (0, 0), True
        self._tasks: list[TaskItem] = []
        self._calls: dict[str, CallItem] = {}
        self._streamed: list[CallItem] = []

    def show(self, event: events.Event) -> CallRecord | None:
        """Returns the record of the call that the event is about."""
        match event:
            case events.UserMessage() if event.id == event.task or not self._tasks:
                self._tasks.append(TaskItem(event))
                self.blocks.append(self._tasks[-1])
                self.changed()
            case events.Reply():
                self._streamed.clear()
            case events.Discarded() if self._streamed:
                del self._tasks[-1].calls[-len(self._streamed) :]
                for item in self._streamed:  # its reply may come back
                    del self._calls[item.record.id]
                self._streamed.clear()
                self._flatten()
            case events.SubTaskStep() if event.call_id in self._calls:
                self._nest(event)
            case events.CallRead():
                return self._update(event.call.id, event)
            case (
                events.CallGrew()
                | events.Proposed()
                | events.Approved()
                | events.CommandOutput()
                | events.ToolResult()
            ) if isinstance(event, events.CallGrew) or event.call_id in self._calls:
                return self._update(event.call_id, event)
        return None

    def _update(self, call_id: str, event: events.Event) -> CallRecord:
        if not (item := self._calls.get(call_id)):
            item = self._calls[call_id] = CallItem(CallRecord(call_id))
            task = self._tasks[-1]
            for earlier in task.calls[-1:]:
                if not earlier.steps:
                    earlier.unfolded, earlier.drawn = False, None
            task.calls.append(item)
            task.drawn = None
            self._streamed.append(item)
            if task.unfolded:
                self.blocks.append(item)
        item.record.take(event)
        self.changed(item)
        return item.record

    def _nest(self, step: events.SubTaskStep) -> None:
        record = CallRecord(step.call.id)
        record.take(events.CallRead(step.call))
        record.state, record.result = step.state, step.output
        parent = self._calls[step.call_id]
        parent.steps.append(CallItem(record, nested=True))
        if len(parent.steps) == 1:
            parent.unfolded, parent.drawn = True, None
        self._flatten()

    def _flatten(self) -> None:
        self.update(item for task in self._tasks for item in task.shown())

    def action_fold(self) -> None:
        if isinstance(item := self.current, CallItem | TaskItem):
            item.unfolded, item.drawn = not item.unfolded, None
            self._flatten()
            self.paint()

    def action_undo(self) -> None:
        if isinstance(item := self.current, CallItem):
            self.post_message(self.UndoAsked(item.record.id))
