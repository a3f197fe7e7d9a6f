"""The Chat pane: the transcript."""

from rich.text import Text
from textual import events as textual_events
from textual.content import Content
from textual.strip import Strip

from workbench import events
from workbench.review.proposals import Command, Commit, FileChange, Proposal, Write
from workbench.ui.panes import steps
from workbench.ui.panes.call_record import SIGNS
from workbench.ui.panes.steps import CommandStep, Foldable, StepLine
from workbench.ui.panes.todo import TodoBlock
from workbench.ui.themes import Palette
from workbench.ui.widgets import blocks, drawing, verdicts
from workbench.ui.widgets.blocks import Plain
from workbench.ui.widgets.markdown import Flow
from workbench.ui.widgets.pages import Block, Pages
from workbench.visible import counted, listed, one_line

_NOTICES = {"info": ("muted", "· "), "warning": ("warning", "! "), "error": ("error", "✗ ")}
_ENDING_TOOLS = ("attempt_completion", "ask_followup_question")
_GIVEN = {"map": "the project's map", "git": "git's status", "failure": "the tests' failures"}
_NAMED_ATTACHMENTS = 3
_AFTER_A_REVIEW = (events.Prose, events.Reply, events.Nudge, events.TaskEnded)


def _label(attachment: events.Attachment) -> str:
    """The label of a part also tells the model how to read on, which the user need not see."""
    if (part := attachment.part) and attachment.seen:
        if attachment.names:
            return f"{listed(attachment.names, 3)} in {next(iter(attachment.seen))}"
        return f"{next(iter(attachment.seen))} [Lines {part.first}-{part.last} of {part.total}]"
    return _GIVEN.get(attachment.kind, attachment.label)


class Thinking(Foldable):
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


class Typed(Plain):
    """The user's own words, on a band that marks where each turn begins."""

    def __init__(self, text: str) -> None:
        super().__init__(text, "bold", "› ")

    def draw(self, width: int, palette: Palette) -> list[Strip]:
        return [drawing.filled(row, width, palette.surface) for row in super().draw(width, palette)]


