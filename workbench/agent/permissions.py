"""Who may say yes: the user, or a rule that the user made. Rules never live in the workspace."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec import Struct

from workbench import storage, system
from workbench.problem import Problem
from workbench.tools.proposals import Command, McpCall, Proposal, Trust, Write

Approve = Literal["ask", "writes", "all"]
Scope = Literal["conversation", "project"]

# Plain words and quoted text in which the shell expands nothing.
_WORD = r"""(?:[^\s;&|<>$`(){}\\'"#%^!]|'[^'\n]*'|"[^"$`\\\n%!]*")"""
_SIMPLE = re.compile(rf"(?:{_WORD}|[ \t])*+")
_WINDOWS_OPERATORS = re.compile(r"[&|<>^%]")  # cmd does not honour single quotes
_SUBCOMMAND = re.compile(r"[a-z][\w:-]*")
_LAUNCHERS = re.compile(r"python[\d.]*|node|(ba|z)?sh|ruby|perl|java|env|sudo|xargs")


@dataclass(frozen=True, slots=True)
class Review:
    call_id: str
    proposal: Proposal
    later: tuple[tuple[str, Proposal], ...] = ()  # the writes that follow it in the same reply


@dataclass(frozen=True, slots=True)
class Decision:
    approved: bool
    reason: str = ""
    edited: Proposal | None = None  # what the user made of it


Reviewer = Callable[[Review], Awaitable[Decision]]


class Unattended(Exception):
    """A review is needed, and nobody is there."""


async def nobody(review: Review) -> Decision:
    raise Unattended


class Rule(Struct, frozen=True):
    kind: Literal["writes", "command", "mcp", "trust"]
    words: tuple[str, ...] = ()

    @property
    def pattern(self) -> str:
        return system.quote(list(self.words))

    def __str__(self) -> str:
        return {
            "writes": "all writes",
            "command": f"commands that start with: {self.pattern}",
            "mcp": f"the MCP tool {' '.join(self.words)}",
            "trust": f"this repository's {': '.join(self.words)}",
        }[self.kind]

    def allows(self, proposal: Proposal) -> bool:
        match proposal:
            case Command() if self.kind == "command":
                return simple_words(proposal.command)[: len(self.words)] == self.words
            case Command():
                return False
        return self == rule_for(proposal)


def simple_words(command: str) -> tuple[str, ...]:
    """The words of one plain command; none if the shell would do more than run it."""
    if not _SIMPLE.fullmatch(command) or (system.WINDOWS and _WINDOWS_OPERATORS.search(command)):
        return ()
    return tuple(system.split(command))


def command_rule(pattern: str) -> Rule:
    if not (words := simple_words(pattern.strip())):
        raise Problem(
            "A pattern is plain words, such as `npm test`, with no ; & | > $ or brackets."
        )
    return Rule("command", words)


def rule_for(proposal: Proposal) -> Rule | None:
    """The rule that we offer for allowing the like of a proposal."""
    if isinstance(proposal, Write):
        return Rule("writes")
    if isinstance(proposal, McpCall):
        return Rule("mcp", (proposal.server, proposal.tool or proposal.uri))
    if isinstance(proposal, Trust):
        return Rule("trust", (proposal.what, proposal.detail))
    words = simple_words(proposal.command) if isinstance(proposal, Command) else ()
    if not words:
        return None
    # `python` or `npm run` alone would allow anything.
    if words[1:2] in (("-m",), ("-c",), ("run",), ("exec",)):
        return Rule("command", words[:3])
    names_more = _LAUNCHERS.fullmatch(words[0]) or _SUBCOMMAND.fullmatch("".join(words[1:2]))
    return Rule("command", words[: 2 if names_more else 1])


class _ProjectRules(storage.Stored):
    rules: list[Rule] = []


class Permissions:
    def __init__(self, root: Path, approve: Approve = "ask") -> None:
        self._file = storage.project_folder(root) / "permissions.json"
        self._approve = approve
        self._for_conversation: list[Rule] = []

    def rules(self) -> list[tuple[Scope, Rule]]:
        scoped: dict[Scope, list[Rule]] = {
            "conversation": self._for_conversation,
            "project": storage.load(self._file, _ProjectRules).rules,
        }
        return [(scope, rule) for scope, rules in scoped.items() for rule in rules]

    def allows(self, proposal: Proposal) -> bool:
        by_flag = self._approve == "all" or (
            self._approve == "writes" and isinstance(proposal, Write)
        )
        if by_flag and not isinstance(proposal, Trust):
            return True
        return any(rule.allows(proposal) for _, rule in self.rules())

    def grant(self, scope: Scope, rule: Rule) -> None:
        self._change(scope, lambda rules: list(dict.fromkeys([*rules, rule])))

    def revoke(self, scope: Scope, rule: Rule) -> None:
        self._change(scope, lambda rules: [other for other in rules if other != rule])

    def _change(self, scope: Scope, change: Callable[[list[Rule]], list[Rule]]) -> None:
        if scope == "conversation":
            self._for_conversation = change(self._for_conversation)
        else:
            rules = change(storage.load(self._file, _ProjectRules).rules)
            storage.save(self._file, _ProjectRules(rules=rules))
