"""The panes together: which of them show, which has the keys, and what each is told."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Coroutine, Iterable
from typing import Any

from textual.app import App
from textual.containers import Horizontal, Vertical
from textual.dom import DOMNode
from textual.widget import Widget

from workbench import events
from workbench.problem import Problem, explain
from workbench.ui.panes.call_tree import CallTree
from workbench.ui.panes.chat import Chat
from workbench.ui.panes.files import Files
from workbench.ui.panes.prompt import Completions, Prompt
from workbench.ui.panes.sidebar import Sidebar
from workbench.ui.panes.status import Status
from workbench.ui.panes.stream import Stream
from workbench.ui.review.panel import ReviewPanel
from workbench.workspace.paths import Workspace

WIDE = 120  # columns from which all five panes show
_REPLAY_SECONDS = 0.01  # at a stretch, so that keys echo while a long conversation loads


class Layout:
    def __init__(
        self, app: App[None], workspace: Workspace, review_changed: Callable[[], None]
    ) -> None:
        self._app, self._review_changed = app, review_changed
        self.sidebar, self.chat, self.calls = Sidebar(), Chat(), CallTree()
        self.files, self.stream, self.status = Files(workspace), Stream(), Status()
        self.review, completions = ReviewPanel(self, workspace), Completions()
        self.prompt = Prompt(completions)
        self._middle = Vertical(self.chat, self.review, completions, self.prompt, id="middle")
        self._side = Vertical(self.calls, self.files, self.stream, id="side")
        self.columns = Horizontal(self.sidebar, self._middle, self._side, id="panes")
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
        self.chat.following = True
        self.show(events.Notice(text, level))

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
        elif isinstance(event, events.Trial | events.Trying):
            self.review.show_trial(event)
        elif isinstance(event, events.ModelChosen):
            self.status.tell(model=event.model)
            self.sidebar.chosen = event
            self.sidebar.redraw()

    def replay(self, history: Iterable[events.Event]) -> None:
        for pane in (self.chat, self.calls, self.files, self.stream):
            pane.clear()
            pane.changed()
        self._backlog.clear()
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
        zoomed = self._zoomed
        self.columns.set_class(zoomed is not None, "zoomed")
        for pane in (self.sidebar, *self._side.children):
            pane.display = pane is zoomed or not (self._narrow or zoomed)
        self._side.display = any(pane.display for pane in self._side.children)
        self._middle.display = zoomed in (None, self.chat, self.review)
        self.chat.display = zoomed is not self.review
        self.review.display = self.review.waiting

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
        pane = self.columns.get_widget_by_id(name)
        if pane.has_focus:
            self.focus_prompt()
        else:
            self._go_to(pane, pane if self._zoomed or self._narrow else None)

    def toggle_zoom(self) -> None:
        focused = self._app.focused or self.prompt
        if self.review.waiting and focused in (self.prompt, self.review.view):
            self._go_to(self.review.view, None if self._zoomed else self.review)
        elif self._zoomed:
            self._go_to(self.prompt if self._narrow else focused, None)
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
