"""One conversation: its journal, and the parts of its agent put together."""

import asyncio
from functools import partial

from workbench import aids, storage
from workbench.agent import planning, sub_tasks
from workbench.agent.aid import Aid
from workbench.agent.applying import Applier
from workbench.agent.approvals import Approvals
from workbench.agent.discussion import Discussion
from workbench.agent.inbox import Inbox
from workbench.agent.loop import Agent, Task
from workbench.agent.permissions import Decision, Permissions, Review, Reviewer
from workbench.agent.planner import Planner
from workbench.agent.timeline import Timeline
from workbench.agent.trials import Trials
from workbench.config import Config
from workbench.context import instructions
from workbench.context.context import Context
from workbench.context.prompt import Style
from workbench.dialects.spec import Toolset
from workbench.events import Journalled, Listener, ModelChosen, Notice, TaskEnded, Waiting
from workbench.mcp import servers
from workbench.models.active import ActiveModel
from workbench.models.warming import Warming
from workbench.problem import Problem
from workbench.session import drafts
from workbench.session.drafts import Drafts
from workbench.session.journal import Journal
from workbench.tools import catalogue
from workbench.tools.proposals import Trust
from workbench.workspace.commands import Jobs
from workbench.workspace.paths import Workspace
from workbench.workspace.sandbox.seal import Seal

_INSTRUCTIONS_SHARE, _SKILLS_SHARE = 0.4, 0.05


class Conversation:
    def __init__(
        self,
        workspace: Workspace,
        config: Config,
        jobs: Jobs,
        warming: Warming,
        permissions: Permissions,
        listener: Listener,
        reviewer: Reviewer,
    ) -> None:
        self._config, self._journal_failing = config, False
        self._servers: dict[str, servers.Server] = {}
        self.journal = Journal(workspace.root)
        self.timeline = timeline = Timeline(listener, self._record)
        self.context = context = Context(
            timeline.history,
            Toolset(t.spec for t in catalogue.BUILT_IN),
            workspace,
            jobs.background,
        )
        tools = {tool.spec.name: tool for tool in catalogue.BUILT_IN}
        self.trials = trials = Trials(
            Seal(workspace, config.settings), config.settings, timeline.emit
        )
        self.agent = Agent(
            timeline,
            context,
            Inbox(context),
            Planner(context, workspace, jobs.background, self._servers, tools),
            Approvals(permissions, trials, partial(self._review, reviewer), timeline.emit),
            Applier(
                timeline,
                workspace,
                jobs,
                self._servers,
                config.settings.command_timeout,
                context.shelf,
                trials.seal,
            ),
            warming,
        )
        self.agent.planner.sub_task = partial(sub_tasks.answer, self.agent)
        self.agent.planner.confined = config.settings.sandbox == "on"
        self._prepared = False
        self.discussion: Discussion | None = None  # while a review is open
        self.set_planning(False)

    async def _review(self, reviewer: Reviewer, review: Review) -> Decision:
        discussion = self.discussion = Discussion(self.context, self.timeline)
        try:
            return await reviewer(review)
        finally:
            self.discussion = None
            await discussion.close()

    def set_planning(self, on: bool) -> None:
        self.agent.planner.read_only = self.agent.inbox.planning = on
        self.context.tools = planning.toolset(self.agent.planner.tools, on)

    def _record(self, event: Journalled) -> None:
        try:
            self.journal.append(event)
            self._journal_failing = False
        except OSError as error:
            if not self._journal_failing:
                text = f"The conversation is not being saved: {storage.remedy(error)}"
                self.timeline.tell(Notice(text, "error"))
            self._journal_failing = True

    async def resume(self, name: str) -> list[Notice]:
        """Take up an earlier conversation: its events enter the history. Returns warnings."""
        events, damaged = await asyncio.to_thread(self.journal.resume, name)
        history = self.timeline.history
        for event in events:
            history.apply(event)
        if history.messages and not history.ending:
            self.timeline.abandon_calls("Workbench was closed before this call ended.")
            self.timeline.emit(TaskEnded("interrupted", "Workbench was closed during this task."))
        return [Notice(damaged, "warning")] if damaged else []

    async def work_on(self, text: str) -> TaskEnded:
        await self._start_servers()
        helping = [*self._aids(), self.trials]
        message = await self.agent.inbox.compose(text, helping)
        return await Task(self.agent, helping, self._config.settings.max_steps).run(message)

    async def draft(self, text: str, attempts: int) -> TaskEnded:
        await self._start_servers()
        aids_for = partial(aids.for_model, config=self._config)
        return await self.drafts.work_on(text, aids_for, self._config.settings.max_steps, attempts)

    @property
    def drafts(self) -> Drafts:
        folder = drafts.folder_of(self.trials.seal.workspace.root, self.journal.path.stem)
        return Drafts(self.agent, folder)

    def _aids(self) -> list[Aid]:
        """Fresh ones, for one task."""
        return aids.for_model(self.agent, self._config)

    def prepare(self) -> None:
        """Once, and without waiting."""
        if not self._prepared:
            self._prepared = True
            for aid in self._aids():
                asyncio.get_running_loop().run_in_executor(None, aid.prepare)

    async def switch_to(self, model: ActiveModel) -> None:
        context = self.context
        context.switch_to(model)
        context.style = Style()
        for aid in self._aids():
            context.style = aid.style(context.style)
        self.announce_model()
        for notice in await asyncio.to_thread(self._read_instructions):
            self.timeline.tell(notice)

    def _read_instructions(self) -> list[Notice]:
        """Once for a conversation, since they stand at the start of the prompt."""
        context, notices = self.context, list[Notice]()
        sources = {"instructions": (instructions.fitting, _INSTRUCTIONS_SHARE)}
        if not context.style.brief:
            sources["skills"] = instructions.skill_list, _SKILLS_SHARE
        for name, (read, share) in sources.items():
            if name not in context.extras:
                text, more = read(context.workspace, context.meter, int(context.room * share))
                context.extras = context.extras | {name: text}
                notices += more
        return notices

    def announce_model(self) -> None:
        model = self.context.model
        self.timeline.emit(ModelChosen(model.info.name, model.dialect, model.window))
        if model.info.cloud:
            text = f"{model.info.name} is a cloud model: prompts leave this machine."
            self.timeline.notify(text, "warning")

    async def _start_servers(self) -> None:
        """Start those not tried yet. One that fails gives a message, and the rest goes on."""
        planner, starting = self.agent.planner, []
        for name, settings in self._config.settings.mcp_servers.items():
            if settings.disabled or name in self._servers:
                continue
            trust = Trust(f"MCP server {name}", servers.described(settings))
            if name not in self._config.project_servers or await self.agent.approvals.trusts(trust):
                server = self._servers[name] = servers.Server(
                    name, settings, planner.workspace.root
                )
                server.start()
                starting.append(server)
        for server in starting:
            self.timeline.emit(Waiting(f"starting the MCP server {server.name}"))
            try:
                await server.connected()
            except Problem as problem:
                self.timeline.notify(str(problem), "warning")
        for server in self._servers.values():
            if server.listing:
                self.context.extras[f"mcp {server.name}"] = server.listing
                planner.tools |= {tool.spec.name: tool for tool in catalogue.MCP}
        self.set_planning(planner.read_only)

    async def close(self) -> None:
        await self.trials.stop()
        await self.trials.seal.close()
        await asyncio.gather(*(server.stop() for server in self._servers.values()))
        await asyncio.to_thread(self.context.indexer.stop)
        self.journal.close()
