"""The Chat pane: the transcript."""

from rich.text import Text
from textual import events as textual_events
from textual.content import Content
from textual.strip import Strip

from workbench import events
from workbench.ui.panes.call_record import SIGNS
from workbench.ui.panes.todo import TodoBlock
from workbench.ui.themes import Palette
from workbench.ui.widgets import blocks, drawing
from workbench.ui.widgets.blocks import Plain
from workbench.ui.widgets.markdown import Flow
from workbench.ui.widgets.pages import Block, Pages
from workbench.visible import counted, one_line

_OUTPUT_LINES = 10
_NOTICES = {"info": ("muted", "· "), "warning": ("warning", "! "), "error": ("error", "✗ ")}
_ENDING_TOOLS = ("attempt_completion", "ask_followup_question")


def _label(attachment: events.Attachment) -> str:
    """The label of a part also tells the model how to read on, which the user need not see."""
    if (part := attachment.part) and attachment.seen:
        return f"{next(iter(attachment.seen))} [Lines {part.first}-{part.last} of {part.total}]"
    return attachment.label


class Thinking(Block):
    def __init__(self, unfolded: bool) -> None:
        self.pieces: list[str] = []
        self.length = 0
        self.unfolded = unfolded

    def draw(self, width: int, palette: Palette) -> list[Strip]:
        title = f"{'▾' if self.unfolded else '▸'} Thinking, {counted(self.length, 'character')}"
        body = Plain("".join(self.pieces).strip(), "muted", "  ") if self.unfolded else None
        return [
            Strip([]),
            drawing.row(Text(title, palette.muted)),
            *(body.draw(width, palette) if body else []),
        ]


class OutputTail(Block):
    """The last lines of a command's output. The Tool calls pane has the rest."""

    def __init__(self) -> None:
        self.tail = ""

    @property
    def text(self) -> str:
        return self.tail

    def draw(self, width: int, palette: Palette) -> list[Strip]:
        lines = drawing.printed(self.tail.rstrip())[-_OUTPUT_LINES:]
        rows = [row for line in lines for row in drawing.folded(line, width - 4)]
        return drawing.with_gutter(rows[-_OUTPUT_LINES:], "  │ ", palette.border, "  │ ")


