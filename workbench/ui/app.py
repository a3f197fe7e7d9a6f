"""The app. It wires the panes to each other and to the driver, and does nothing else."""

import asyncio
import gc
from collections.abc import Coroutine, Iterable
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

from textual import events as terminal
from textual.app import App, ComposeResult, SystemCommand
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.dom import DOMNode
from textual.screen import Screen
from textual.widget import Widget

from workbench import events, system
from workbench.problem import Problem, explain
from workbench.session.launch import Launch
from workbench.ui import dialogs, editor, themes
from workbench.ui.call_tree import CallItem, CallTree, TaskItem
from workbench.ui.chat import Chat
from workbench.ui.dialogs.frame import Dialog
from workbench.ui.diff_view import DiffView
from workbench.ui.files import FileItem, Files, ProposalItem
from workbench.ui.keys import Keymap
from workbench.ui.listing import Choice, Listing
from workbench.ui.pages import Pages
from workbench.ui.prompt import Completions, Prompt
from workbench.ui.review import ReviewPanel
from workbench.ui.sidebar import Sidebar
from workbench.ui.status import Status
from workbench.ui.stream import Stream
from workbench.workspace import watcher
from workbench.workspace.paths import Workspace

if TYPE_CHECKING:
    from workbench.ui.driver import Driver

WIDE = 120  # columns from which all five panes show


