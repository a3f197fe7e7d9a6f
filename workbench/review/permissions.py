"""Who may say yes: the user, or a rule that the user made. Rules never live in the workspace."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from workbench import storage
from workbench.review.comments import Comment
from workbench.review.proposals import Proposal, StopJob, Trust, Write
from workbench.review.rules import Rule, allow

Approve = Literal["ask", "writes", "all"]
Scope = Literal["conversation", "project"]


@dataclass(frozen=True, slots=True)
class Review:
    call_id: str
    proposal: Proposal
    later: tuple[tuple[str, Proposal], ...] = ()  # the writes that follow it in the same reply
    together: bool = False  # they are a draft, which lands whole or not at all


@dataclass(frozen=True, slots=True)
class Decision:
    approved: bool
    reason: str = ""
    edited: Proposal | None = None  # what the user made of it
    comments: tuple[Comment, ...] = ()

    @property
    def said(self) -> str:
        """All of the user's words, for the model."""
        return "\n".join(filter(None, [self.reason, *map(str, self.comments)]))


Reviewer = Callable[[Review], Awaitable[Decision]]


class Unattended(Exception):
    """A review is needed, and nobody is there."""


async def nobody(review: Review) -> Decision:
    raise Unattended


class _ProjectRules(storage.Stored, kw_only=True):
    """Format 2 adds exact rules, and no longer trusts all that begins with a rule's words.

    Format 3 adds the rule for commands that only read, and format 4 those for folders and sites.
    """

    version: int = 4
    rules: list[Rule] = []


class Permissions:
    def __init__(self, root: Path, approve: Approve = "ask") -> None:
        self._file = storage.project_folder(root) / "permissions.json"
        self.approve = approve
        self._for_conversation: list[Rule] = []

    def rules(self) -> list[tuple[Scope, Rule]]:
        scoped: dict[Scope, list[Rule]] = {
            "conversation": self._for_conversation,
            "project": storage.load(self._file, _ProjectRules).rules,
        }
        return [(scope, rule) for scope, rules in scoped.items() for rule in rules]

    def allows(self, proposal: Proposal) -> bool:
        if isinstance(proposal, StopJob) and proposal.own:
            return True
        by_flag = self.approve == "all" or (
            self.approve == "writes" and isinstance(proposal, Write)
        )
        if by_flag and not isinstance(proposal, Trust):
            return True
        return allow([rule for _, rule in self.rules()], proposal)

    def allows_all_writes(self) -> bool:
        return self.approve != "ask" or any(rule.kind == "writes" for _, rule in self.rules())

    def grant(self, scope: Scope, rule: Rule) -> None:
        self._change(scope, lambda rules: list(dict.fromkeys([*rules, rule])))

    def revoke(self, scope: Scope, rule: Rule) -> None:
        self._change(scope, lambda rules: [other for other in rules if other != rule])

    def _change(self, scope: Scope, change: Callable[[list[Rule]], list[Rule]]) -> None:
        if scope == "conversation":
            self._for_conversation = change(self._for_conversation)
        else:
            stored = storage.load(self._file, _ProjectRules)
            self._save(replace(stored, rules=change(stored.rules)))

    def _save(self, stored: _ProjectRules) -> None:
        storage.save(self._file, replace(stored, version=_ProjectRules().version))
