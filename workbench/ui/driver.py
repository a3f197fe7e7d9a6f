"""Runs the conversation for the screen: one task at a time, with messages queued behind it."""

import asyncio
from collections.abc import Coroutine
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING, Any

from workbench.agent import briefing, opening
from workbench.agent.loop import run_task
from workbench.models import clients, local_server
from workbench.models.chat import Fault, Request, ServerProblem
from workbench.models.ollama import KEEP_ALIVE_MINUTES
from workbench.problem import Problem
from workbench.session.conversation import Conversation
from workbench.ui.commands import Commands
from workbench.ui.completion import Completer
from workbench.ui.model_actions import ModelActions
from workbench.ui.past import Past
from workbench.ui.prompt_history import PromptHistory
from workbench.visible import one_line

if TYPE_CHECKING:
    from workbench.ui.app import WorkbenchApp

_TICK_SECONDS = 0.5


class Driver:
    def __init__(self, app: "WorkbenchApp") -> None:
        self._app, self._launch = app, app.launch
        self.stack = AsyncExitStack()
        self.client = clients.connect(self._launch.url)
        self.stack.push_async_callback(self.client.close)
        self.conversation = self._new_conversation()
        self.commands, self.models, self.past = Commands(app), ModelActions(app), Past(app)
        self._history = PromptHistory(self._launch.root)
        self._opened = asyncio.Event()
        self._work: asyncio.Task[object] | None = None
        self._ticker = app.set_interval(_TICK_SECONDS, self.report, pause=True)
        app.set_interval(KEEP_ALIVE_MINUTES * 60 / 3, lambda: app.spawn(self._keep_loaded()))
        app.prompt.completer = Completer(app.workspace, self.commands).choices

    def _new_conversation(self) -> Conversation:
        launch, app = self._launch, self._app
        return Conversation(launch.root, launch.config, self.client, app.show, app.review.ask)

    async def open(self) -> None:
        app = self._app
        try:
            app.prompt.earlier[:0] = self._history.load()
            self._restore()
            await self.connect()
        finally:
            self._opened.set()
            self.report()
        await self.models.refresh()
        opening.tidy(self.conversation)

    def _restore(self) -> None:
        notices = opening.restore(self.conversation, self._launch)
        self._app.replay([*self.conversation.history.events, *notices])
        if not self.conversation.history.messages:
            label = self._app.keymap.label("app_help")
            self._app.say(
                f"Working in {self._launch.root.name}. You review each write and command. "
                f"{label} lists the keys."
            )

    async def connect(self) -> None:
        """Find a server and a model, and offer to get them if there are none."""
        conversation = self.conversation
        try:
            await local_server.reaching(
                self.client, self.stack, lambda: opening.choose_model(conversation, self._launch)
            )
        except ServerProblem as problem:
            missing = problem.fault is Fault.NO_MODEL or local_server.can_start(self.client)
            if problem.fault not in (Fault.UNREACHABLE, Fault.NO_MODEL) or not missing:
                raise
            self._app.say(str(problem), "warning")
            await self.models.set_up(self._launch.model)
        else:
            self.model_changed()

    def model_changed(self) -> None:
        self.conversation.report_context()
        if not self.busy:
            self.conversation.warm()

    @property
    def busy(self) -> bool:
        return self._work is not None

    def must_be_idle(self) -> None:
        if self.busy:
            raise Problem("The model is working. Wait for it, or press Esc to interrupt.")

    def report(self) -> None:
        app, conversation = self._app, self.conversation
        if not app.is_running:
            return
        label, running = (
            app.keymap.label,
            sum(job.running for job in conversation.jobs.background.values()),
        )
        keys = [f"{label('app_help')} help"]
        if app.review.waiting:
            state = "waiting for you"
        elif self.busy:
            app.stream.tick()
            state = app.stream.activity() or "working"
            keys[:0] = [f"{label('app_background')} background"] * bool(
                conversation.jobs.foreground
            )
            keys[:0] = [f"{label('app_interrupt')} interrupts"]
        else:
            state = "ready" if conversation.active else "no model"
        keys += [
            f"{label(f'app_{pane}')} {pane}" for pane in ("models", "calls", "files", "stream")
        ]
        flags = ["plan mode"] * conversation.planning
        flags += [f"{len(conversation.queued)} queued"] * bool(conversation.queued)
        flags += [f"{running} in background"] * bool(running)
        app.status.tell(state=state, flags=", ".join(flags), keys=" · ".join(keys))

    async def submit(self, text: str) -> None:
        with suppress(OSError):  # the journal reports a full disk
            self._history.add(text)
        await self._opened.wait()
        if text.startswith("!"):
            await self.commands.shell(text[1:].strip())
        elif self.commands.is_command(text):
            await self.commands.run(text[1:])
        else:
            await self.send(text)

    async def send(self, text: str) -> None:
        if self.busy:
            self.conversation.queued.append(text)
            self._app.say(f"Queued for the next step: {one_line(text, 80)}")
            self.report()
        else:
            await self.occupy(self._task(text))
            await self.models.refresh()

    async def _task(self, text: str) -> None:
        try:
            if not self.conversation.active:
                await self.connect()
            message = await briefing.compose(self.conversation, text)
        except BaseException:
            self._app.prompt.give_back(text)
            raise
        await run_task(self.conversation, message)

    async def occupy(self, work: Coroutine[Any, Any, object]) -> None:
        """Run the one piece of work that Esc interrupts."""
        if self.busy:
            work.close()
            self.must_be_idle()
        task = self._work = asyncio.create_task(work)
        self._ticker.resume()
        self.report()
        try:
            await asyncio.wait([task])
        finally:
            self._work = None if task.done() else task
            self._ticker.pause()
        if self.conversation.queued:  # the work ended before they could be delivered
            self._app.prompt.give_back("\n".join(self.conversation.queued))
            self.conversation.queued.clear()
        self._app.stream.rest()
        self.report()
        if not task.cancelled():
            task.result()

    def interrupt(self) -> None:
        if self._work and not self._work.cancelling():
            self._work.cancel()

    async def start_over(self, resume: str = "") -> None:
        """Begin a new conversation, or take up an earlier one, with the model in use."""
        self.must_be_idle()
        old, new = self.conversation, self._new_conversation()
        new.jobs, new.dialect_choice = old.jobs, old.dialect_choice
        if resume == old.journal.path.stem:
            return
        notices = new.resume(resume) if resume else []
        self.conversation = new
        await old.leave()
        self._app.replay([*new.history.events, *notices])
        await new.use(old.active.info.name if old.active else "")
        self.model_changed()
        self.report()

    async def _keep_loaded(self) -> None:
        """A long review or a pause for thought should not cost a reload."""
        model = self.conversation.active
        if (
            model
            and not model.info.cloud
            and (self._app.review.waiting or self._app.review.guard.idle_seconds < 3600)
        ):
            with suppress(ServerProblem):
                await self.client.load(Request(model.info.name, model.window))

    async def close(self) -> None:
        if self._work:
            self.interrupt()
            await asyncio.wait([self._work])
        await self.conversation.close()
        await self.stack.aclose()
