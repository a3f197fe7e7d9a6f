"""Keeps keys that were meant for the prompt from answering a review."""

import time
from collections.abc import Callable
from typing import cast

from textual import events
from textual.timer import Timer
from textual.widget import Widget

from workbench.ui.keys import Keyed
from workbench.ui.review.surroundings import Surroundings

PAUSE_SECONDS = 1.2  # without typing, before the review takes the keys
GLANCE_SECONDS = 0.25  # nobody has read a proposal sooner than this
HOLD_SECONDS = 0.2  # a `y` with another letter this close behind it was the start of a word
HOLD_WITH_DRAFT_SECONDS = 0.5
# With a draft in the prompt, these continue it. An `a` and then Enter would make a rule.
_IN_SENTENCES = " ?#a"


class TypingGuard:
    def __init__(self, view: Widget, around: Surroundings, approve: Callable[[], None]) -> None:
        self._view, self._around, self._approve = view, around, approve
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
        self._timer = self._view.set_interval(0.05, self._take_focus)

    def disarm(self) -> None:
        if self._timer:
            self._timer.stop()
        self._release()

    def _take_focus(self) -> None:
        now = time.monotonic()
        if len(self._view.app.screen_stack) > 1:
            return
        calm = now - self._typed_at >= PAUSE_SECONDS and now - self._shown_at >= GLANCE_SECONDS
        # The user may go and look at another pane; only the prompt hands the keys back.
        if (
            calm
            and not self._view.has_focus
            and (not self._has_taken_focus or self._around.prompt.has_focus)
        ):
            self._has_taken_focus = True
            self._around.focus_review()

    async def takes(self, event: events.Event) -> bool:
        """Sees all input first. True if it has been dealt with."""
        if not isinstance(event, events.Key | events.Paste) or event.is_forwarded:
            return False
        app = self._view.app
        if app.focused is not self._view:
            if len(app.screen_stack) == 1:
                self.typed()
        elif isinstance(event, events.Paste):
            self._to_prompt("")
        elif self._intercept(event):
            return True
        elif app.focused is self._view and (bound := app.screen.active_bindings.get(event.key)):
            # At once, so that the keys typed after `n` find the box for the reason.
            await app.run_action(bound.binding.action, bound.node)
            return True
        return False

    def _intercept(self, event: events.Key) -> bool:
        """True if the review must not see the key."""
        keymap, draft = cast(Keyed, self._view.app).keymap, self._around.prompt.text
        letter = event.character if event.is_printable else None
        own = {
            key
            for name in keymap.bindings
            if name.startswith(("review_", "diff_"))
            for key in keymap.keys(name)
        }
        approves = letter in keymap.keys("review_approve")
        if self._held and (letter or event.key == "backspace"):
            if not approves:
                self._to_prompt(self._release() + (letter or ""))
        elif time.monotonic() - self._shown_at < GLANCE_SECONDS and self.answering:
            return event.key not in ("escape", "ctrl+q")
        elif letter and approves:
            seconds = HOLD_WITH_DRAFT_SECONDS if draft else HOLD_SECONDS
            self._held = letter, self._view.set_timer(seconds, self._let_through)
        elif letter and (letter not in {*own, " "} or (draft and letter in _IN_SENTENCES)):
            self._to_prompt(letter)
        elif draft and event.key in ("enter", "backspace", "ctrl+j"):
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

    def _let_through(self) -> None:
        self._held, self.answering = None, True
        self._approve()

    def _to_prompt(self, text: str) -> None:
        self.typed()
        self._around.focus_prompt()
        self._around.prompt.insert(text)
