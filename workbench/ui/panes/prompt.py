"""The prompt box, with its history and its list of completions."""

import re
from collections.abc import Awaitable, Callable

from textual import events
from textual.binding import Binding
from textual.message import Message

from workbench.ui.widgets.listing import Choice, Listing
from workbench.ui.widgets.text_box import TextBox

MAX_PASTE = 1_000_000
_COMPLETABLE = re.compile(r'(?:^|(?<=\s))@[^\s"]*$')

Completer = Callable[[str], Awaitable[list[Choice]]]


class Completions(Listing, can_focus=False):
    def __init__(self) -> None:
        super().__init__(id="completions")
        self.always_marked, self.display = True, False


class Prompt(TextBox):
    BINDINGS = [
        Binding("enter", "send", "Send", id="prompt_send"),
        Binding("ctrl+j,shift+enter", "newline", "New line", id="prompt_newline"),
        Binding("tab", "complete", "Complete a /command or @path", id="prompt_complete"),
        Binding("up", "step(-1)", "Earlier message", id="prompt_earlier"),
        Binding("down", "step(1)", "Later message", id="prompt_later"),
        Binding("ctrl+g", "app.edit_prompt", "Write in $EDITOR", id="prompt_editor"),
        Binding("pageup", "app.scroll_chat(-1)", "Scroll the chat up", id="prompt_page_up"),
        Binding("pagedown", "app.scroll_chat(1)", "Scroll the chat down", id="prompt_page_down"),
    ]

    class Sent(Message):
        def __init__(self, text: str) -> None:
            super().__init__()
            self.text = text

    def __init__(self, completions: Completions) -> None:
        super().__init__(
            id="prompt",
            highlight_cursor_line=False,
            placeholder="Ask for a change.  @file  /command  !shell",
        )
        self.completer: Completer | None = None
        self.earlier: list[str] = []
        self._completions = completions
        self._back = 0  # how far back in the history the text is from
        self._draft = ""

    def fill(self, text: str) -> None:
        self.load_text(text)
        self.move_cursor(self.document.end)

    def give_back(self, text: str) -> None:
        """Return a message that could not be sent, without losing what was typed since."""
        self.fill("\n".join(filter(None, [text, self.text])))

    def close_completions(self) -> bool:
        was_open, self._completions.display = self._completions.display, False
        return was_open

    def action_send(self) -> None:
        choice = self._completions.current
        offered = self._completions.display and isinstance(choice, Choice) and self._word
        if offered and self._word not in (
            c.label for c in self._completions.blocks if isinstance(c, Choice)
        ):
            is_command = self._word.startswith("/")
            self.action_complete()
            if not is_command:
                return
        if text := self.text.strip():
            self.close_completions()
            if self.earlier[-1:] != [text]:
                self.earlier.append(text)
            self._back = 0
            self.clear()
            self.post_message(self.Sent(text))

    def action_newline(self) -> None:
        self.insert("\n")

    def action_complete(self) -> None:
        choice = self._completions.current
        if not self.close_completions() or not isinstance(choice, Choice) or not self._word:
            self.screen.focus_next()
            return
        row, column = self.cursor_location
        text = choice.label if choice.label.endswith("/") else f"{choice.label} "
        self.replace(
            text, (row, column - len(self._word)), (row, column), maintain_selection_offset=False
        )

    def action_step(self, step: int) -> None:
        if self._completions.display:
            self._completions.action_move(step)
        elif step < 0 and not self.navigator.is_first_wrapped_line(self.cursor_location):
            self.action_cursor_up()
        elif step > 0 and not self.navigator.is_last_wrapped_line(self.cursor_location):
            self.action_cursor_down()
        elif 0 <= self._back - step <= len(self.earlier):
            self._draft = self._draft if self._back else self.text
            self._back -= step
            self.fill(self.earlier[-self._back] if self._back else self._draft)

    async def _on_paste(self, event: events.Paste) -> None:
        event.prevent_default().stop()
        if len(event.text) > MAX_PASTE:
            self.notify(
                "That paste is over a million characters. Save it as a file and attach it with @."
            )
        else:  # tmux sends line ends as CR
            self.replace(
                re.sub(r"\r\n?", "\n", event.text), *self.selection, maintain_selection_offset=False
            )

    @property
    def _word(self) -> str:
        """What is being completed. Read afresh, since news of a change lags behind fast typing."""
        row, column = self.cursor_location
        typed = self.document.get_line(row)[:column]
        found = re.fullmatch(r"/[\w-]*", typed) if not row else None
        found = found or _COMPLETABLE.search(typed[-300:])
        return found[0] if found and not self._back else ""

    def on_text_area_changed(self) -> None:
        if self._word and self.completer:
            self.run_worker(self._offer(), group="complete", exclusive=True)
        else:
            self.close_completions()

    async def _offer(self) -> None:
        word = self._word
        choices = await self.completer(word) if word and self.completer else []
        if word == self._word:
            self._completions.display = bool(choices)
            self._completions.offer(choices)

    def on_blur(self) -> None:
        self.call_after_refresh(lambda: self.has_focus or self.close_completions())
