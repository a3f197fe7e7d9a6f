"""The app. It wires the panes to each other and to the commands, and does nothing else."""

import asyncio
import gc
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, cast

from rich.console import RenderableType
from textual import events as terminal
from textual.app import App, ComposeResult, SystemCommand
from textual.binding import Binding
from textual.dom import DOMNode
from textual.screen import Screen
from textual.worker import WorkerFailed

from workbench import system
from workbench.problem import Problem
from workbench.session.launch import Launch
from workbench.ui import clipboard, dialogs, editor, themes
from workbench.ui.dialogs.frame import Dialog
from workbench.ui.dialogs.queue_inbox import QueueInbox
from workbench.ui.keys import Keymap
from workbench.ui.layout import Layout
from workbench.ui.panes.call_tree import CallItem, CallTree, TaskItem
from workbench.ui.panes.files import FileItem, Files, ProposalItem
from workbench.ui.panes.prompt import Prompt
from workbench.ui.panes.sidebar import Sidebar
from workbench.ui.review.findings import Findings
from workbench.ui.review.panel import ReviewPanel
from workbench.ui.widgets.diff_view import DiffView
from workbench.ui.widgets.listing import Choice, Listing
from workbench.ui.widgets.pages import Pages
from workbench.visible import counted
from workbench.workspace import watcher
from workbench.workspace.paths import Workspace

if TYPE_CHECKING:
    from workbench.ui.commands.dispatch import Commands


