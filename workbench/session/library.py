"""The server's models: listing, getting, setting, tuning and removing them."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import replace

from workbench.models import clients, local_server, profiles, summary
from workbench.models.chat import Client, Fault, ServerProblem
from workbench.models.ollama import Ollama, Progress
from workbench.problem import Problem
from workbench.session import fit, scores
from workbench.session.history_fit import HistoryFit
from workbench.session.launch import Launch
from workbench.session.scores import Scores
from workbench.setup import first_run, tuning

ABOUT_FIT = fit.ABOUT
ABOUT_SETTINGS = (
    "Write key=value words. Keys: dialect, context, think, think_budget, temperature, top_p, "
    "top_k, min_p, repeat_penalty, presence_penalty, draft_num_predict, guided, and aids_off, a "
    f"list of {','.join(profiles.AIDS)}."
)


class Library:
    def __init__(self, client: Client, stack: AsyncExitStack, launch: Launch) -> None:
        """A server that set-up starts ends with `stack`."""
        self._client, self._stack, self._launch = client, stack, launch

    @property
    def _ollama(self) -> Ollama:
        return clients.as_ollama(self._client)

    async def summaries(self) -> list[summary.Summary]:
        found, record = await summary.summaries(self._client), await self.scores()
        return [replace(one, score=scores.headline(record.of(one.name))) for one in found]

    async def scores(self) -> Scores:
        try:
            return await asyncio.to_thread(scores.load, self._launch.root)
        except (Problem, OSError):  # The next comparison reports it.
            return Scores()

    async def compare(
        self, names: list[str], count: int, tell: Callable[[str], None], progress: Progress
    ) -> str:
        """Try models on the project's own commits. Returns the table of results."""
        comparison = HistoryFit(self._launch, self._client, tell, progress)
        return scores.report([score async for score in comparison.run(names, count, again=False)])

    def set_up_would_help(self, problem: ServerProblem) -> bool:
        if problem.fault is Fault.UNREACHABLE:
            return local_server.can_start(self._client)
        return problem.fault is Fault.NO_MODEL

    async def set_up(self, guide: first_run.Guide, wanted: str) -> str:
        """Returns the name of a model that is installed on a running server."""
        return await first_run.get_ready(self._ollama, self._stack, guide, wanted)

    async def add(self, guide: first_run.Guide) -> str:
        await first_run.ensure_server(self._ollama, self._stack, guide)
        return await first_run.ask_and_get(self._ollama, guide)

    async def settings(self, name: str) -> str:
        """As key=value words."""
        return profiles.describe(await asyncio.to_thread(profiles.profile_of, name))

    async def replace_settings(self, name: str, words: str) -> None:
        cleared = [word.partition("=")[0] + "=" for word in (await self.settings(name)).split()]
        await asyncio.to_thread(profiles.assign, name, cleared + words.split())

    async def unload(self, name: str) -> None:
        await self._ollama.unload(name)
        await asyncio.sleep(0.3)  # the server answers before it has freed the memory

    async def delete(self, name: str) -> None:
        await self._ollama.delete(name)

    async def plan_tuning(self, name: str) -> tuning.Plan:
        return await tuning.plan(self._ollama, name)

    async def tune(self, plan: tuning.Plan, progress: Progress) -> str:
        return await tuning.create(self._ollama, plan, progress)

    async def fit(self, name: str, run_code: bool, progress: Progress) -> str:
        return fit.report(name, await fit.fit(self._client, name, run_code, progress))
