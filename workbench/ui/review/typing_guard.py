"""Keeps typing from answering a review.

One key alone cannot be told from the start of a sentence. So a key that would answer is held for a
moment, and goes to the prompt instead if more typing follows it.
"""

import time
from collections import deque
from collections.abc import Callable
from typing import cast

from textual import events
from textual.timer import Timer
from textual.widget import Widget

from workbench.ui.keys import Keyed
from workbench.ui.review.surroundings import Surroundings

PAUSE_SECONDS = 1.2  # without typing, before the review takes the keys
GLANCE_SECONDS = 0.25  # Nobody has read a proposal sooner than this.
HOLD_SECONDS = 0.35  # A key with another this close behind it was the start of a sentence.
HOLD_WITH_TEXT_SECONDS = 0.45  # while the prompt holds an unfinished message
_LONGEST_HOLD_SECONDS = 1.0  # for the slowest typist
_RHYTHM_KEYS = 30
_LONGEST_BURST = 4  # letters that a quick hand may roll off at once
_LEAST_GAP_SECONDS = 0.06  # A shorter one may be only the screen's own delay.
_LATE_SECONDS = 0.05
_DELIBERATE_SECONDS = 0.1
_PROMPT_KEYS = ("enter", "backspace", "delete", "ctrl+j", "ctrl+w", "ctrl+u", "ctrl+c")


