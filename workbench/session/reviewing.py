"""What a front end can do while a review is open: ask the model, try the change, make a rule."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from workbench.drafts import drafts
from workbench.problem import Problem
from workbench.review.proposals import Edit, Proposal
from workbench.session.conversation import Conversation
from workbench.verify.findings import Opening

_MAX_LINES_NAMED = 40


@dataclass(frozen=True, slots=True)
class Grant:
    text: str
    scope: str
    revoke: Callable[[], object]


class Reviewing:
    def __init__(self, conversation: Conversation) -> None:
        self._discussion, self._job = conversation.discussion, conversation.job
        self.permissions = conversation.job.approvals.permissions

    async def ask(self, call_id: str, proposal: Proposal, question: str) -> None:
        """Have the model answer a question about a proposal. The decision ends the answer."""
        if not self._discussion:
            raise Problem("No review is open. Send the question as a message.")
        await self._discussion.ask(call_id, proposal, question)

    @property
    def answering(self) -> bool:
        return bool(self._discussion and self._discussion.answering)

    def stop_answer(self) -> bool:
        """False if there is none to stop."""
        return bool(self._discussion and self._discussion.stop())

    def granted(self) -> list[Grant]:
        """The rules, and what has been opened to sealed code. It reads files."""
        rules, openings = self.permissions, self._job.seal.openings
        return [
            *(Grant(str(r), scope, partial(rules.revoke, scope, r)) for scope, r in rules.rules()),
            *(Grant(str(one), "project", partial(openings.revoke, one)) for one in openings.all()),
        ]

    async def require_sandbox(self) -> None:
        """Raises a Problem that says why there is no seal, and how to get one."""
        await self._job.seal.ready()

    @property
    def trials_on(self) -> bool:
        return self._job.trials.on

    async def test_command(self) -> str:
        return await self._job.verifier.command(sealed=True)

    async def choose_trials(self, on: bool, test_command: str | None = None) -> None:
        await self._job.trials.choose(on, test_command)

    async def try_again(self, outcomes: Mapping[str, Proposal]) -> None:
        """`outcomes` are the proposals under review as the user has changed them, by call id."""
        await self._job.trials.retry(outcomes)

    async def offer(self) -> str:
        """Words that offer trials. Empty if the user has answered before, or none can be had."""
        choice = self._job.verifier.choice
        if self._job.verifies_sealed or await asyncio.to_thread(lambda: choice.was_asked):
            return ""
        if not (command := await self.test_command()):
            return ""
        try:
            await self.require_sandbox()
        except Problem:
            return ""
        return f"Test each change before you approve it? `{command}` would run in a sandbox."

    def unneeded_hunks(self, call_id: str, shown: Edit) -> set[int]:
        """The numbers, in the diff of `shown`, of the hunks that the fix does not need."""
        return self._job.trials.unneeded_hunks(call_id, shown)

    def test_request(self) -> str:
        """Words that ask the model to test the lines that no test ran. Empty if there are none."""
        evidence, lines = self._job.trials.evidence, dict[str, list[str]]()
        for place in evidence.unrun[:_MAX_LINES_NAMED] if evidence else ():
            lines.setdefault(place.path, []).append(str(place.line))
        places = "; ".join(f"{path}: {', '.join(numbers)}" for path, numbers in lines.items())
        return places and f"No test runs these lines of your change. Add one that does.\n{places}"

    async def open(self, opening: Opening) -> None:
        """Show a path or variable to this project's sealed code, and try the change again."""
        await self._job.trials.open(opening)

    async def preview(self, command: str) -> drafts.Preview:
        return await drafts.preview(self._job.seal, command)
