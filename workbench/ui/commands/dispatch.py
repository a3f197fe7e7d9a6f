"""Carrying out what is typed: a message, a `!command`, or a command from the session's table."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from typing import cast

from workbench import config
from workbench.models.ollama import KEEP_ALIVE_MINUTES
from workbench.problem import Problem
from workbench.session import commands
from workbench.session.path_completion import PathCompleter
from workbench.session.prompt_history import PromptHistory
from workbench.session.session import Mode
from workbench.ui import dialogs, themes
from workbench.ui.commands import code_review, help, inspector
from workbench.ui.commands.controls import Controls
from workbench.ui.commands.going_back import GoingBack
from workbench.ui.commands.messages import Messages
from workbench.ui.commands.models import ModelActions
from workbench.ui.commands.queueing import Queueing
from workbench.ui.panes import welcome
from workbench.ui.review import trial_view
from workbench.ui.widgets import blocks
from workbench.ui.widgets.diff_view import Part
from workbench.ui.widgets.listing import Choice, in_columns

Action = Callable[[str], Awaitable[object]]
_KEEP_LOADED_SECONDS = KEEP_ALIVE_MINUTES * 60 / 3
_NEXT_MODE: dict[Mode, Mode] = {"review": "plan", "plan": "draft", "draft": "review"}
# They lead the menu until the user's own habits do.
_MOST_USED = ("/new", "/undo", "/diff", "/commit", "/review", "/model", "/resume", "/help")


class Commands:
    def __init__(self, controls: Controls) -> None:
        self.controls, self.session = controls, controls.session
        self._app, self._panes, self._say = controls.app, controls.panes, controls.say
        self.models = ModelActions(controls)
        self.messages = Messages(controls, self.models)
        self.going_back = GoingBack(controls, self.models, self.messages)
        self._typed = PromptHistory(controls.launch.root)
        self._paths = PathCompleter(self.session.workspace)
        self._panes.prompt.completer = self._complete
        app, session, back = self._app, self.session, self.going_back
        # The commands that only the screen has.
        self._own: dict[str, Action] = {
            "help": self._help,
            "new": self._new,
            "resume": back.resume,
            "dialect": self.models.choose_dialect,
            "retry": back.retry,
            "rewind": back.rewind,
            "diff": self._diff,
            "queue": Queueing(controls, self.models, back).command,
            "context": lambda _: inspector.show_context(app, session),
            "inspect": lambda _: inspector.show_prompt(app, session),
            "permissions": self._permissions,
            "jobs": self._jobs,
            "search": self._search,
            "copy": self._copy,
            "export": self._export,
            "theme": self._theme,
            "setup": self.models.set_up,
            "quit": lambda _: app.action_quit(),
        }
        # Where an editor needs an argument, the screen asks for it in a dialog.
        self._dialogs: dict[str, Action] = {
            "model": self.models.use,
            "pin": lambda _: self._pick_file("pin"),
            "drop": lambda _: self._pick_file("drop"),
            "trial": self._offer_trials,
            "undo": back.undo,
        }

    async def open(self) -> None:
        controls = self.controls
        self._app.set_interval(_KEEP_LOADED_SECONDS, lambda: self._panes.spawn(self._keep_loaded()))
        async with controls.input_lock:
            try:
                self._panes.prompt.earlier[:0] = await self._typed.load()
                await self.session.open()
                await self._welcome()
                self._panes.spawn(controls.find_branch())
                await self.models.connect()
            finally:
                controls.report()
        await self.models.refresh()

    async def _welcome(self) -> None:
        if not self.session.messages:
            controls, saved = self.controls, await self.session.conversations()
            last = saved[0].title if saved else ""
            self._panes.chat.welcome(
                welcome.blocks(controls.launch.root.name, controls.keymap, last)
            )

    async def _new(self, _: str) -> None:
        await self.going_back.load()
        await self._welcome()

    async def next_mode(self) -> None:
        """Draft mode is passed over where there is no sandbox."""
        async with self.controls.input_lock:
            mode = _NEXT_MODE[self.session.mode]
            if mode == "draft":
                try:
                    await self.session.review.require_sandbox()
                except Problem as problem:
                    self._app.notify(f"No draft mode. {problem}", markup=False)
                    mode = _NEXT_MODE[mode]
            self.session.set_mode(mode)
            self.controls.report()

    async def _keep_loaded(self) -> None:
        """A long review or a pause for thought should not cost a reload."""
        if self._panes.review.waiting or self._panes.review.guard.idle_seconds < 3600:
            await self.session.keep_loaded()

    async def submit(self, text: str) -> None:
        async with self.controls.input_lock:
            self._panes.spawn(self._typed.add(text))
        if not text.startswith("!"):
            await self.run(text)
        elif command := text[1:].strip():
            await self.messages.shell(command)

    def listing(self) -> list[tuple[str, str]]:
        """The commands, those that were typed most often in this project first."""
        table = commands.table(self.session, on_screen=True)
        typed = (
            text.split(maxsplit=1)[0] for text in self._panes.prompt.earlier if text[:1] == "/"
        )
        uses = Counter(f"/{table[word[1:]].name}" for word in typed if word[1:] in table)
        abouts = {f"/{name}": found.about for name, found in table.items() if name == found.name}
        names = sorted(dict.fromkeys([*_MOST_USED, *abouts]), key=lambda name: -uses[name])
        return [(name, abouts[name]) for name in names]

    async def run(self, text: str) -> None:
        """Carry out a slash command, or send any other text to the model."""
        try:
            async with self.controls.input_lock:
                found = await commands.parse(self.session, text, on_screen=True)
        except Problem:
            self._panes.prompt.give_back(text)
            raise
        if not found:
            await self.messages.send(text)
            return
        command, argument = found
        if command is commands.REVIEW:
            await code_review.show(self.controls, self.messages, argument)
        elif not command.run:
            await self._own[command.name](argument)
        elif not argument and command.name in self._dialogs:
            await self._dialogs[command.name]("")
        else:
            await self._run_shared(command, argument)

    async def _run_shared(self, command: commands.SlashCommand, argument: str) -> None:
        controls, session = self.controls, self.session
        wait = controls.follow if command.slow else controls.follow_locked
        try:
            answer = await wait(commands.run(session, command, argument))
        except Problem:
            if argument:
                self._panes.prompt.give_back(f"/{command.name} {argument}")
            raise
        if answer.note:
            self._say(answer.note)
        controls.report()
        if answer.message:
            await self.messages.send(answer.message)
        elif session.model and not session.busy:
            session.warm()

    async def _complete(self, word: str) -> list[Choice]:
        if word.startswith("/"):
            table = commands.table(self.session, on_screen=True)
            aliases = [
                (f"/{name}", found.about) for name, found in table.items() if name != found.name
            ]
            entries = self.listing() + (aliases if word != "/" else [])
            # An exact name comes first, since Enter takes the first.
            entries.sort(key=lambda entry: entry[0] != word.lower())
            return in_columns(entry for entry in entries if entry[0].startswith(word.lower()))
        paths = await self._paths.paths(word[1:])
        return [Choice(f'@"{path}"' if " " in path else f"@{path}") for path in paths]

    async def _pick_file(self, verb: str) -> None:
        if not (files := self.session.context.files()):
            raise Problem("No file is in the context. To pin one, type /pin @ and its name.")
        choices = [(f.name, f"{f.tokens:,} tokens{', pinned' if f.pinned else ''}") for f in files]
        picked = await dialogs.choose(self._app, f"Pick a file to {verb}", choices)
        if picked is not None:
            await self.run(f"/{verb} {files[picked].name}")

    async def _offer_trials(self, _: str) -> None:
        if self.session.review.trials_on:
            await self._run_shared(commands.table(self.session, on_screen=True)["trial"], "")
        elif await trial_view.turn_on(self._app, self.session.review):
            self._say("Each change is now tested while you review it.")

    async def _search(self, text: str) -> None:
        await dialogs.show(self._app, dialogs.Search(self._panes.chat, text))

    async def _help(self, _: str) -> None:
        shown = help.pages(self.controls.keymap, self.listing())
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

    async def _permissions(self, _: str) -> None:
        if not (granted := await asyncio.to_thread(self.session.review.granted)):
            self._say("Nothing is allowed in advance: each write and command is reviewed.")
            return
        choices = [(grant.text, f"this {grant.scope}") for grant in granted]
        picked = await dialogs.choose(self._app, "Pick a rule to revoke", choices)
        if picked is not None:
            await asyncio.to_thread(granted[picked].revoke)
            self._say(f"Revoked: {granted[picked].text}.")
            await self.controls.read_rules()

    async def _jobs(self, _: str) -> None:
        app = self._app
        if not (jobs := list(self.session.processes.background.values())):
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
                follows=True,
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