class TypingGuard:
    def __init__(self, view: Widget, around: Surroundings, reject: Callable[[str], None]) -> None:
        self._view, self._around, self._reject = view, around, reject
        self._typed_at = self._shown_at = self._pressed_at = time.monotonic() - PAUSE_SECONDS
        self._timer: Timer | None = None
        self._held: tuple[str, Timer] | None = None  # with the key's name
        self._run = ""  # the latest keys that came in quick succession, as text
        self._has_taken_focus = False
        self._has_moved = False  # through the diff, so the user is working in the review
        self._gaps: deque[float] = deque(maxlen=_RHYTHM_KEYS)  # between the letters of messages
        self._reason_due = 0.0  # the time by which all of a program's reason would have come
        self.answering = False  # The last key went to a review, so the user is not typing.

    @property
    def idle_seconds(self) -> float:
        return time.monotonic() - max(self._typed_at, self._shown_at)

    def typed(self) -> None:
        self._typed_at, self.answering, self._has_moved = time.monotonic(), False, False

    def arm(self, is_new: bool) -> None:
        """The later files of a set are not new, since they were on the screen with the first."""
        self._has_taken_focus = False
        if is_new:
            self._shown_at = time.monotonic()
            self._drop_held()
        self._timer = self._view.set_interval(0.05, self._take_focus)

    def disarm(self, has_more: bool) -> None:
        if self._timer:
            self._timer.stop()
        self._reason_due = 0.0
        if not has_more:
            self._drop_held()

    def _drop_held(self) -> None:
        if key := self._release():
            self._say_held_back(key)

    def _say_held_back(self, key: str) -> None:
        self._around.flash(f"{key} was held back: it came before there was time to read.")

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
        if isinstance(event, events.MouseDown | events.MouseScrollUp | events.MouseScrollDown):
            await self._let_through()  # now, before the mouse turns to another file
        if not isinstance(event, events.Key | events.Paste) or event.is_forwarded:
            return False
        if event.time - self._pressed_at > self._hold_seconds or not self._may_be_typing(event):
            await self._let_through()
        gap, self._pressed_at, app = event.time - self._pressed_at, event.time, self._view.app
        if self._takes_a_reason(event, gap):
            return True
        if app.focused is not self._view:
            if len(app.screen_stack) == 1:
                self.typed()
                if isinstance(event, events.Key) and event.is_printable and gap < PAUSE_SECONDS:
                    self._gaps.append(gap)
            return False
        if isinstance(event, events.Paste) or (
            event.key in _PROMPT_KEYS and (self._around.prompt.text or self._held)
        ):
            self._to_prompt("")
            return False
        if event.is_printable and event.character:
            await self._printable(event.key, event.character)
            return True
        if self._is_too_soon and event.key not in ("escape", "ctrl+q"):
            self._say_held_back(event.key)
            return True
        self.answering = True
        return await self._run_binding(event.key)

    @property
    def _is_too_soon(self) -> bool:
        """The key was meant for the review before this one."""
        return self.answering and time.monotonic() - self._shown_at < GLANCE_SECONDS

    @property
    def _hold_seconds(self) -> float:
        """A slow typist gets longer."""
        least = HOLD_WITH_TEXT_SECONDS if self._around.prompt.text else HOLD_SECONDS
        usual_gap = sorted(self._gaps)[len(self._gaps) // 2] if len(self._gaps) > 4 else 0
        return min(max(least, 2 * usual_gap), _LONGEST_HOLD_SECONDS)

    def _may_be_typing(self, event: events.Key | events.Paste) -> bool:
        """Whether it can go on with a sentence. `n` and Enter alone are a no without a reason."""
        if isinstance(event, events.Paste):
            return bool(self._around.prompt.text) or not self._holds_reject
        if event.is_printable:
            return not self._follows_as_a_key(event)
        return event.key in (_PROMPT_KEYS if self._around.prompt.text else ("backspace", "ctrl+j"))

    def _follows_as_a_key(self, event: events.Key) -> bool:
        """No sentence starts with `yy` or `y]`, but one may with `y[0]`, `n+1` or `.env`.

        A key that repeats while it is held down comes too quickly to count.
        """
        if not self._held or self._around.prompt.text:
            return False
        first, second = self._action_of(self._held[0]), self._action_of(event.key)
        is_deliberate = event.time - self._pressed_at >= _DELIBERATE_SECONDS
        if first == second:
            return first == "review_approve" and is_deliberate
        if event.character == "]":
            return bool(second)
        follows_a_drop = first == "review_drop" and second == "review_approve"
        is_working = self._has_moved and not self._run[-1:].isalpha()
        return bool(second) and is_deliberate and (follows_a_drop or is_working)

    def _action_of(self, key: str) -> str:
        bound = self._view.app.screen.active_bindings.get(key)
        return (bound.binding.id or "") if bound else ""

    @property
    def _holds_reject(self) -> bool:
        return self._held is not None and self._action_of(self._held[0]) == "review_reject"

    def _takes_a_reason(self, event: events.Key | events.Paste, gap: float) -> bool:
        """A program presses `n`, and sends its reason all at once without waiting for the box.

        Nobody types a sentence whose first gap outlasts all its other letters together, so at
        Enter such a text is taken for the reason.
        """
        prompt, due, self._reason_due = self._around.prompt, self._reason_due, 0.0
        if not isinstance(event, events.Key):
            return False
        if event.is_printable:
            if self._holds_reject and not prompt.text and gap >= _LEAST_GAP_SECONDS:
                due = event.time + gap
            if event.time <= due:
                self._to_prompt(event.character or "")
                self._reason_due = due
            return event.time <= due
        if is_sent := event.key == "enter" and due > 0 and len(prompt.text) > _LONGEST_BURST:
            self._reject(prompt.text[1:])
            prompt.clear()
        return is_sent

    async def _printable(self, key: str, letter: str) -> None:
        app, name = self._view.app, self._action_of(key)
        if (
            name not in cast(Keyed, app).keymap.bindings
            or (self._held and self._held[0] != key)
            or (self._around.prompt.text and name not in ("review_approve", "review_reject"))
        ):
            self._to_prompt(letter)
            return
        self._run += letter
        if name.startswith("diff_"):  # These only move the view, so they need not wait.
            self._has_moved = True
            await self._run_binding(key)
        elif name == "review_drop" and self._has_moved:  # It shows, and a second press undoes it.
            await self._run_binding(key)
        elif self._is_too_soon:
            self._say_held_back(letter)
        elif not self._held or not self._run.endswith(letter * 3):  # It may be held down.
            self._hold(key, self._hold_seconds)

    def _hold(self, key: str, seconds: float) -> None:
        due = time.monotonic() + seconds

        async def expire() -> None:
            if not self._held or self._held[1] is not timer:
                return
            if time.monotonic() - due > _LATE_SECONDS and seconds > _LATE_SECONDS:
                # The screen was stalled, so keys that came in time may not have been read yet.
                self._hold(key, _LATE_SECONDS)
            else:
                await self._let_through()

        if self._held:
            self._held[1].stop()
        # It is the app's own timer, so that it takes its turn among the keys.
        timer = self._view.app.set_timer(seconds, expire)
        self._held = key, timer

    def _release(self) -> str:
        """Forget the held key, and return its name."""
        key, timer = self._held or ("", None)
        self._held, self._run = None, ""
        if timer:
            timer.stop()
        return key

    async def _let_through(self) -> None:
        if (key := self._release()) and self._view.app.focused is self._view:
            self.answering = True
            await self._run_binding(key)

    async def _run_binding(self, key: str) -> bool:
        """At once, so that the keys typed after `n` find the box for the reason."""
        app = self._view.app
        if bound := app.screen.active_bindings.get(key):
            await app.run_action(bound.binding.action, bound.node)
        return bound is not None

    def _to_prompt(self, letter: str) -> None:
        text = self._run + letter
        self._release()
        self.typed()
        self._around.focus_prompt()
        self._around.prompt.insert(text)
