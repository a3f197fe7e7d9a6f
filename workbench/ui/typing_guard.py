"""Keeps keys that were meant for the prompt from answering a review."""

import time
from typing import TYPE_CHECKING

from textual import events
from textual.timer import Timer

if TYPE_CHECKING:
    from workbench.ui.review import ReviewPanel

PAUSE_SECONDS = 1.2  # without typing, before the review takes the keys
GLANCE_SECONDS = 0.25  # nobody has read a proposal sooner than this
HOLD_SECONDS = 0.2  # a `y` with another letter this close behind it was the start of a word
HOLD_WITH_DRAFT_SECONDS = 0.5


class TypingGuard:
    def __init__(self, panel: "ReviewPanel") -> None:
        self._panel = panel
        self._typed_at = self._shown_at = time.monotonic() - PAUSE_SECONDS
        self._timer: Timer | None = None
        self._held: tuple[str, Timer] | None = None
        self._has_taken_focus = False
        self.answering = False  # the last key went to a review, so the user is not typing

    @property
    def idle_seconds(self) -> float:
        return time.monotonic() - max(self._typed_at, self._shown_at)

    def typed(self) -> None:
        self._typed_at, self.answering = time.monotonic(), False

    def arm(self) -> None:
        self._shown_at, self._has_taken_focus = time.monotonic(), False
        self._timer = self._panel.set_interval(0.05, self._take_focus)

    def disarm(self) -> None:
        if self._timer:
            self._timer.stop()
        self._release()

    def _take_focus(self) -> None:
        panel, app, now = self._panel, self._panel.app, time.monotonic()
        if len(app.screen_stack) > 1:
            return
        calm = now - self._typed_at >= PAUSE_SECONDS and now - self._shown_at >= GLANCE_SECONDS
        # The user may go and look at another pane; only the prompt hands the keys back.
        if (
            calm
            and not panel.view.has_focus
            and (not self._has_taken_focus or app.prompt.has_focus)
        ):
            self._has_taken_focus = True
            app.focus_review()

    def intercept(self, event: events.Key) -> bool:
        """Sees each key before the review does. True if the review must not."""
        app = self._panel.app
        letter = event.character if event.is_printable else None
        own = {
            key
            for name in app.keymap.bindings
            if name.startswith(("review_", "diff_"))
            for key in app.keymap.keys(name)
        }
        approves = letter in app.keymap.keys("review_approve")
        if self._held and (letter or event.key == "backspace"):
            if not approves:
                self._to_prompt(self._release() + (letter or ""))
        elif time.monotonic() - self._shown_at < GLANCE_SECONDS and self.answering:
            return event.key not in ("escape", "ctrl+q")
        elif letter and approves:
            seconds = HOLD_WITH_DRAFT_SECONDS if app.prompt.text else HOLD_SECONDS
            self._held = letter, self._panel.set_timer(seconds, self._approve)
        elif letter and (app.prompt.text if letter == " " else letter not in own):
            self._to_prompt(letter)
        elif app.prompt.text and event.key in ("enter", "backspace", "ctrl+j"):
            self._to_prompt("")
            return False
        else:
            self.answering = True
            return False
        return True

    def _release(self) -> str:
        letter, timer = self._held or ("", None)
        self._held = None
        if timer:
            timer.stop()
        return letter

    def _approve(self) -> None:
        self._held, self.answering = None, True
        if self._panel.waiting:
            self._panel.action_approve()

    def _to_prompt(self, text: str) -> None:
        app = self._panel.app
        self.typed()
        app.focus_prompt()
        app.prompt.insert(text)
