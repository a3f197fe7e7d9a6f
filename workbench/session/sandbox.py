"""What a front end can ask of the sandbox: trials, a conversation's draft, and previews."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Any

from workbench.agent.trials import Trials
from workbench.session import drafts
from workbench.session.drafts import Drafts, Preview
from workbench.tools.proposals import Proposal


@dataclass(frozen=True)
class Sandbox:
    _trials: Trials
    _drafts: Drafts
    _alone: Callable[[Coroutine[Any, Any, None]], Awaitable[None]]

    async def ready(self) -> None:
        """Raises a Problem that says why there is no seal, and how to get one."""
        await self._trials.seal.ready()

    @property
    def tries(self) -> bool:
        return self._trials.on

    async def test_command(self) -> str:
        return await asyncio.to_thread(self._trials.test_command)

    async def choose_trials(self, on: bool, test_command: str | None = None) -> None:
        await self._trials.choose(on, test_command)

    async def try_again(self, outcomes: Mapping[str, Proposal]) -> None:
        """`outcomes` are the proposals under review as the user has changed them, by call id."""
        await self._trials.retry(outcomes)

    async def preview(self, command: str) -> Preview:
        return await drafts.preview(self._trials.seal, command)

    async def review_draft(self) -> None:
        await self._alone(self._drafts.review())

    async def discard_draft(self) -> None:
        await self._alone(self._drafts.discard())
