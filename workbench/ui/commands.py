"""The one list of commands, behind both `/name` and the palette."""

import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from workbench import config
from workbench.agent import briefing
from workbench.context import compaction
from workbench.events import Attachment
from workbench.problem import Problem, nearest
from workbench.session import commit, custom_commands, export
from workbench.ui import blocks, dialogs, inspector, themes
from workbench.ui.diff_view import Part
from workbench.ui.search import Search
from workbench.visible import counted, one_line

if TYPE_CHECKING:
    from workbench.ui.app import WorkbenchApp

Action = Callable[[str], Awaitable[object]]
_NAME = re.compile(r"/([\w-]+)(\s|$)")


class Commands:
    def __init__(self, app: "WorkbenchApp") -> None:
        self._app = app
        self._last_output: Attachment | None = None

    def _all(self) -> dict[str, tuple[str, Action]]:
        app, driver = self._app, self._app.driver
        built_in: dict[str, tuple[str, Action]] = {
            "help": ("List the keys and commands", self._help),
            "new": ("Start a new conversation", lambda _: driver.start_over()),
            "resume": ("Take up an earlier conversation", driver.past.resume),
            "model": ("Switch model", driver.models.use),
            "dialect": ("Choose how calls are asked for", driver.models.choose_dialect),
            "plan": ("Turn plan mode, which only reads, on or off", self._plan),
            "undo": ("Take back the last task's file changes", driver.past.undo),
            "redo": ("Put back what undo took", driver.past.redo),
            "retry": ("Try the last turn again; name a model to switch", driver.past.retry),
            "rewind": ("Go back to an earlier message", driver.past.rewind),
            "diff": ("Show all changes of this conversation", self._diff),
            "commit": ("Propose a git commit of the last task's files", self._commit),
            "compact": ("Summarise the conversation to make room", self._compact),
            "context": ("Show what fills the context", lambda _: inspector.show_context(app)),
            "inspect": (
                "Show the template, request and prompt",
                lambda _: inspector.show_prompt(app),
            ),
            "permissions": ("List and revoke what is allowed", self._permissions),
            "jobs": ("Read or stop background commands", self._jobs),
            "search": ("Search the chat", lambda text: dialogs.show(app, Search(app.chat, text))),
            "copy": ("Copy the last answer; `code` for its last code block", self._copy),
            "export": ("Save the conversation as Markdown", self._export),
            "theme": ("Choose a theme", self._theme),
            "setup": ("Get Ollama and a model ready", driver.models.set_up),
            "quit": ("Quit", lambda _: app.action_quit()),
        }
        custom: dict[str, tuple[str, Action]] = {
            name: (f"Send {path.name}", partial(self._custom, name))
            for name, path in custom_commands.available(app.workspace).items()
            if name not in built_in
        }
        return built_in | custom

    def listing(self) -> list[tuple[str, str]]:
        return [(f"/{name}", about) for name, (about, _) in self._all().items()]

    def is_command(self, text: str) -> bool:
        """A message may also start with a path, such as /etc/hosts."""
        return _NAME.match(text) is not None

    async def run(self, line: str) -> None:
        name, argument = [*line.split(maxsplit=1), ""][:2]
        commands = self._all()
        if name.lower() not in commands:
            self._app.prompt.give_back(f"/{line}")
            raise Problem(f"There is no command /{name}. {nearest(name, commands)}")
        await commands[name.lower()][1](argument.strip())

    async def shell(self, command: str) -> None:
        """`!command`: the user's own, so it needs no review."""
        app, conversation = self._app, self._app.driver.conversation

        async def run() -> None:
            app.say(f"$ {command}")
            limit = briefing.spare_bytes(conversation, 0.4) if conversation.active else 16_000
            output = (await commit.run_own_command(conversation, command, limit)).output
            label = app.keymap.label("app_attach")
            status = output.partition("\n")[0]
            app.say(f"{status} {label} attaches its output to your next message.")
            self._last_output = Attachment(f"Output of `{one_line(command, 80)}`", output)

        if command:
            await app.driver.occupy(run())

    def attach_output(self) -> None:
        attachment, self._last_output = self._last_output, None
        if attachment:
            self._app.driver.conversation.held.append(attachment)
        self._app.say(
            f"{attachment.label} goes with your next message."
            if attachment
            else "Run a !command first."
        )

    async def _custom(self, name: str, argument: str) -> None:
        await self._app.driver.send(custom_commands.expand(self._app.workspace, name, argument))

    async def _help(self, _: str) -> None:
        shown = blocks.plain(
            f"To change a key, set its name under [keys] in {config.settings_file()}.", "muted"
        )
        for group, lines in self._app.keymap.listing().items():
            shown += blocks.heading(group.capitalize()) + blocks.plain("\n".join(lines), exact=True)
        lines = [f"{name:<19} {about}" for name, about in self.listing()]
        lines += [
            f"{'@path  @path:10-40':<19} Attach a file, some lines, a folder/ or an image",
            f"{'!command':<19} Run your own command",
        ]
        shown += blocks.heading("Commands") + blocks.plain("\n".join(lines), exact=True)
        await dialogs.show(self._app, dialogs.Viewer("Help", lambda: shown))

    async def _plan(self, text: str) -> None:
        driver = self._app.driver
        planning = driver.conversation.planning = bool(text) or not driver.conversation.planning
        self._app.say(
            "Plan mode: the model can only read. /plan ends it."
            if planning
            else "Plan mode is off."
        )
        driver.report()
        if text:
            await driver.send(text)

    async def _diff(self, _: str) -> None:
        def parts() -> list[Part]:
            files = self._app.files.files.values()
            return [
                part
                for file in files
                if file.differs
                for part in (*blocks.heading(file.path), *file.parts())
            ]

        if not parts():
            raise Problem("No file differs from how this conversation found it.")
        await dialogs.show(self._app, dialogs.Viewer("All changes", parts))

    async def _commit(self, message: str) -> None:
        await self._app.driver.occupy(commit.commit(self._app.driver.conversation, message))

    async def _compact(self, _: str) -> None:
        driver = self._app.driver
        if not driver.conversation.history.entries:
            raise Problem("There is nothing to summarise yet.")
        await driver.occupy(compaction.summarise(driver.conversation, keep_last=False))
        driver.model_changed()

    async def _permissions(self, _: str) -> None:
        permissions = self._app.driver.conversation.permissions
        if not (rules := permissions.rules()):
            self._app.say("Nothing is allowed in advance: each write and command is reviewed.")
            return
        picked = await dialogs.choose(
            self._app, "Pick a rule to revoke", [(str(r), f"this {s}") for s, r in rules]
        )
        if picked is not None:
            permissions.revoke(*rules[picked])
            self._app.say(f"Revoked: {rules[picked][1]}.")

    async def _jobs(self, _: str) -> None:
        app = self._app
        if not (jobs := list(app.driver.conversation.jobs.background.values())):
            app.say("No command is in the background.")
            return
        choices = [
            (f"{job.number}  {job.command}", "running" if job.running else "ended") for job in jobs
        ]
        if (picked := await dialogs.choose(app, "Background commands", choices)) is not None:
            job = jobs[picked]
            viewer = dialogs.Viewer(
                job.command,
                lambda: blocks.plain(job.output.digest(), exact=True),
                "stop it" * job.running,
            )
            timer = app.set_interval(1, viewer.reload)
            try:
                if await dialogs.show(app, viewer):
                    await job.stop()
            finally:
                timer.stop()
            app.driver.report()

    async def _copy(self, what: str) -> None:
        chat = self._app.chat
        if not (text := chat.last_code if what else chat.last_answer):
            raise Problem(f"There is no {'code block' if what else 'answer'} to copy yet.")
        self._app.copy_to_clipboard(text)
        self._app.notify(f"Copied {counted(len(text), 'character')}.", timeout=2)

    async def _export(self, path: str) -> None:
        self._app.say(
            f"Saved the conversation as {export.export(self._app.driver.conversation, path)}"
        )

    async def _theme(self, name: str) -> None:
        app, names = self._app, list(themes.available())
        if not name:
            picked = await dialogs.choose(
                app, "Theme", [(n, "in use" * (n == app.palette.name)) for n in names]
            )
            name = "" if picked is None else names[picked]
        if name:
            app.use_theme(name)
            config.remember("theme", app.palette.name)