class Attached(Foldable):
    def __init__(self, labels: list[str]) -> None:
        self._labels = labels

    def draw(self, width: int, palette: Palette) -> list[Strip]:
        labels = self._labels
        if len(labels) > _NAMED_ATTACHMENTS + 1 and not self.unfolded:
            labels = [*labels[:_NAMED_ATTACHMENTS], f"and {len(labels) - _NAMED_ATTACHMENTS} more"]
        return Plain(f"with {', '.join(labels)}", "muted", "  ").draw(width, palette)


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
        self._welcome: list[Block] = []
        self._sending: list[Block] = []
        self._proposals: dict[str, Proposal] = {}  # by call id, until the call ends
        self._ended: set[str] = set()  # the calls of the latest reply that have a result
        self._commands: dict[str, CommandStep] = {}  # those that are running
        self._last_step: Block | None = None
        self._paths: dict[str, str] = {}  # of each write, by call id
        self._last_call = ""
        self._about = ""  # the files that a late verdict is for
        self._is_lone_call = False
        self._landed: set[str] = set()
        self._trial: events.Trial | None = None
        self._evidence: events.Evidence | None = None
        self._verdict: list[Block] = []  # of that trial, once it is shown
        self._live_from: int | None = None  # where the reply that is streaming began
        self._model: events.ModelChosen | None = None
        self._said_by_call = False
        self._todo: TodoBlock | None = None
        self.border_subtitle = None

    @property
    def last_code(self) -> str:
        return "".join(block.source for block in self._last_code)

    @property
    def runs_a_command(self) -> bool:
        return bool(self._commands)

    def ends_with(self, notice: events.Notice) -> bool:
        return bool(self.blocks) and self.blocks[-1].text == notice.text

    def welcome(self, shown: list[Block]) -> None:
        """It stands at the top until the first message."""
        self.blocks[: len(self._welcome)] = self._welcome = shown
        self.changed()

    def sending(self, text: str) -> None:
        """Show a message while its files are gathered, which may mean running the tests."""
        for block in self._sending:
            self.blocks.remove(block)
        self._sending = self._typed(text) if text else []
        self.blocks += self._sending
        self.changed()

    def _typed(self, text: str) -> list[Block]:
        self.welcome([])
        return [*[Plain("")] * bool(self.blocks), *map(Typed, blocks.pieces(text))]

    def show(self, event: events.Event) -> None:
        if isinstance(event, _AFTER_A_REVIEW):
            self._show_verdict()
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
                self._ended = set()
                self._is_lone_call = sum(c.tool not in _ENDING_TOOLS for c in event.calls) == 1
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
            case events.Proposed():
                self._proposals[event.call_id] = event.proposal
                if isinstance(event.proposal, Write):
                    self._paths[event.call_id] = event.proposal.path
            case events.Approved():
                self._approved(event.call_id)
            case events.Declined():
                self._proposals.pop(event.call_id, None)
            case events.CommandOutput():
                self._command(event.call_id).add(event.text)
            case events.CommandEnded():
                self._command_ended(event)
            case events.FilesChanged():
                self._landed = {c.path for c in event.changes if not c.only_folder}
            case events.DraftEnded():
                self._draft_ended(event)
            case events.ToolResult():
                self._result(event)
            case events.TodoList():
                if self._todo:
                    self._todo.supersede()
                self._todo = TodoBlock(event)
                self.blocks.append(self._todo)
                self.border_subtitle = Content(self._todo.progress)
            case events.Trying():  # The last verdict was of other text, or other files.
                self._trial = None
            case events.Trial():
                self._trial, self._evidence, self._verdict = event, None, []
                if self._ended.issuperset(event.call_ids):
                    self._show_verdict()
            case events.Evidence() if self._trial and self._trial.call_ids == event.call_ids:
                self._evidence = event
                if self._verdict and self._verdict[0] in self.blocks:
                    at, shown = (
                        self.blocks.index(self._verdict[0]),
                        verdicts.lines(self._trial, event, self._about),
                    )
                    self.blocks[at : at + len(self._verdict)] = shown
                    if self._live_from is not None:
                        self._live_from += len(shown) - len(self._verdict)
                    self._verdict = shown
            case events.SubTaskStep(call=call):
                line = steps.sentence(call.tool, one_line(call.subject, 80), event.state)
                self._add_step(Plain(line, "muted", f"  ↳ {SIGNS[event.state][0]} "))
            case events.Notice():
                self.blocks += blocks.plain(event.text, *_NOTICES[event.level])
            case events.ModelChosen():
                if self._model and self._model != event:
                    self.blocks.append(
                        Plain(f"Now {event.model}, with {event.dialect} calls.", "muted", "· ")
                    )
                self._model = event
            case events.TaskEnded():
                self._ending(event)
            case _:
                return
        self.changed()

    def _message(self, message: events.UserMessage) -> None:
        self.sending("")
        typed = self._typed(message.text)
        self.blocks += typed
        # The map and git's status go with nearly every message, so files are named first.
        attachments = sorted(
            (given for given in message.attachments if given.kind != "setting"),
            key=lambda given: given.kind in ("map", "git"),
        )
        if labels := [*("image" for _ in message.images), *map(_label, attachments)]:
            self.blocks.append(Attached(labels))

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

    def _add_step(self, step: Block) -> None:
        """Steps stand together, with a blank row between them and other text."""
        if self.blocks and self.blocks[-1] is not self._last_step:
            self.blocks.append(Plain(""))
        if isinstance(step, Foldable):
            step.unfolded |= self._unfolded
        self.blocks.append(step)
        self._last_step = step

    def _show_verdict(self) -> None:
        """It waits until the review is over, since that shows it too."""
        if self._trial and not self._verdict:
            ids = self._trial.call_ids
            is_late = self._last_call not in ids or self.blocks[-1:] != [self._last_step]
            paths = dict.fromkeys(self._paths[one] for one in ids if one in self._paths)
            self._about = listed(list(paths), 3) * is_late
            self._verdict = verdicts.lines(self._trial, self._evidence, self._about)
            for block in self._verdict:
                self._add_step(block)
            self.changed()

    def begin_command(self, command: str) -> None:
        """For the user's own, whose call id is not known yet."""
        self.following = True
        self._command("", f"$ {command}")
        self.changed()

    def end_commands(self) -> None:
        """Any that still shows as running was interrupted."""
        for step in self._commands.values():
            step.state, step.drawn = "interrupted", None
        self._commands = {}
        self.changed()

    def _command(self, call_id: str, line: str = "Running the tests") -> CommandStep:
        if "" in self._commands:
            self._commands[call_id] = self._commands.pop("")
        if call_id not in self._commands:
            self._commands[call_id] = CommandStep(line)
            self._add_step(self._commands[call_id])
        return self._commands[call_id]

    def _approved(self, call_id: str) -> None:
        match self._proposals.get(call_id):
            case Command(command=command):
                self._command(call_id, f"$ {command[: blocks.MAX_CHARACTERS]}")
            case Commit(message=message):
                self._command(call_id, "Commit: " + message.partition("\n")[0])

    def _command_ended(self, ended: events.CommandEnded) -> None:
        step = self._command(ended.call_id)
        if ended.cause == "tests":
            step.line = f"$ {ended.command}"
        step.end(ended.ok, ended.output)
        del self._commands[ended.call_id]
        self._proposals.pop(ended.call_id, None)

    def _result(self, result: events.ToolResult) -> None:
        proposal = self._proposals.pop(result.call_id, None)
        self._ended.add(result.call_id)
        self._last_call = result.call_id
        if running := self._commands.pop(result.call_id, None):
            running.end(result.ok, result.output)
        elif not result.ok or result.tool not in (*_ENDING_TOOLS, "update_todo_list"):
            step = StepLine.of(result, proposal)
            step.unfolded = self._is_lone_call and step.is_a_short_edit
            self._add_step(step)
        if self._trial and result.call_id in self._trial.call_ids[-1:]:
            self._show_verdict()

    def _draft_ended(self, ended: events.DraftEnded) -> None:
        writes = [p for p in self._proposals.values() if isinstance(p, Write | FileChange)]
        self._proposals = {}
        if ended.outcome == "landed":
            landed = {write.path: write for write in writes if write.path in self._landed}
            line = f"Landed {counted(len(self._landed), 'file')}"
            if not landed:  # A queued task was reviewed in a conversation of its own.
                line += f": {listed(sorted(self._landed))}"
            self._add_step(StepLine(line, writes=list(landed.values())))
            self._paths = {}  # The verdict follows the line that names them.
        self._show_verdict()

    def _ending(self, ending: events.TaskEnded) -> None:
        self._proposals = {}
        self.end_commands()
        if self._said_by_call and ending.answer:
            self._stream(ending.answer, thinking=False)
            self._end_text()
            self.last_answer = ending.answer
        if ending.cause:
            level = "error" if ending.outcome == "failed" else "warning"
            self.blocks += blocks.plain(ending.cause, *_NOTICES[level])

    def toggle_details(self) -> None:
        self._unfolded = not self._unfolded
        for block in self.blocks:
            if isinstance(block, Foldable):
                block.fold(self._unfolded)
        self.paint()

    def on_click(self, event: textual_events.Click) -> None:
        index = None if self.text_selection else self.block_at(event)
        if index is not None and isinstance(block := self.blocks[index], Foldable):
            block.fold(not block.unfolded)
            self.following = False  # so that the line stays under the pointer
            self.paint()