class WorkbenchApp(App[None]):
    TITLE = "Workbench"
    CSS_PATH = "app.tcss"
    AUTO_FOCUS = "#prompt"
    BINDINGS = [
        Binding("f1", "command('help')", "Help", id="app_help"),
        Binding("escape", "interrupt", "Interrupt, or go back to the prompt", id="app_interrupt"),
        Binding("ctrl+q", "quit", "Quit", id="app_quit", priority=True),
        Binding("ctrl+p", "command_palette", "Command palette", id="app_palette"),
        Binding("f2", "pane('models')", "Models", id="app_models", priority=True),
        Binding("f3", "pane('calls')", "Tool calls", id="app_calls", priority=True),
        Binding("f4", "pane('files')", "Files", id="app_files", priority=True),
        Binding("f5", "pane('stream')", "Stream", id="app_stream", priority=True),
        Binding("ctrl+o", "zoom", "Fill the screen with this pane", id="app_zoom"),
        Binding("f6", "command('inspect')", "Inspect the prompt", id="app_inspect", priority=True),
        Binding("f7", "command('copy')", "Copy the last answer", id="app_copy", priority=True),
        Binding("f8", "command('copy code')", "Copy the last code block", id="app_copy_code"),
        Binding("f9", "thinking", "Fold or unfold thinking", id="app_thinking"),
        Binding("ctrl+f", "command('search')", "Search the chat", id="app_search", priority=True),
        Binding("ctrl+t", "hurry", "Stop thinking and act", id="app_act"),
        Binding("ctrl+l", "background", "Leave the command running", id="app_background"),
        Binding("ctrl+s", "attach", "Attach the last !command's output", id="app_attach"),
    ]

    def __init__(self, launch: Launch) -> None:
        super().__init__()
        self.launch, settings = launch, launch.config.settings
        self.workspace = Workspace(launch.root, settings.encoding)
        owners: list[type[DOMNode]] = [
            WorkbenchApp, Prompt, ReviewPanel, DiffView, Pages, Listing, CallTree, Files, Sidebar,
            Dialog, dialogs.Viewer, dialogs.EditText,
        ]  # fmt: skip
        self.keymap = Keymap(owners, settings.keys)
        self.palette = themes.load(settings.theme)
        self.register_theme(self.palette.textual_theme)
        self.theme = self.palette.textual_theme.name
        self.sidebar, self.chat, self.calls = Sidebar(), Chat(), CallTree()
        self.files, self.stream, self.status = Files(self.workspace), Stream(), Status()
        self.review, self._completions = ReviewPanel(), Completions()
        self.prompt = Prompt(self._completions)
        self._middle = Vertical(self.chat, self.review, self._completions, self.prompt, id="middle")
        self._side = Vertical(self.calls, self.files, self.stream, id="side")
        self._panes = Horizontal(self.sidebar, self._middle, self._side, id="panes")
        self._zoomed: Widget | None = None
        self._started_driver: Driver | None = None

    def compose(self) -> ComposeResult:
        yield self._panes
        yield self.status

    @property
    def driver(self) -> "Driver":
        if not self._started_driver:
            from workbench.ui.driver import Driver  # slow to import, so not before the first frame

            self._started_driver = Driver(self)
        return self._started_driver

    def on_mount(self) -> None:
        if self.keymap.own:
            self.set_keymap(self.keymap.own)
        self.arrange()
        for number in system.stop_signals():
            with suppress(ValueError, RuntimeError):  # not on the main thread
                asyncio.get_running_loop().add_signal_handler(number, self.exit)

    def on_ready(self) -> None:
        self.spawn(self._start())

    async def _start(self) -> None:
        await asyncio.to_thread(import_module, "workbench.ui.driver")  # keys echo meanwhile
        driver = self.driver
        gc.freeze()
        gc.enable()
        self.run_worker(watcher.watch({themes.user_folder()}, lambda _: self._reload_theme()))
        await driver.open()

    async def on_unmount(self) -> None:
        if self._started_driver:
            await self._started_driver.close()

    def spawn(
        self, work: Coroutine[Any, Any, object], owner: DOMNode | None = None, group: str = ""
    ) -> None:
        """Run work beside the screen, and put a Problem in the chat."""

        async def guarded() -> None:
            try:
                await work
            except (Problem, OSError) as error:
                self.say(explain(error), "error")

        (owner or self).run_worker(guarded(), group=group or "default")

    def say(self, text: str, level: events.Level = "info") -> None:
        self.chat.following = True
        self.show(events.Notice(text, level))

    def show(self, event: events.Event) -> None:
        if not self.is_running:
            return
        self.stream.show(event)
        if isinstance(event, events.Token):
            return
        self.chat.show(event)
        self.files.show(event, self.calls.show(event))
        if isinstance(event, events.ContextUse):
            self.status.measure(event.used, event.window)
        elif isinstance(event, events.ModelChosen):
            self.status.tell(model=event.model)
            self.sidebar.chosen = event
            self.sidebar.redraw()

    def replay(self, history: Iterable[events.Event]) -> None:
        for pane in (self.chat, self.calls, self.files, self.stream):
            pane.clear()
            pane.changed()
        for event in history:
            for call in event.calls if isinstance(event, events.Reply) else ():
                self.show(events.CallRead(call))
            self.show(event)

    def use_theme(self, name: str) -> None:
        self.palette = themes.load(name)
        self.register_theme(self.palette.textual_theme)
        self.theme = self.palette.textual_theme.name
        for screen in self.screen_stack:
            for pages in screen.query(Pages):
                pages.paint()

    def _reload_theme(self) -> None:
        try:
            self.use_theme(self.palette.name)
        except Problem as problem:
            self.say(str(problem), "error")

    def arrange(self) -> None:
        zoomed, wide = self._zoomed, self.size.width >= WIDE
        self._panes.set_class(zoomed is not None, "zoomed")
        for pane in (self.sidebar, *self._side.children):
            pane.display = pane is zoomed or (wide and not zoomed)
        self._side.display = any(pane.display for pane in self._side.children)
        self._middle.display = zoomed in (None, self.chat, self.review)
        self.chat.display = zoomed is not self.review
        self.review.display = self.review.waiting

    def on_resize(self, event: terminal.Resize) -> None:
        self.call_after_refresh(self.arrange)

    def _go_to(self, widget: Widget, zoomed: Widget | None) -> None:
        self._zoomed = zoomed
        self.arrange()
        self.screen_stack[0].set_focus(widget)

    def focus_prompt(self) -> None:
        self._go_to(self.prompt, self._zoomed if self._zoomed is self.chat else None)

    def focus_review(self) -> None:
        self._go_to(self.review.view, self._zoomed if self._zoomed is self.review else None)

    def review_opened(self) -> None:
        self.arrange()
        self.review.guard.arm()
        self.driver.report()
        if not self.app_focus and self.launch.config.settings.notify:
            self.bell()

    def review_closed(self) -> None:
        # The next review of a set follows at once, and should find the screen as this one left it.
        def close() -> None:
            if not self.review.waiting:
                self.focus_prompt() if self.review.view.has_focus else self.arrange()
                self.driver.report()

        if self.is_running:
            self.set_timer(0.12, close)

    async def on_event(self, event: terminal.Event) -> None:
        if isinstance(event, terminal.Key | terminal.Paste) and not event.is_forwarded:
            if self.focused is not self.review.view:
                if len(self.screen_stack) == 1:
                    self.review.guard.typed()
            elif isinstance(event, terminal.Paste):
                self.review.guard.typed()
                self.focus_prompt()
            elif self.review.guard.intercept(event):
                return
            elif self.focused is self.review.view and (
                bound := self.screen.active_bindings.get(event.key)
            ):
                # At once, so that the keys typed after `n` find the box for the reason.
                await self.run_action(bound.binding.action, bound.node)
                return
        await super().on_event(event)

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        for name, about in self.driver.commands.listing():
            yield SystemCommand(name, about, lambda name=name: self.action_command(name[1:]))

    def on_prompt_sent(self, message: Prompt.Sent) -> None:
        self.chat.following = True
        self.spawn(self.driver.submit(message.text))

    def on_listing_chosen(self, message: Listing.Chosen) -> None:
        match item := message.item:
            case CallItem() | TaskItem():
                self.push_screen(
                    dialogs.Viewer(
                        item.record.tool if isinstance(item, CallItem) else "Task", item.whole
                    )
                )
            case FileItem() | ProposalItem():
                self.push_screen(dialogs.Viewer(item.path, item.parts))
            case Choice():
                self.prompt.action_complete()

    def on_sidebar_asked(self, message: Sidebar.Asked) -> None:
        self.spawn(self.driver.models.perform(message.action, message.model))

    def on_call_tree_undo_asked(self, message: CallTree.UndoAsked) -> None:
        self.spawn(self.driver.past.undo_call(message.call_id))

    def on_files_revert_asked(self, message: Files.RevertAsked) -> None:
        self.spawn(self.driver.past.revert(message.item))

    def on_files_changed_on_disk(self, message: Files.ChangedOnDisk) -> None:
        self.review.changed_on_disk(message.path)
        if isinstance(self.screen, dialogs.Viewer):
            self.screen.reload()

    def action_command(self, line: str) -> None:
        if len(self.screen_stack) == 1:
            self.spawn(self.driver.commands.run(line))

    def action_interrupt(self) -> None:
        if self.prompt.close_completions():
            return
        if self._zoomed or self.focused not in (self.prompt, self.review.view):
            self._go_to(self.review.view if self.review.waiting else self.prompt, None)
        else:
            self.driver.interrupt()

    def action_pane(self, name: str) -> None:
        if len(self.screen_stack) > 1:
            return
        pane = self.screen_stack[0].get_widget_by_id(name)
        if pane.has_focus:
            self.focus_prompt()
        else:
            self._go_to(pane, pane if self._zoomed or self.size.width < WIDE else None)

    def action_zoom(self) -> None:
        focused = self.focused or self.prompt
        if self.review.waiting and focused in (self.prompt, self.review.view):
            self._go_to(self.review.view, None if self._zoomed else self.review)
        elif self._zoomed and self.size.width < WIDE:
            self._go_to(self.prompt, None)
        else:
            self._go_to(
                focused, None if self._zoomed else self.chat if focused is self.prompt else focused
            )

    def action_thinking(self) -> None:
        self.chat.toggle_thinking()

    def action_scroll_chat(self, pages: int) -> None:
        self.chat.action_page(pages)

    def action_hurry(self) -> None:
        self.driver.conversation.hurry.set()

    def action_attach(self) -> None:
        self.driver.commands.attach_output()

    def action_background(self) -> None:
        if job := self.driver.conversation.jobs.foreground:
            job.to_background()

    def action_edit_prompt(self) -> None:
        async def edit() -> None:
            if (text := editor.edit(self, self.prompt.text, "message.md")) is not None:
                self.prompt.fill(text.rstrip("\n"))

        self.spawn(edit())
