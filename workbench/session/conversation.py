"""One conversation: its state, and the one way that an event enters it."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from workbench.agent.permissions import Approve, Permissions, Reviewer, nobody
from workbench.config import Config, DialectChoice
from workbench.context import budget, instructions
from workbench.context.history import History
from workbench.context.prompt import Prompt
from workbench.dialects.reader import Reader
from workbench.dialects.spec import Call, Toolset
from workbench.events import (
    Approved,
    Attachment,
    CallState,
    ContextUse,
    Event,
    Journalled,
    ModelChosen,
    Notice,
    TaskEnded,
    ToolResult,
    new_id,
)
from workbench.mcp.servers import Server
from workbench.models import clients, profiles
from workbench.models.active import ActiveModel
from workbench.models.chat import Client, Request
from workbench.models.warming import Warming
from workbench.problem import Problem, explain
from workbench.session.journal import Journal
from workbench.tools import catalogue
from workbench.tools.proposals import Trust
from workbench.tools.tool import Tool
from workbench.visible import counted, encodable, one_line
from workbench.workspace.commands import Jobs
from workbench.workspace.paths import Workspace

_INSTRUCTIONS_SHARE = 0.4


class Conversation:
    def __init__(
        self,
        root: Path,
        config: Config,
        client: Client,
        listener: Callable[[Event], None],
        reviewer: Reviewer = nobody,
        approve: Approve = "ask",
    ) -> None:
        self.config, self.settings = config, config.settings
        self.client, self.reviewer = client, reviewer
        self.workspace = Workspace(root, self.settings.encoding)
        self.history = History()
        self.journal = Journal(self.workspace.root)
        self.permissions = Permissions(self.workspace.root, approve)
        self.jobs = Jobs(self.workspace.root, self.settings.encoding)
        self.meter = budget.Meter()
        self.warming = Warming(client)
        self.servers: dict[str, Server] = {}
        self.distrusted: set[Trust] = set()
        self.dialect_choice: DialectChoice = self.settings.dialect
        self.active: ActiveModel | None = None
        self.planning = False
        self.queued: list[str] = []  # typed while the model works
        self.held: list[Attachment] = []  # for the next message
        self.hurry = asyncio.Event()  # the user wants the thinking to stop
        self._instructions: list[str] | None = None
        self.tell = listener  # for what is not worth a place in the journal
        self._journal_failing = False

    @property
    def model(self) -> ActiveModel:
        if not self.active:
            raise Problem("No model is chosen. Pick one in the sidebar, or run `workbench setup`.")
        return self.active

    def emit(self, event: Event) -> None:
        if isinstance(event, Journalled):
            self.history.apply(event)
            self._record(event)
        self.tell(event)

    def _record(self, event: Journalled) -> None:
        try:
            self.journal.append(event)
            self._journal_failing = False
        except OSError as error:
            if not self._journal_failing:
                text = (
                    f"The conversation is not being saved: {explain(error)}. Free some disk space."
                )
                self.tell(Notice(text, "error"))
            self._journal_failing = True

    def answer(
        self,
        call: Call,
        state: CallState,
        output: str,
        seen: dict[str, str] | None = None,
        correction: str = "",
    ) -> ToolResult:
        """End a call. Each call gets exactly one result, whatever became of it."""
        output, subject = encodable(output), one_line(call.subject, 80)
        result = ToolResult(
            call.id, call.tool, state == "done", output, state, subject, seen or {}, correction
        )
        self.emit(result)
        return result

    def abandon_calls(self, why: str) -> None:
        approved = {e.call_id for e in self.history.events[-200:] if isinstance(e, Approved)}
        for call in list(self.history.open_calls.values()):
            outcome = (
                "It may have taken effect." if call.id in approved else "It was not carried out."
            )
            self.answer(call, "interrupted", f"{why} {outcome}")

    def resume(self, name: str) -> list[Notice]:
        """Take up an earlier conversation: its events enter the history. Returns warnings."""
        events, damaged = self.journal.resume(name)
        for event in events:
            self.history.apply(event)
        if self.history.messages and not self.history.ending:
            self.abandon_calls("Workbench was closed before this call ended.")
            self.emit(TaskEnded("interrupted", "Workbench was closed during this task."))
        skipped = Notice(f"Skipped {counted(damaged, 'damaged line')} in the journal.", "warning")
        return [skipped] if damaged else []

    async def use(self, name: str = "", remember: bool = True) -> None:
        """Switch to a model, or take up its changed settings. With no name, find the default."""
        name = name or (self.active.info.name if self.active else "")
        info = await (self.client.show(name) if name else clients.default_model(self.client))
        if "completion" not in info.abilities:
            raise Problem(f"{info.name} cannot chat. Choose another from `workbench models`.")
        if not self.active or self.active.info.name != info.name:
            self.meter = budget.Meter()
        self.active = ActiveModel.of(self.client, info, self.dialect_choice)
        self.announce_model()
        if self._instructions is None:
            self._load_instructions()
        try:
            if remember:
                profiles.remember_use(info.name)
        except OSError as error:
            self.emit(Notice(f"Could not remember the model: {explain(error)}.", "warning"))

    def announce_model(self) -> None:
        model = self.model
        self.emit(ModelChosen(model.info.name, model.dialect, model.window))
        if model.info.cloud:
            self.emit(
                Notice(
                    f"{model.info.name} is a cloud model: prompts leave this machine.", "warning"
                )
            )

    def _load_instructions(self) -> None:
        found, warnings = instructions.load(self.workspace)
        room = int(budget.room(self.model.window) * _INSTRUCTIONS_SHARE)
        self._instructions, used = [], []
        for label, text in found:
            if (needed := self.meter.of_text(text)) > room:
                why = f"it takes about {needed:,} tokens, and there is room for {room:,}"
                warnings.append(Notice(f"{label} is not used: {why}. Shorten it.", "warning"))
                continue
            room -= needed
            used.append(label)
            self._instructions.append(f"The user's instructions:\n{text}")
        for notice in warnings + [Notice(f"Using {' and '.join(used)}.")] * bool(used):
            self.tell(notice)

    def tools(self) -> dict[str, Tool]:
        offered = catalogue.BUILT_IN + (
            catalogue.MCP if any(s.listing for s in self.servers.values()) else ()
        )
        return {tool.spec.name: tool for tool in offered}

    def toolset(self) -> Toolset:
        return Toolset(tool.spec for tool in self.tools().values())

    def reader(self) -> Reader:
        return Reader(self.toolset(), new_id)

    def prompt(self) -> Prompt:
        listings = [server.listing for server in self.servers.values()]
        return Prompt(self.model, self.toolset(), [*listings, *(self._instructions or [])])

    def request(self) -> Request:
        return self.prompt().request(self.history.entries, self.history.dropped)

    def context_used(self) -> int:
        return self.meter.of_request(self.request())

    def report_context(self) -> None:
        self.emit(ContextUse(self.context_used(), self.model.window))

    def warm(self) -> None:
        if self.settings.warm and not self.model.info.cloud:
            fits = self.context_used() <= budget.room(self.model.window)
            self.warming.start(self.request() if fits else self.prompt().request([], ()))

    async def leave(self) -> None:
        """End this conversation, but leave its background commands to the next."""
        self.warming.stop()
        await asyncio.gather(*(server.stop() for server in self.servers.values()))
        self.journal.close()

    async def close(self) -> None:
        await self.jobs.stop_all()
        await self.leave()
