"""The one object that a front end talks to. All that happens reaches its listener as events."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from workbench import storage
from workbench.agent import calibration, ended_jobs, plan_mode
from workbench.agent.inbox import Inbox
from workbench.config import DialectChoice
from workbench.context import read_ahead
from workbench.context.context import Context
from workbench.drafts import drafts
from workbench.events import (
    CommandEnded,
    DraftEnded,
    FilesChanged,
    Journalled,
    Listener,
    Notice,
    Replaced,
    TaskEnded,
    UserMessage,
    new_id,
)
from workbench.models import clients, local_server, profiles
from workbench.models.active import ActiveModel
from workbench.models.chat import Fault, ServerProblem
from workbench.models.prefill import Prefill
from workbench.problem import Problem, explain
from workbench.review.permissions import Approve, Permissions, Reviewer, nobody
from workbench.session import export, foreground, in_force, journal
from workbench.session.changes import Changes
from workbench.session.context_window import ContextWindow
from workbench.session.conversation import Conversation
from workbench.session.launch import Launch
from workbench.session.queue import Queue
from workbench.session.reviewing import Reviewing
from workbench.session.worker import Worker
from workbench.shell.processes import Process, Processes
from workbench.undo import writes
from workbench.visible import encodable
from workbench.workspace import outside
from workbench.workspace.paths import Workspace

if TYPE_CHECKING:
    from workbench.session.library import Library

Mode = Literal["review", "plan", "draft"]


class Session:
    def __init__(
        self,
        launch: Launch,
        listener: Listener,
        reviewer: Reviewer = nobody,
        approve: Approve = "ask",
    ) -> None:
        self._launch, self._listener, self._reviewer = launch, listener, reviewer
        self._approve = approve
        self.settings = launch.config.settings
        self.workspace = Workspace(launch.root, self.settings.encoding)
        self.processes = Processes(self.workspace.root, self.settings.encoding)
        self.processes.on_end = self._job_ended
        self.crashed: Process | None = None  # the last job that failed, until it is sent
        self._usual_model = ""  # while the model for planning is in use
        self.mode: Mode = "draft" if launch.draft else "review"
        self._stack = AsyncExitStack()
        self._client = clients.connect(launch.url)
        self._stack.push_async_callback(self._client.close)
        self._prefill = Prefill(self._client, str(launch.root))
        self._dialect = self.settings.dialect
        self.worker = Worker()
        self._conversation = self._new_conversation()
        self.queue = Queue(
            launch, self._prefill, approve, listener, reviewer, self.worker, self._visiting
        )

    # What is in force

    @property
    def id(self) -> str:
        return self._conversation.id

    @property
    def busy(self) -> bool:
        return self.worker.busy

    @property
    def model(self) -> ActiveModel | None:
        return self._context.active

    @property
    def events(self) -> list[Journalled]:
        return self._context.history.events

    @property
    def messages(self) -> list[UserMessage]:
        return self._context.history.messages

    # The parts. Ask for one each time, since it belongs to the conversation in force.

    @property
    def inbox(self) -> Inbox:
        """What waits to be sent: typed messages, attachments and images."""
        return self._conversation.job.inbox

    @property
    def context(self) -> ContextWindow:
        return ContextWindow(self._conversation, self.worker)

    @property
    def review(self) -> Reviewing:
        return Reviewing(self._conversation)

    @property
    def changes(self) -> Changes:
        return Changes(self._conversation, self.worker)

    @cached_property
    def library(self) -> "Library":
        from workbench.session.library import Library  # `run` starts without it

        return Library(self._client, self._stack, self._launch)

    @property
    def _context(self) -> Context:
        return self._conversation.context

    # Starting and ending

    async def open(self) -> None:
        """Resume, if that was asked for."""
        launch, name = self._launch, self._launch.resume
        notices = [Notice(warning, "warning") for warning in launch.config.warnings]
        if launch.latest and not name:
            name = next((listing.id for listing in await self.conversations()), "")
            if not name:
                notices.append(
                    Notice("This folder has no earlier conversation, so this is a new one.")
                )
        self._replaced(notices + (await self._conversation.resume(name) if name else []))
        await self._open_sandbox()
        try:
            for note in await asyncio.to_thread(writes.tidy, self.workspace):
                self._listener(Notice(note, "warning"))
        except (Problem, OSError) as error:  # the next write reports a store that cannot be used
            logging.getLogger(__name__).debug("Could not tidy the checkpoints: %r", error)

    async def _open_sandbox(self) -> None:
        job, launch = self._conversation.job, self._launch
        job.trials.on = await asyncio.to_thread(job.verifier.choice.load) or launch.trial
        job.trials.waits_for_trials = launch.waits_for_trials
        if text := await asyncio.to_thread(drafts.waiting, self.workspace.root, self.id):
            self._listener(Notice(text))

    async def connect(self) -> None:
        """Find the server, starting it if need be, and the model."""
        await local_server.reaching(self._client, self._stack, self._choose_model)

    async def _choose_model(self) -> None:
        last, sent = self._context.history.model, self._context.history.messages
        was_the_planner = self.settings.plan_model and sent and sent[-1].planning
        if last and not self._launch.model and not was_the_planner:
            try:
                return await self.use(last.model)
            except ServerProblem as problem:
                if problem.fault is not Fault.NO_MODEL:
                    raise
                self._listener(Notice(f"{last.model} is no longer installed.", "warning"))
        return await self.use(self._launch.model or self.settings.model)

    async def close(self) -> None:
        await asyncio.gather(self.worker.close(), self.queue.runner.close())
        await self._prefill.close()
        await self.processes.stop_all()
        await self._conversation.close()
        await self._stack.aclose()
        await asyncio.to_thread(storage.note_place, self.workspace.root)

    # The model

    async def use(self, name: str = "") -> None:
        """Switch to a model, or take up its changed settings. With no name, find the default."""
        client, name = self._client, name or (self.model.info.name if self.model else "")
        info = await (client.show(name) if name else clients.default_model(client))
        if "completion" not in info.abilities:
            raise Problem(f"{info.name} cannot chat. Choose another from `workbench models`.")
        if self.model and self.model.info.name != info.name:
            self._usual_model = ""
        await self._conversation.switch_to(ActiveModel.of(client, info, self._dialect))
        try:
            await asyncio.to_thread(profiles.remember_use, self._usual_model or info.name)
        except OSError as error:
            self._listener(Notice(f"Could not remember the model: {explain(error)}.", "warning"))

    async def set_dialect(self, choice: DialectChoice) -> None:
        name = self._context.model.info.name
        await asyncio.to_thread(profiles.assign, name, [f"dialect={choice}"])
        self._dialect = "auto"  # so that the model's own setting counts
        await self.use()

    def warm(self) -> None:
        """Tell how full the context is, and have the server read it while the user types."""
        context = self._context
        self._listener(context.use())
        self._conversation.prepare()
        is_idle = not self.busy and not self.queue.runner.busy
        if self.settings.warm and not context.model.info.cloud and is_idle:
            is_loaded = self._prefill.loaded(context.fixed_start())
            if request := read_ahead.before_message(context, is_loaded):
                self._prefill.start(request)

    async def keep_loaded(self) -> None:
        if self.model and not self.model.info.cloud:
            with suppress(ServerProblem):  # the next request reports it
                await self._client.load(self.model.request([], []))

    # Tasks

    async def prompt(self, text: str) -> TaskEnded:
        """Work on a message. Raises a Problem, with nothing done, if it cannot be sent."""
        return await self.worker.run(self._task(text)) or TaskEnded("interrupted", "Interrupted.")

    async def _task(self, text: str) -> TaskEnded:
        sent, conversation = len(self.messages), self._conversation
        try:
            async with foreground.shown(self._launch.url, self._awaits_user):
                if not self.model:
                    await self.connect()
                await self._follow_the_mode()
                if self.mode == "draft" or (self.mode == "review" and conversation.drafts.exists):
                    return await conversation.draft(text, self._launch.attempts)
                return await conversation.work_on(text)
        except asyncio.CancelledError:
            if len(self.messages) == sent:
                self.inbox.queued.append(text)  # The front end can take it back from there.
            raise

    async def _follow_the_mode(self) -> None:
        """Plan mode may have a model of its own. It is not remembered as the one used last."""
        usual, planner = self._usual_model, self.settings.plan_model
        if self.mode == "plan" and planner and not usual:
            usual = self._context.model.info.name
            await self.use(planner)
            await asyncio.to_thread(profiles.remember_use, usual)
            self._usual_model = usual
        elif self.mode != "plan" and usual:
            await self.use(usual)

    async def working_model(self) -> ActiveModel:
        """The one in use, unless that is only for planning."""
        if not self._usual_model:
            return self._context.model
        info = await self._client.show(self._usual_model)
        return ActiveModel.of(self._client, info, self._dialect)

    def _awaits_user(self) -> bool:
        return bool(self._conversation.discussion) and not self.review.answering

    def cancel(self) -> None:
        self.worker.cancel()

    def set_mode(self, mode: Mode) -> None:
        history = self._context.history
        working = self.busy and history.messages and not history.ending
        if working and self.mode == "plan" and mode != "plan":
            self.inbox.queued.append(plan_mode.LEFT)
        self.mode = mode
        self._conversation.job.set_planning(mode == "plan")

    @property
    def has_plan(self) -> bool:
        """The model has finished an answer in plan mode."""
        ending = self._context.history.ending
        finished = ending is not None and ending.outcome == "finished" and not self.busy
        return self.mode == "plan" and finished and self.messages[-1].planning

    async def shell(self, command: str) -> CommandEnded | None:
        """Run the user's own command. It has no review, and undo does not record it."""
        call_id, real = new_id(), self._conversation.job.real
        self.crashed = None  # The user has moved on, perhaps by starting it again.
        ran = await self.worker.run(
            real.run_for_user(call_id, command, self.context.spare_bytes(0.4))
        )
        if not ran:
            return None
        # Its output may be private, so it stays out of the journal.
        self._listener(ended := CommandEnded(call_id, "user", command, ran.ok, ran.output))
        return ended

    def _job_ended(self, job: Process) -> None:
        self.crashed = job if job.exit_code else self.crashed
        tell = self._conversation.timeline.emit if job.by_model else self._listener
        tell(ended_jobs.notice(job))

    def take_crash(self) -> str:
        """Attach the output of the job that crashed. Returns words that ask for it to be mended."""
        if not (job := self.crashed):
            return ""
        self.crashed = None
        self.inbox.held.append(ended_jobs.report(job))
        return "That job has crashed. Find the cause in its output, and fix it."

    async def add_folder(self, written: str) -> Path:
        """Let the model read it, until Workbench ends."""
        folder = await asyncio.to_thread(outside.folder, self.workspace, written)
        self._launch.config.folders.append(str(folder))
        return folder

    def described_settings(self) -> str:
        return in_force.settings(self._launch.config, self.workspace.root)

    def described_servers(self) -> str:
        return in_force.mcp_servers(self._launch.config, self._conversation.job.servers)

    async def calibrate(self) -> str:
        return await self.worker.run(calibration.run(self._conversation.job)) or "Interrupted."

    # Conversations

    async def export(self, name: str) -> Path:
        default = self._conversation.journal.path.with_suffix(".md")
        return await asyncio.to_thread(
            export.save, self.events[:], self.workspace.root, name, default
        )

    async def conversations(self) -> list[journal.SavedConversation]:
        return await asyncio.to_thread(journal.listings, self.workspace.root)

    async def load(self, name: str = "") -> None:
        """Begin a new conversation, or take up an earlier one, with the model in use."""
        if name != self.id:
            await self.worker.run_to_end(self._load(name))

    async def _load(self, name: str) -> None:
        self.crashed = None
        old, new = self._conversation, self._new_conversation()
        notices = await new.resume(name) if name else []
        self._prefill.stop()
        self._conversation = new
        self.set_mode(self.mode)
        await old.close()
        self._replaced(notices)
        await self._open_sandbox()
        await self.use(old.context.active.info.name if old.context.active else "")

    @asynccontextmanager
    async def _visiting(self, other: Conversation) -> AsyncIterator[None]:
        """Put a queued task's conversation in force, and then tell the open one what landed."""
        own, start = self._conversation, len(other.timeline.history.events)
        other.job.real.task = f"{own.id}/{new_id()}"  # so that our /undo reaches it
        if self.model:
            await other.switch_to(self.model)
        self._conversation = other
        self._replaced([])
        try:
            async with foreground.shown(self._launch.url, lambda: not self.review.answering):
                yield
        finally:
            self._conversation = own
            own.job.inbox.queued += other.job.inbox.take_back()
            self._replaced([])
            for event in other.timeline.history.events[start:]:
                if isinstance(event, FilesChanged):
                    # With no call id, /retry and /rewind do not take it for work of ours.
                    own.timeline.emit(FilesChanged("", event.cause, event.changes))
                    own.timeline.emit(DraftEnded("landed"))
                    if self.messages:
                        names = ", ".join(change.path for change in event.changes[:20])
                        own.timeline.nudge(encodable(f"The user landed other work in {names}."))

    def _new_conversation(self) -> Conversation:
        permissions = Permissions(self.workspace.root, self._approve)
        return Conversation(
            self.workspace,
            self._launch.config,
            self.processes,
            self._prefill,
            permissions,
            self._listener,
            self._reviewer,
        )

    def _replaced(self, notices: list[Notice]) -> None:
        self._listener(Replaced())
        for notice in notices:
            self._listener(notice)
