"""One conversation: a job, its journal, and the MCP servers that it has started."""

import asyncio
from functools import partial
from pathlib import Path

from workbench import storage
from workbench.agent import opening
from workbench.agent.approvals import Approvals
from workbench.agent.discussion import Discussion
from workbench.agent.job import Job
from workbench.agent.loop import Task
from workbench.agent.timeline import Timeline
from workbench.config import Config
from workbench.context import gathering, instructions, read_ahead
from workbench.drafts import drafts
from workbench.drafts.drafts import Drafts
from workbench.events import Journalled, Listener, ModelChosen, Notice, TaskEnded, Waiting
from workbench.mcp import servers
from workbench.models import sampling
from workbench.models.active import ActiveModel
from workbench.models.prefill import Prefill
from workbench.problem import Problem
from workbench.review.permissions import Decision, Permissions, Review, Reviewer
from workbench.review.proposals import Trust
from workbench.session.journal import Journal
from workbench.shell.processes import Processes
from workbench.threads import uninterrupted
from workbench.tools import catalogue
from workbench.workspace.paths import Workspace

_INSTRUCTIONS_SHARE, _SKILLS_SHARE = 0.4, 0.05
_PAUSE_SECONDS = 0.3


class Conversation:
    def __init__(
        self,
        workspace: Workspace,
        config: Config,
        processes: Processes,
        prefill: Prefill,
        permissions: Permissions,
        listener: Listener,
        reviewer: Reviewer,
        folder: Path | None = None,
    ) -> None:
        """With a `folder`, its journal and its draft are kept there, apart from the others."""
        self._config, self._folder, self._journal_failing = config, folder, False
        self.journal = Journal(workspace.root, folder and folder / "journal.jsonl")
        self.timeline = Timeline(listener, self._record, processes.secrets)
        approvals = Approvals(permissions, partial(self._review, reviewer), self.timeline.emit)
        self.job = Job(workspace, config, self.timeline, approvals, processes, prefill)
        self.context = self.job.context
        self._prepared = False
        self.discussion: Discussion | None = None  # while a review is open

    async def _review(self, reviewer: Reviewer, review: Review) -> Decision:
        discussion = self.discussion = Discussion(self.context, self.timeline)
        # An answer that comes at once leaves no pause to read in.
        pause = asyncio.get_running_loop().call_later(_PAUSE_SECONDS, self._read_ahead)
        try:
            return await reviewer(review)
        finally:
            pause.cancel()
            self.discussion = None
            await discussion.close()

    def _read_ahead(self) -> None:
        context = self.context
        is_wanted = self._config.settings.warm and context.active and not context.model.info.cloud
        if is_wanted and (request := read_ahead.during_review(context)):
            self.job.prefill.start(request)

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
        """Work on a message in the real workspace."""
        job = self.job
        await self._get_ready()
        if not job.real.unverified():
            job.verifier.forget()  # The user may have changed any file since the last task.
        message = await opening.message_for(job, text)
        try:
            ending = await Task(job, self._config.settings.max_steps).work(message)
        finally:
            await uninterrupted(job.real.recorder.end_task())
        return job.end(ending)

    async def draft(self, text: str, attempts: int) -> TaskEnded:
        """Work on a message in this conversation's draft."""
        await self._get_ready()
        return await self.drafts.work_on(text, attempts)

    async def hold_draft(self, text: str, attempt: int) -> TaskEnded:
        """The same, but the draft is only verified, and kept for a later review."""
        await self._get_ready()
        return await self.drafts.hold(text, attempt)

    @property
    def id(self) -> str:
        return self.journal.path.stem

    @property
    def drafts(self) -> Drafts:
        if self._folder:
            return Drafts(self.job, self._folder / "draft")
        return Drafts(self.job, drafts.folder_of(self.job.real.workspace.root, self.id))

    def prepare(self) -> None:
        """Start to index the project, once, and without waiting for it."""
        if not self._prepared:
            self._prepared = True
            asyncio.get_running_loop().run_in_executor(None, gathering.start_indexing, self.context)

    async def switch_to(self, model: ActiveModel) -> None:
        self.context.switch_to(model)
        self.announce_model()
        if caveat := sampling.caveat(model.info, model.profile):
            self.timeline.tell(Notice(caveat, "warning"))
        for notice in await asyncio.to_thread(self._read_instructions):
            self.timeline.tell(notice)

    def _read_instructions(self) -> list[Notice]:
        """Once for a conversation, since they stand at the start of the prompt."""
        context, notices = self.context, list[Notice]()
        sources = {"instructions": (instructions.fitting, _INSTRUCTIONS_SHARE)}
        if not context.model.guided:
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

    async def _get_ready(self) -> None:
        secrets = self.timeline.secrets
        for server in self._config.settings.mcp_servers.values():
            secrets.add(server.env | server.headers)
        await asyncio.to_thread(secrets.refresh)
        await self._start_servers()

    async def _start_servers(self) -> None:
        """Start those not tried yet. One that fails gives a message, and the rest goes on."""
        job, starting = self.job, []
        for name, settings in self._config.settings.mcp_servers.items():
            if settings.disabled or name in job.servers:
                continue
            trust = Trust(f"MCP server {name}", servers.described(settings))
            if name not in self._config.project_servers or await job.approvals.trusts(trust):
                server = job.servers[name] = servers.Server(name, settings, job.real.workspace.root)
                server.start()
                starting.append(server)
        for server in starting:
            self.timeline.emit(Waiting(f"starting the MCP server {server.name}"))
            try:
                await server.connected()
            except Problem as problem:
                self.timeline.notify(str(problem), "warning")
        for server in job.servers.values():
            if server.listing:
                self.context.extras[f"mcp {server.name}"] = server.listing
                job.tools |= {tool.spec.name: tool for tool in catalogue.MCP}
        job.set_planning(job.planning)

    async def close(self) -> None:
        await self.job.close()
        await asyncio.gather(*(server.stop() for server in self.job.servers.values()))
        await asyncio.to_thread(self.context.indexer.stop)
        self.journal.close()
