"""The one object that a front end talks to. All that happens reaches its listener as events."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from workbench.agent import planning
from workbench.agent.permissions import Approve, Permissions, Review, Reviewer, nobody
from workbench.config import DialectChoice
from workbench.context import briefing, compaction, pins
from workbench.context.context import Context
from workbench.events import (
    Attachment,
    CommandEnded,
    Event,
    Journalled,
    Listener,
    Notice,
    Replaced,
    TaskEnded,
    UserMessage,
    new_id,
)
from workbench.models import clients, local_server, modelfiles, profiles
from workbench.models.active import ActiveModel
from workbench.models.chat import Fault, Json, Request, ServerProblem
from workbench.models.warming import Warming
from workbench.problem import Problem, explain
from workbench.session import commit, commit_message, custom_commands, drafts, export, journal
from workbench.session.conversation import Conversation
from workbench.session.launch import Launch
from workbench.session.sandbox import Sandbox
from workbench.session.undoing import Undoing
from workbench.threads import uninterrupted
from workbench.tools.proposals import Command, Proposal
from workbench.visible import encodable
from workbench.workspace import writes
from workbench.workspace.commands import Jobs
from workbench.workspace.paths import Workspace
from workbench.workspace.states import State

if TYPE_CHECKING:
    from workbench.session.library import Library

T = TypeVar("T")
Mode = Literal["review", "plan", "draft"]
_CLOSING_SECONDS = 10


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
        self.jobs = Jobs(self.workspace.root, self.settings.encoding)
        self.mode: Mode = "draft" if launch.draft else "review"
        self._stack = AsyncExitStack()
        self._client = clients.connect(launch.url)
        self._stack.push_async_callback(self._client.close)
        self._warming = Warming(self._client, str(launch.root))
        self._dialect = self.settings.dialect
        self._work: asyncio.Task[Any] | None = None
        self._conversation = self._new_conversation()

    # What is in force

    @property
    def id(self) -> str:
        return self._conversation.journal.path.stem

    @property
    def busy(self) -> bool:
        return self._work is not None

    @property
    def model(self) -> ActiveModel | None:
        return self._context.active

    @property
    def events(self) -> list[Journalled]:
        return self._context.history.events

    @property
    def messages(self) -> list[UserMessage]:
        return self._context.history.messages

    @property
    def queued(self) -> list[str]:
        return self._conversation.agent.inbox.queued

    @property
    def permissions(self) -> Permissions:
        return self._conversation.agent.approvals.permissions

    @cached_property
    def library(self) -> "Library":
        from workbench.session.library import Library  # `run` starts without it

        return Library(self._client, self._stack)

    @property
    def sandbox(self) -> Sandbox:
        return Sandbox(self._conversation.trials, self._conversation.drafts, self._alone)

    @property
    def _context(self) -> Context:
        return self._conversation.context

    def spare_bytes(self, share: float) -> int:
        """How much may be attached, to take that share of the context."""
        return self._context.spare_bytes(share) if self.model else 16_000

    def costs(self) -> list[tuple[str, int]]:
        return self._context.costs()

    def request(self) -> Request:
        """The next request, as far as it is known."""
        return self._context.request()

    @property
    def room(self) -> int:
        """The tokens that a request may take before old output is dropped."""
        return self._context.room

    def template(self) -> str:
        info = self._context.model.info
        renderer = modelfiles.renderer_of(info.modelfile)
        return f"The built-in renderer {renderer} makes the prompt." if renderer else info.template

    def body(self, request: Request) -> Json:
        """The request as it is sent."""
        return self._client.body(request)

    async def render(self, request: Request) -> str:
        """The prompt that the server makes of the request."""
        return await self._client.render(request)

    # Starting and ending

    async def open(self) -> None:
        """Resume, if that was asked for."""
        launch, name = self._launch, self._launch.resume
        notices = [Notice(warning, "warning") for warning in launch.config.warnings]
        notices += [Notice(n, "warning") for n in await asyncio.to_thread(self.permissions.news)]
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
        trials, launch = self._conversation.trials, self._launch
        trials.on, trials.patient = launch.trial, launch.patient
        await asyncio.to_thread(trials.load)
        name = self._conversation.journal.path.stem
        if text := await asyncio.to_thread(drafts.waiting, self.workspace.root, name):
            self._listener(Notice(text))

    async def connect(self) -> None:
        """Find the server, starting it if need be, and the model."""
        await local_server.reaching(self._client, self._stack, self._choose_model)

    async def _choose_model(self) -> None:
        last = self._context.history.model
        if last and not self._launch.model:
            try:
                return await self.use(last.model)
            except ServerProblem as problem:
                if problem.fault is not Fault.NO_MODEL:
                    raise
                self._listener(Notice(f"{last.model} is no longer installed.", "warning"))
        return await self.use(self._launch.model or self.settings.model)

    async def close(self) -> None:
        if work := self._work:
            self.cancel()
            while not (await asyncio.wait([work], timeout=_CLOSING_SECONDS))[0]:
                work.cancel()  # a time-out that fell in the same instant can swallow the first
        await self._warming.close()
        await self.jobs.stop_all()
        await self._conversation.close()
        await self._stack.aclose()

    # The model

    async def use(self, name: str = "") -> None:
        """Switch to a model, or take up its changed settings. With no name, find the default."""
        client, name = self._client, name or (self.model.info.name if self.model else "")
        info = await (client.show(name) if name else clients.default_model(client))
        if "completion" not in info.abilities:
            raise Problem(f"{info.name} cannot chat. Choose another from `workbench models`.")
        await self._conversation.switch_to(ActiveModel.of(client, info, self._dialect))
        try:
            await asyncio.to_thread(profiles.remember_use, info.name)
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
        self._listener(use := context.use())
        self._conversation.prepare()
        if self.settings.warm and not context.model.info.cloud and not self.busy:
            fits = use.used <= context.room
            self._warming.start(context.request() if fits else context.fixed_start())

    async def keep_loaded(self) -> None:
        if self.model and not self.model.info.cloud:
            with suppress(ServerProblem):  # the next request reports it
                await self._client.load(Request(self.model.info.name, self.model.window))

    # Tasks

    async def prompt(self, text: str) -> TaskEnded:
        """Work on a message. Raises a Problem, with nothing done, if it cannot be sent."""
        return await self._alone(self._task(text)) or TaskEnded("interrupted", "Interrupted.")

    async def _task(self, text: str) -> TaskEnded:
        sent = len(self.messages)
        try:
            if not self.model:
                await self.connect()
            if self.mode == "draft" or (self.mode == "review" and self._conversation.drafts.exists):
                return await self._conversation.draft(text, self._launch.attempts)
            return await self._conversation.work_on(text)
        except asyncio.CancelledError:
            if len(self.messages) == sent:
                self.steer(text)  # for `take_back`
            raise

    def steer(self, text: str) -> None:
        """Queue a message for the task's next step."""
        self.queued.append(text)

    def take_back(self) -> list[str]:
        """The messages that have not been delivered."""
        taken, self.queued[:] = self.queued[:], []
        return taken

    def take_back_last(self) -> str:
        return self.queued.pop() if self.queued else ""

    def attach(self, label: str, text: str) -> None:
        self._conversation.agent.inbox.held.append(Attachment(label, text))

    def attach_image(self, encoded: str) -> None:
        self._conversation.agent.inbox.held_images.append(encoded)

    def detach(self) -> None:
        """Forget what was attached for a message that was not sent."""
        self._conversation.agent.inbox.drop_held()

    def cancel(self) -> None:
        if self._work and not self._work.cancelling():
            self._work.cancel()

    def hurry(self) -> None:
        self._conversation.agent.inbox.hurry.set()

    def background(self) -> None:
        if self.jobs.foreground:
            self.jobs.foreground.to_background()

    def set_mode(self, mode: Mode) -> None:
        history = self._context.history
        working = self.busy and history.messages and not history.ending
        if working and self.mode == "plan" and mode != "plan":
            self.steer(planning.LEFT)
        self.mode = mode
        self._conversation.set_planning(mode == "plan")

    @property
    def has_plan(self) -> bool:
        """The model has finished an answer in plan mode."""
        ending = self._context.history.ending
        finished = ending is not None and ending.outcome == "finished" and not self.busy
        return self.mode == "plan" and finished and self.messages[-1].planning

    def accept_plan(self, remark: str = "") -> str:
        """End plan mode. Returns the message that sets the model going."""
        self.set_mode("review")
        return f"{planning.ACCEPTED} {remark}".strip()

    # While a review is open

    async def ask(self, call_id: str, proposal: Proposal, question: str) -> None:
        """Have the model answer a question about a proposal. The decision ends the answer."""
        if not (discussion := self._conversation.discussion):
            raise Problem("No review is open. Send the question as a message.")
        await discussion.ask(call_id, proposal, question)

    @property
    def answering(self) -> bool:
        return bool(self._conversation.discussion and self._conversation.discussion.answering)

    def stop_answer(self) -> bool:
        """False if there is none to stop."""
        return bool(self._conversation.discussion and self._conversation.discussion.stop())

    # The user's own commands

    async def shell(self, command: str) -> CommandEnded | None:
        """It is the user's own doing, so it has no review and undo does not record it."""
        return await self._alone(self._run(new_id(), "user", command))

    async def commit(self, message: str) -> None:
        await self._alone(self._commit(message))

    async def _commit(self, message: str) -> None:
        workspace, timeline = self.workspace, self._conversation.timeline
        found = await asyncio.to_thread(commit.find, workspace, self.events)
        message = message or await commit_message.drafted(self._context, timeline, workspace, found)
        proposal = commit.proposal(workspace, found, message)
        review = Review(new_id(), proposal)
        decision = await self._conversation.agent.approvals.offer(review)
        if decision.approved and isinstance(final := decision.edited or proposal, Command):
            ended = await self._run(review.call_id, "commit", final.command)
            timeline.notify("Committed." if ended.ok else "The commit failed.")

    async def _run(
        self, call_id: str, cause: Literal["commit", "user"], command: str
    ) -> CommandEnded:
        agent = self._conversation.agent
        result = await agent.applier.run(call_id, command, self.spare_bytes(0.4))
        ended = CommandEnded(call_id, cause, command, result.ok, result.output)
        # The output of the user's own command may be private, so it stays out of the journal.
        (agent.timeline.tell if cause == "user" else agent.timeline.emit)(ended)
        return ended

    def custom_commands(self) -> dict[str, Path]:
        return custom_commands.available(self.workspace)

    def expand(self, name: str, arguments: str) -> str:
        return custom_commands.expand(self.workspace, name, arguments)

    async def compact(self, focus: str = "") -> None:
        """`focus` tells the summary what matters."""
        if not self._context.history.entries:
            raise Problem("There is nothing to summarise yet.")
        emit = self._conversation.timeline.emit
        await self._alone(compaction.summarise(self._context, emit, encodable(focus)))

    def files_in_context(self) -> list[pins.Held]:
        return pins.held(self._context)

    async def pin(self, paths: str) -> None:
        """Keep files in the context, as they are on the disk, until they are dropped."""
        await self._alone(self._arrange(pins.pin, paths))

    async def drop(self, paths: str) -> None:
        """Take files, or those of a folder, out of the context."""
        await self._alone(self._arrange(pins.drop, paths))

    async def _arrange(self, how: Callable[[Context, str], list[Event]], paths: str) -> None:
        emit = self._conversation.timeline.emit
        for event in await asyncio.to_thread(how, self._context, paths):
            emit(event)
        await briefing.catch_up(self._context, emit)

    async def export(self, name: str) -> Path:
        default = self._conversation.journal.path.with_suffix(".md")
        return await asyncio.to_thread(
            export.save, self.events[:], self.workspace.root, name, default
        )

    # Going back

    async def conversations(self) -> list[journal.Listing]:
        return await asyncio.to_thread(journal.listings, self.workspace.root)

    async def load(self, name: str = "") -> None:
        """Begin a new conversation, or take up an earlier one, with the model in use."""
        if name != self._conversation.journal.path.stem:
            self.must_be_idle()
            await self._alone(uninterrupted(self._load(name)))

    async def _load(self, name: str) -> None:
        old, new = self._conversation, self._new_conversation()
        notices = await new.resume(name) if name else []
        self._warming.stop()
        self._conversation = new
        self.set_mode(self.mode)
        await old.close()
        self._replaced(notices)
        await self._open_sandbox()
        await self.use(old.context.active.info.name if old.context.active else "")

    async def undo(self, call_id: str = "") -> None:
        """Take back one call, or else the last task."""
        await self._alone(uninterrupted(self._undoing().undo(call_id)))

    async def redo(self) -> None:
        await self._alone(uninterrupted(self._undoing().redo()))

    async def revert(self, path: str, first: State | None) -> None:
        await self._alone(uninterrupted(self._undoing().revert(path, first)))

    async def rewind(self, message: UserMessage, with_files: bool) -> None:
        """Go back to just before a message."""
        await self._alone(uninterrupted(self._undoing().rewind(message, with_files)))
        self._conversation.announce_model()

    def _undoing(self) -> Undoing:
        self.must_be_idle()
        return Undoing(self._conversation.timeline, self.workspace)

    # One piece of work at a time

    def must_be_idle(self) -> None:
        if self.busy:
            raise Problem("The model is working. Wait for it, or press Esc to interrupt.")

    async def _alone(self, work: Coroutine[Any, Any, T]) -> T | None:
        """Run the one piece of work that `cancel` interrupts. None if it did."""
        if self.busy:
            work.close()
            self.must_be_idle()
        task = self._work = asyncio.create_task(work)
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            self.cancel()
            await asyncio.wait([task])
            raise
        finally:
            self._work = None
        return None if task.cancelled() else task.result()

    def _new_conversation(self) -> Conversation:
        permissions = Permissions(self.workspace.root, self._approve)
        return Conversation(
            self.workspace,
            self._launch.config,
            self.jobs,
            self._warming,
            permissions,
            self._listener,
            self._reviewer,
        )

    def _replaced(self, notices: list[Notice]) -> None:
        self._listener(Replaced())
        for notice in notices:
            self._listener(notice)