class WorkbenchApp(App[None]):
    TITLE = "Workbench"
    CSS_PATH = "app.tcss"
    AUTO_FOCUS = "#prompt"
    BINDINGS = [
        Binding("f1", "command('help')", "Help", id="app_help"),
        Binding("escape", "interrupt", "Interrupt, or go back to the prompt", id="app_interrupt"),
        Binding("ctrl+q", "quit", "Quit", id="app_quit", priority=True),
        Binding("ctrl+p", "command_palette", "Command palette", id="app_palette"),
        Binding("f2", "pane('models')", "Go to Models, or hide it", id="app_models", priority=True),
        Binding(
            "f3", "pane('calls')", "Go to Tool calls, or hide it", id="app_calls", priority=True
        ),
        Binding("f4", "pane('files')", "Go to Files, or hide it", id="app_files", priority=True),
        Binding("f5", "pane('stream')", "Go to Stream, or hide it", id="app_stream", priority=True),
        Binding("ctrl+o", "zoom", "Fill the screen with this pane", id="app_zoom"),
        Binding("f6", "command('inspect')", "Inspect the prompt", id="app_inspect", priority=True),
        Binding("f7", "command('copy')", "Copy the last answer", id="app_copy", priority=True),
        Binding("f8", "command('copy code')", "Copy the last code block", id="app_copy_code"),
        Binding("f9", "thinking", "Fold or unfold thinking and steps", id="app_thinking"),
        Binding("ctrl+f", "command('search')", "Search the chat", id="app_search", priority=True),
        Binding("ctrl+t", "hurry", "Stop thinking and act", id="app_act"),
        Binding("ctrl+l", "background", "Leave the command running", id="app_background"),
        Binding("ctrl+s", "attach", "Send a crash, or attach a !command's output", id="app_attach"),
    ]

    def __init__(self, launch: Launch) -> None:
        super().__init__()
        self.launch, settings = launch, launch.config.settings
        owners: list[type[DOMNode]] = [
            WorkbenchApp, Prompt, ReviewPanel, DiffView, Pages, Listing, CallTree, Files, Sidebar,
            Dialog, dialogs.Viewer, dialogs.EditText, QueueInbox, Findings,
        ]  # fmt: skip
        self.keymap = Keymap(owners, settings.keys)
        self.palette = themes.load(settings.theme)
        self.register_theme(self.palette.textual_theme)
        self.theme = self.palette.textual_theme.name
        self.panes = Layout(self, Workspace(launch.root, settings.encoding), self._review_changed)
        self._commands: Commands | None = None

    def compose(self) -> ComposeResult:
        yield self.panes.columns
        yield self.panes.status

    @property
    def commands(self) -> "Commands":
        if not self._commands:
            # They bring in the session, which is slow to import, so not before the first frame.
            from workbench.ui.commands.controls import Controls
            from workbench.ui.commands.dispatch import Commands

            self._commands = Commands(Controls(self, self.panes, self.launch))
            self.panes.spawn(self._commands.open())
        return self._commands

    def on_mount(self) -> None:
        if self.keymap.own:
            self.set_keymap(self.keymap.own)
        self.panes.arrange()
        for number in system.stop_signals():
            with suppress(ValueError, RuntimeError):  # not on the main thread
                asyncio.get_running_loop().add_signal_handler(number, self.exit)

    def on_ready(self) -> None:
        self.panes.spawn(self._start())

    async def _start(self) -> None:
        for name in ("workbench.ui.commands.dispatch", "httpcore", "watchfiles"):
            await asyncio.to_thread(import_module, name)  # keys echo meanwhile
        _ = self.commands
        gc.freeze()
        gc.set_threshold(10_000)  # a full collection holds up the keys, so make them rare
        gc.enable()
        await watcher.watch({themes.user_folder()}, lambda _: self._reload_theme())

    async def on_unmount(self) -> None:
        try:
            if self._commands:
                await self._commands.session.close()
        except Exception as error:  # or Textual would stop half way through restoring the terminal
            self._handle_exception(error)

    @property
    def conversation_to_resume(self) -> str:
        """Its id, or nothing if no message was sent."""
        session = self._commands.session if self._commands else None
        return session.id if session and session.messages else ""

    @property
    def fault(self) -> Exception | None:
        """What crashed the screen. Whoever ran it reports that, in place of Textual."""
        return self._exception

    def _handle_exception(self, error: Exception) -> None:
        cause = error.error if isinstance(error, WorkerFailed) else error
        self._exception = self._exception or cast(Exception, cause)
        self._exception_event.set()
        super().panic()

    def panic(self, *renderables: RenderableType) -> None:
        """Textual's input thread reports its crash here, as a traceback to be drawn."""
        lines = (line for part in renderables for line in self.console.render_lines(part))
        error = RuntimeError("Could not read from the terminal.")
        error.add_note("\n".join("".join(segment.text for segment in line) for line in lines))
        self._handle_exception(error)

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
            self.panes.say(str(problem), "error")

    def on_resize(self) -> None:
        self.call_after_refresh(self.panes.arrange)

    def _review_changed(self) -> None:
        self.commands.controls.report()
        if self.panes.review.waiting and not self.app_focus and self.launch.config.settings.notify:
            self.bell()

    async def on_event(self, event: terminal.Event) -> None:
        if not await self.panes.review.guard.takes(event):
            await super().on_event(event)

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        for name, about in self.commands.listing():
            yield SystemCommand(name, about, lambda name=name: self.action_command(name[1:]))

    def on_prompt_sent(self, message: Prompt.Sent) -> None:
        self.panes.chat.following = True
        self.panes.spawn(self.commands.submit(message.text))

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
                self.panes.prompt.take_choice()

    def on_sidebar_asked(self, message: Sidebar.Asked) -> None:
        self.panes.spawn(self.commands.models.perform(message.action, message.model))

    def on_call_tree_undo_asked(self, message: CallTree.UndoAsked) -> None:
        self.panes.spawn(self.commands.going_back.undo(message.call_id))

    def on_files_revert_asked(self, message: Files.RevertAsked) -> None:
        self.panes.spawn(self.commands.going_back.revert(message.file))

    def on_files_changed_on_disk(self, message: Files.ChangedOnDisk) -> None:
        self.panes.spawn(self.panes.review.changed_on_disk(message.paths))
        if isinstance(self.screen, dialogs.Viewer):
            self.screen.reload()

    def action_command(self, line: str) -> None:
        if len(self.screen_stack) == 1:
            self.panes.spawn(self.commands.run(f"/{line}"))

    def action_interrupt(self) -> None:
        if not self.panes.step_back() and not self.commands.session.review.stop_answer():
            self.commands.session.cancel()

    def action_pane(self, name: str) -> None:
        if len(self.screen_stack) == 1:
            self.panes.toggle_pane(name)

    def action_zoom(self) -> None:
        self.panes.toggle_zoom()

    def action_thinking(self) -> None:
        self.panes.chat.toggle_details()

    def action_scroll_chat(self, pages: int) -> None:
        self.panes.chat.action_page(pages)

    def action_next_mode(self) -> None:
        self.panes.spawn(self.commands.next_mode())

    def copy_to_clipboard(self, text: str) -> None:
        super().copy_to_clipboard(text)  # It asks the terminal, which never says if it obeyed.

        async def copy() -> None:
            size = counted(len(text), "character")
            if await asyncio.to_thread(clipboard.copy, text):
                self.notify(f"Copied {size}.", timeout=2)
            else:
                self.notify(f"Asked the terminal to copy {size}. Not every terminal does.")

        self.panes.spawn(copy())

    def on_app_focus(self) -> None:
        if self._commands:  # The user may have switched branches in another window.
            self.panes.spawn(self._commands.controls.find_branch())

    def action_hurry(self) -> None:
        self.commands.session.inbox.hurry.set()

    def action_attach(self) -> None:
        self.commands.messages.attach_output()

    def action_search_typed(self) -> None:
        self.panes.spawn(self.commands.messages.search_typed())

    def action_accept_plan(self) -> None:
        self.action_command("go")

    def action_background(self) -> None:
        self.commands.session.processes.to_background()

    def action_edit_prompt(self) -> None:
        async def edit() -> None:
            text = await editor.edit(self, self.panes.prompt.message, "message.md")
            if text is not None:
                self.panes.prompt.fill(text.rstrip("\n"))

        self.panes.spawn(edit())