class Chat(Pages):
    BORDER_TITLE = "Chat"

    def __init__(self) -> None:
        super().__init__(follows=True, id="chat")
        self._unfolded = False
        self.clear()

    def clear(self) -> None:
        self.blocks, self.top, self.following = [], (0, 0), True
        self.last_answer = ""
        self._last_code: list[blocks.Code] = []
        self._flow: Flow | None = None
        self._thinking: Thinking | None = None
        self._output: OutputTail | None = None
        self._live_from: int | None = None  # where the reply that is streaming began
        self._model: events.ModelChosen | None = None
        self._said_by_call = False
        self._todo: TodoBlock | None = None
        self.border_subtitle = None

    @property
    def last_code(self) -> str:
        return "".join(block.source for block in self._last_code)

    def show(self, event: events.Event) -> None:
        match event:
            case events.Prose():
                self._live_from = len(self.blocks) if self._live_from is None else self._live_from
                self._stream(event.text, event.thinking)
            case events.CallRead():
                self._end_text()
            case events.Discarded():
                self._end_text()
                if self._live_from is not None:
                    del self.blocks[self._live_from :]
                self._live_from = None
            case events.Reply():
                if self._live_from is None:
                    self._stream(event.thinking, thinking=True)
                    self._stream(event.prose, thinking=False)
                self._end_text()
                self._live_from = None
                self._said_by_call = any(call.tool in _ENDING_TOOLS for call in event.calls)
                self.last_answer = event.prose or self.last_answer
                if any(call.tool not in _ENDING_TOOLS for call in event.calls):
                    self.blocks.append(Plain(""))
            case events.UserMessage():
                self._message(event)
            case events.Asked():
                self.following = True
                self.blocks += blocks.plain(event.text, "bold", "? ")
            case events.AnswerGrew():
                self._stream(event.text, thinking=False)
            case events.Answered():
                if not self._flow:  # it is being replayed
                    self._stream(event.text, thinking=False)
                self._end_text()
                self.last_answer = event.text or self.last_answer
            case events.CommandOutput():
                self._command_output(event.text)
            case events.ToolResult():
                self._result(event)
            case events.TodoList():
                if self._todo:
                    self._todo.supersede()
                self._todo = TodoBlock(event)
                self.blocks.append(self._todo)
                self.border_subtitle = Content(self._todo.progress)
            case events.Trial(ok=True):
                self.blocks.append(Plain(event.summary, "success", "✓ "))
            case events.Trial():
                self.blocks.append(Plain(event.summary, "error", "✗ "))
            case events.SubTaskStep(call=call):
                line = f"{call.tool} {one_line(call.subject, 80)}"
                self.blocks.append(Plain(line, "muted", f"  ↳ {SIGNS[event.state][0]} "))
            case events.Notice():
                self._output = None
                self.blocks += blocks.plain(event.text, *_NOTICES[event.level])
            case events.ModelChosen():
                if self._model and self._model != event:
                    self.blocks.append(
                        Plain(f"Now {event.model}, in the {event.dialect} dialect.", "muted", "· ")
                    )
                self._model = event
            case events.TaskEnded():
                self._ending(event)
            case _:
                return
        self.changed()

    def _message(self, message: events.UserMessage) -> None:
        if self.blocks:
            self.blocks.append(Plain(""))
        self.blocks += blocks.plain(message.text, "bold", "› ")
        labels = [*map(_label, message.attachments), *("image" for _ in message.images)]
        if labels:
            self.blocks.append(Plain(f"with {', '.join(labels)}", "muted", "  "))

    def _stream(self, text: str, thinking: bool) -> None:
        if thinking and (self._thinking or text.strip()):
            if not self._thinking:
                self._end_text()
                self._thinking = Thinking(self._unfolded)
                self.blocks.append(self._thinking)
            self._thinking.pieces.append(text)
            self._thinking.length += len(text)
            self._thinking.drawn = None
        elif not thinking and text:
            self._flow, self._thinking = self._flow or Flow(self.blocks), None
            self._flow.add(text)

    def _end_text(self) -> None:
        if self._flow:
            self._flow.end_line()
            self._last_code = self._flow.code or self._last_code
        self._flow = self._thinking = None

    def _command_output(self, text: str) -> None:
        if not self._output:
            self._output = OutputTail()
            self.blocks.append(self._output)
        self._output.tail = (self._output.tail + text)[-blocks.MAX_CHARACTERS :]
        self._output.drawn = None

    def _result(self, result: events.ToolResult) -> None:
        self._output = None
        if result.ok and result.tool in (*_ENDING_TOOLS, "update_todo_list"):
            return
        sign, tone = SIGNS[result.state]
        why = (
            result.correction if result.state == "rejected" else "" if result.ok else result.output
        )
        why = one_line(why.partition("\n")[0], 300)
        line = f"{result.tool} {result.subject}".strip()
        if result.state == "rejected":
            line += "  rejected"
        self.blocks.append(Plain(f"{line}: {why}" if why else line, tone, f"{sign} "))

    def _ending(self, ending: events.TaskEnded) -> None:
        self._output = None
        if ending.outcome not in ("finished", "question"):
            self.blocks += blocks.plain(
                ending.text, *_NOTICES["warning" if ending.outcome == "interrupted" else "error"]
            )
        elif self._said_by_call:
            self._stream(ending.text, thinking=False)
            self._end_text()
            self.last_answer = ending.text

    def toggle_thinking(self) -> None:
        self._unfolded = not self._unfolded
        for block in self.blocks:
            if isinstance(block, Thinking):
                block.unfolded, block.drawn = self._unfolded, None
        self.paint()

    def on_click(self, event: textual_events.Click) -> None:
        index = self.block_at(event)
        if index is not None and isinstance(block := self.blocks[index], Thinking):
            block.unfolded, block.drawn = not block.unfolded, None
            self.paint()
