"""The panes together: which of them show, which has the keys, and what each is told."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Coroutine, Iterable
from pathlib import Path
from typing import Any

from textual.app import App
from textual.containers import Horizontal, Vertical
from textual.dom import DOMNode
from textual.widget import Widget

from workbench import events, storage
from workbench.problem import Problem, explain
from workbench.ui.panes.call_tree import CallTree
from workbench.ui.panes.chat import Chat
from workbench.ui.panes.files import Files
from workbench.ui.panes.jobs import Jobs
from workbench.ui.panes.prompt import Completions, Prompt
from workbench.ui.panes.sidebar import Sidebar
from workbench.ui.panes.status import Status
from workbench.ui.panes.stream import Stream
from workbench.ui.review.panel import ReviewPanel
from workbench.visible import one_line
from workbench.workspace.paths import Workspace

WIDE = 120  # columns from which all five panes show
_REPLAY_SECONDS = 0.01  # at a stretch, so that keys echo while a long conversation loads
_SHORT = 30  # With fewer rows than this, a review leaves the prompt one row.
_PANE_ROWS = 5  # that a side pane needs
_LAST_TO_YIELD = ("calls", "stream", "files", "models")  # when a review leaves too few rows
_ABOVE_REVIEW = 5  # the rows that a long review leaves to the chat


class _SavedLayout(storage.Stored, kw_only=True):
    hidden: list[str] = []


def _file() -> Path:
    return storage.data_folder() / "layout.json"


def _hidden_panes() -> set[str]:
    try:
        return set(storage.load(_file(), _SavedLayout).hidden)
    except (Problem, OSError):  # Then all panes show, and the next change writes it anew.
        return set()


class _Top(Horizontal):
    def __init__(self, *panes: Widget, resized: Callable[[], None]) -> None:
        super().__init__(*panes, id="top")
        self._resized = resized

    def on_resize(self) -> None:
        self._resized()


class Layout:
    def __init__(
        self, app: App[None], workspace: Workspace, review_changed: Callable[[], None]
    ) -> None:
        self._app, self._review_changed = app, review_changed
        self.sidebar, self.chat, self.calls = Sidebar(), Chat(), CallTree()
        self.files, self.stream, self.status = Files(workspace), Stream(), Status()
        self.review, completions = ReviewPanel(self, workspace), Completions()
        self.prompt = Prompt(completions)
        self._side = Vertical(self.sidebar, self.calls, self.files, self.stream, id="side")
        self._top = _Top(self.chat, self._side, resized=self.arrange)
        self.jobs = Jobs()
        below = self.review, self.jobs, completions, self.prompt
        self.columns = Vertical(self._top, *below, id="panes")
        for pane in (self.calls, self.files, self.stream):
            pane.folds_when_empty()
        self._hidden = _hidden_panes()
        self._zoomed: Widget | None = None
        self._backlog: deque[events.Event] = deque()

    def spawn(
        self, work: Coroutine[Any, Any, object], owner: DOMNode | None = None, group: str = ""
    ) -> None:
        """Run work beside the screen, and put a Problem in the chat."""

        async def guarded() -> None:
            try:
                await work
            except (Problem, OSError) as error:
                self.say(explain(error), "error")

        (owner or self._app).run_worker(guarded(), group=group or "default")

    def say(self, text: str, level: events.Level = "info") -> None:
        self.chat.following, notice = True, events.Notice(text, level)
        if level != "info" and self.chat.ends_with(notice):
            self._app.notify(one_line(text, 400), severity="warning", markup=False)
        else:
            self.show(notice)

    def flash(self, text: str) -> None:
        self._app.notify(text, severity="warning", timeout=2, markup=False)

    def send(self, text: str) -> None:
        """As if the user had typed it."""
        self.prompt.post_message(Prompt.Sent(text))

    def show(self, event: events.Event) -> None:
        if self._backlog:
            self._backlog.append(event)
        else:
            self._hand_out(event)

    def _hand_out(self, event: events.Event) -> None:
        if not self._app.is_running:
            return
        self.stream.show(event)
        if isinstance(event, events.Token):
            return
        self.chat.show(event)
        self.files.show(event, self.calls.show(event))
        if isinstance(event, events.ContextUse):
            self.status.measure(event.used, event.window)
        elif isinstance(event, events.Trial | events.Trying | events.Evidence):
            self.review.show_trial(event)
        elif isinstance(event, events.TaskEnded | events.UserMessage):
            self.prompt.offer_options(event.options if isinstance(event, events.TaskEnded) else ())
        elif isinstance(event, events.ModelChosen):
            self.status.tell(model=event.model)
            self.sidebar.chosen = event
            self.sidebar.redraw()

    def replay(self, history: Iterable[events.Event]) -> None:
        for pane in (self.chat, self.calls, self.files, self.stream):
            pane.clear()
            pane.changed()
        self._backlog.clear()
        self.prompt.offer_options(())
        for event in history:
            if isinstance(event, events.Reply):
                self._backlog.extend(map(events.CallRead, event.calls))
            self._backlog.append(event)
        self.spawn(self._catch_up())

    async def _catch_up(self) -> None:
        while self._backlog:
            pause_at = time.monotonic() + _REPLAY_SECONDS
            while self._backlog and time.monotonic() < pause_at:
                self._hand_out(self._backlog.popleft())
            await asyncio.sleep(0.002)

    @property
    def _narrow(self) -> bool:
        return self._app.size.width < WIDE

    def arrange(self) -> None:
        zoomed, rows, reviewing = self._zoomed, self._app.size.height, self.review.waiting
        for pane in self._side.children:
            pane.display = pane is zoomed or not (
                zoomed or self._lacks_room(pane) or pane.id in self._hidden
            )
        self._side.display = any(pane.display for pane in self._side.children)
        self.chat.display = zoomed in (None, self.chat)
        self._top.display = zoomed is not self.review
        self.review.display = reviewing and zoomed in (None, self.chat, self.review)
        self.columns.set_class(zoomed is not None, "zoomed")
        self.columns.set_class(is_short := reviewing and rows < _SHORT, "short")
        above = 0 if zoomed is self.review else _ABOVE_REVIEW
        self.review.fit(rows - above - (2 if is_short else 4))

    def _lacks_room(self, pane: Widget) -> bool:
        wanted = [name for name in _LAST_TO_YIELD if name not in self._hidden or name == pane.id]
        rows = self._top.size.height or self._app.size.height
        return self._narrow or pane.id in wanted[max(rows // _PANE_ROWS, 1) :]

    def _go_to(self, widget: Widget, zoomed: Widget | None) -> None:
        self._zoomed = zoomed
        self.arrange()
        self._app.screen_stack[0].set_focus(widget)

    def focus_prompt(self) -> None:
        self._go_to(self.prompt, self._zoomed if self._zoomed is self.chat else None)

    def focus_review(self) -> None:
        self._go_to(self.review.view, self._zoomed if self._zoomed is self.review else None)

    def show_chat(self) -> None:
        self._go_to(self.review.view, None)

    def toggle_pane(self, name: str) -> None:
        """Go to a pane, or hide the one that has the keys. One that lacks room only opens."""
        pane = self.columns.get_widget_by_id(name)
        is_there = self._app.focused is pane
        fills = bool(self._zoomed) or self._lacks_room(pane)
        if not fills and is_there != (name in self._hidden):
            self._hidden ^= {name}
            saved = _SavedLayout(hidden=sorted(self._hidden))
            self.spawn(asyncio.to_thread(storage.save, _file(), saved))
        if is_there:
            self._go_to(self.review.view if self.review.waiting else self.prompt, None)
        else:
            self._go_to(pane, pane if fills else None)

    def toggle_zoom(self) -> None:
        focused = self._app.focused or self.prompt
        if self.review.waiting and focused in (self.prompt, self.review.view):
            self._go_to(self.review.view, None if self._zoomed else self.review)
        elif self._zoomed:
            stays = not self._lacks_room(focused) and focused.id not in self._hidden
            self._go_to(focused if stays else self.prompt, None)
        else:
            self._go_to(focused, self.chat if focused is self.prompt else focused)

    def step_back(self) -> bool:
        """Leave the completions, a zoom or a side pane. False if there is nothing to leave."""
        if self.prompt.close_completions():
            return True
        away = self._zoomed is not None or self._app.focused not in (self.prompt, self.review.view)
        if away:
            self._go_to(self.review.view if self.review.waiting else self.prompt, None)
        return away

    def review_opened(self) -> None:
        self.arrange()
        self._review_changed()

    def review_closed(self) -> None:
        # The next review of a set follows at once, and should find the screen as this one left it.
        def close() -> None:
            if self._app.is_running and not self.review.waiting:
                # Not `has_focus`, which lags behind a key that has just moved the focus.
                if self._app.screen_stack[0].focused is self.review.view:
                    self.focus_prompt()
                self.arrange()
                self._review_changed()

        if self._app.is_running:
            self._app.set_timer(0.12, close)
