"""The one list of commands, behind both `/name` and the palette."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import cast

from workbench import config
from workbench.models.ollama import KEEP_ALIVE_MINUTES
from workbench.problem import Problem, nearest
from workbench.session.typed import TypedHistory
from workbench.ui import dialogs, themes
from workbench.ui.commands import inspector, pins, sandbox
from workbench.ui.commands.completion import Completer
from workbench.ui.commands.controls import Controls
from workbench.ui.commands.going_back import GoingBack
from workbench.ui.commands.messages import Messages
from workbench.ui.commands.models import ModelActions
from workbench.ui.commands.planning import Planning
from workbench.ui.widgets import blocks
from workbench.ui.widgets.diff_view import Part
from workbench.visible import counted

Action = Callable[[str], Awaitable[object]]
_NAME = re.compile(r"/([\w-]+)(\s|$)")  # a message may also start with a path, such as /etc/hosts
_KEEP_LOADED_SECONDS = KEEP_ALIVE_MINUTES * 60 / 3


class Commands:
    def __init__(self, controls: Controls) -> None:
        self.controls, self.session = controls, controls.session
        self._app, self._panes, self._say = controls.app, controls.panes, controls.say
        self.models = ModelActions(controls)
        self.messages = Messages(controls, self.models)
        self.going_back = GoingBack(controls, self.models, self.messages)
        self._planning = Planning(controls, self.messages)
        self._typed = TypedHistory(controls.launch.root)
        self._panes.prompt.completer = Completer(self.session.workspace, self.listing).choices

    async def open(self) -> None:
        controls = self.controls
        self._app.set_interval(_KEEP_LOADED_SECONDS, lambda: self._panes.spawn(self._keep_loaded()))
        async with controls.settling:
            try:
                self._panes.prompt.earlier[:0] = await self._typed.load()
                await self.session.open()
                if not self.session.messages:
                    self._say(
                        f"Working in {controls.launch.root.name}. You review each write and "
                        f"command. {controls.keymap.label('app_help')} lists the keys."
                    )
                await self.models.connect()
            finally:
                controls.report()
        await self.models.refresh()

    async def _keep_loaded(self) -> None:
        """A long review or a pause for thought should not cost a reload."""
        if self._panes.review.waiting or self._panes.review.guard.idle_seconds < 3600:
            await self.session.keep_loaded()

    async def submit(self, text: str) -> None:
        async with self.controls.settling:
            self._panes.spawn(self._typed.add(text))
        if _NAME.match(text):
            await self.run(text[1:])
        elif not text.startswith("!"):
            await self.messages.send(text)
        elif command := text[1:].strip():
            await self.messages.shell(command)

    def _all(self) -> dict[str, tuple[str, Action]]:
        app, session, back = self._app, self.session, self.going_back
        built_in: dict[str, tuple[str, Action]] = {
            "help": ("List the keys and commands", self._help),
            "new": ("Start a new conversation", lambda _: back.load()),
            "resume": ("Take up an earlier conversation", back.resume),
            "model": ("Switch model", self.models.use),
            "dialect": ("Choose how calls are asked for", self.models.choose_dialect),
            "plan": ("Turn plan mode, which only reads, on or off", self._planning.toggle),
            "go": ("Accept the plan and go", self._planning.accept),
            "draft": (
                "Let the model work sealed, then review it all; also `review` or `discard`",
                partial(sandbox.draft, self.controls, self.messages),
            ),
            "trial": ("Turn trying each change on or off", partial(sandbox.trial, self.controls)),
            "undo": ("Take back the last task's file changes", lambda _: back.undo()),
            "redo": ("Put back what undo took", back.redo),
            "retry": ("Try the last turn again; name a model to switch", back.retry),
            "rewind": ("Go back to an earlier message", back.rewind),
            "diff": ("Show all changes of this conversation", self._diff),
            "commit": ("Propose a git commit of this conversation's changes", self._commit),
            "compact": ("Summarise to make room; add what the summary must keep", self._compact),
            "pin": ("Keep a file in the context", partial(pins.pin, self.controls)),
            "drop": ("Take a file out of the context", partial(pins.drop, self.controls)),
            "context": (
                "Show what fills the context",
                lambda _: inspector.show_context(app, session),
            ),
            "inspect": (
                "Show the template, request and prompt",
                lambda _: inspector.show_prompt(app, session),
            ),
            "permissions": ("List and revoke what is allowed", self._permissions),
            "jobs": ("Read or stop background commands", self._jobs),
            "search": ("Search the chat", self._search),
            "copy": ("Copy the last answer; `code` for its last code block", self._copy),
            "export": ("Save the conversation as Markdown", self._export),
            "theme": ("Choose a theme", self._theme),
            "setup": ("Get Ollama and a model ready", self.models.set_up),
            "quit": ("Quit", lambda _: app.action_quit()),
        }
        custom: dict[str, tuple[str, Action]] = {
            name: (f"Send {path.name}", partial(self._custom, name))
            for name, path in session.custom_commands().items()
            if name not in built_in
        }
        return built_in | custom

    def listing(self) -> list[tuple[str, str]]:
        return [(f"/{name}", about) for name, (about, _) in self._all().items()]

    async def run(self, line: str) -> None:
        name, argument = [*line.split(maxsplit=1), ""][:2]
        commands = self._all()
        if name.lower() not in commands:
            self._panes.prompt.give_back(f"/{line}")
            raise Problem(f"There is no command /{name}. {nearest(name, commands)}")
        await commands[name.lower()][1](argument.strip())

    async def _custom(self, name: str, argument: str) -> None:
        await self.messages.send(self.session.expand(name, argument))

    async def _search(self, text: str) -> None:
        await dialogs.show(self._app, dialogs.Search(self._panes.chat, text))

    async def _help(self, _: str) -> None:
        shown = blocks.plain(
            f"To change a key, set its name under [keys] in {config.settings_file()}.", "muted"
        )
        for group, lines in self.controls.keymap.listing().items():
            shown += blocks.heading(group.capitalize()) + blocks.plain("\n".join(lines), exact=True)
        lines = [f"{name:<19} {about}" for name, about in self.listing()]
        lines += [
            f"{'@path  @path:10-40':<19} Attach a file, some lines, a folder/ or an image",
            f"{'!command':<19} Run your own command",
        ]
        shown += blocks.heading("Commands") + blocks.plain("\n".join(lines), exact=True)
        await dialogs.show(self._app, dialogs.Viewer("Help", lambda: shown))

    async def _diff(self, _: str) -> None:
        items = list(self._panes.files.files.values())

        def parts() -> Iterator[Part]:
            for item in items:
                if item.file.differs():
                    yield from (*blocks.heading(item.path), *item.parts())

        if not await asyncio.to_thread(any, (item.file.differs() for item in items)):
            raise Problem("No file differs from how this conversation found it.")
        await dialogs.show(self._app, dialogs.Viewer("All changes", parts))

    async def _commit(self, message: str) -> None:
        await self.controls.follow(self.session.commit(message))

    async def _compact(self, focus: str) -> None:
        await self.controls.follow(self.session.compact(focus))
        self.session.warm()

    async def _permissions(self, _: str) -> None:
        permissions = self.session.permissions
        if not (rules := permissions.rules()):
            self._say("Nothing is allowed in advance: each write and command is reviewed.")
            return
        picked = await dialogs.choose(
            self._app, "Pick a rule to revoke", [(str(r), f"this {s}") for s, r in rules]
        )
        if picked is not None:
            await asyncio.to_thread(permissions.revoke, *rules[picked])
            self._say(f"Revoked: {rules[picked][1]}.")

    async def _jobs(self, _: str) -> None:
        app = self._app
        if not (jobs := list(self.session.jobs.background.values())):
            self._say("No command is in the background.")
            return
        choices = [
            (f"{job.number}  {job.command}", "running" if job.running else "ended") for job in jobs
        ]
        if (picked := await dialogs.choose(app, "Background commands", choices)) is not None:
            job = jobs[picked]
            viewer = dialogs.Viewer(
                job.command,
                lambda: blocks.plain(job.output.digest(), exact=True),
                "stop it" if job.running else "",
            )
            timer = app.set_interval(1, viewer.reload)
            try:
                if await dialogs.show(app, viewer):
                    await job.stop()
            finally:
                timer.stop()
            self.controls.report()

    async def _copy(self, what: str) -> None:
        chat = self._panes.chat
        if not (text := chat.last_code if what else chat.last_answer):
            raise Problem(f"There is no {'code block' if what else 'answer'} to copy yet.")
        self._app.copy_to_clipboard(text)
        self._app.notify(f"Copied {counted(len(text), 'character')}.", timeout=2)

    async def _export(self, path: str) -> None:
        self._say(f"Saved the conversation as {await self.session.export(path)}")

    async def _theme(self, name: str) -> None:
        themed, names = cast(themes.Themed, self._app), list(themes.available())
        if not name:
            choices = [(n, "in use" if n == themed.palette.name else "") for n in names]
            picked = await dialogs.choose(self._app, "Theme", choices)
            name = "" if picked is None else names[picked]
        if name:
            themed.use_theme(name)
            await asyncio.to_thread(config.remember, "theme", themed.palette.name)
