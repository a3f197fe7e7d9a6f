"""What a rule allows, and which rules the user is offered."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from workbench import system
from workbench.review.proposals import Command, Fetch, McpCall, OutsideRead, Proposal, Trust, Write
from workbench.shell import known_programs
from workbench.shell.command_line import SimpleCommand, parts_of
from workbench.workspace.paths import Workspace

# These change what the parts after them mean, so they are allowed only within an exact line.
_CHANGES_THE_SHELL = (
    ".", "alias", "builtin", "cd", "command", "enable", "eval", "exec", "hash", "popd", "printf",
    "pushd", "read", "set", "shopt", "source", "time", "trap", "umask",
)  # fmt: skip


class Rule(Struct, frozen=True):
    """An `exact` rule holds one command line, and a `command` rule the first words of a program."""

    kind: Literal["writes", "reading", "exact", "command", "mcp", "trust", "folder", "site"]
    words: tuple[str, ...] = ()

    @property
    def too_wide(self) -> bool:
        """Format 1 allowed whatever began with any words."""
        return self.kind == "command" and not known_programs.program(self.words)

    def __str__(self) -> str:
        limit = " (too wide, so only as it stands or where known to be safe)"
        return {
            "writes": "all writes",
            "reading": "commands that only read, such as git log, git diff, ls, cat and grep",
            "exact": f"exactly: {' '.join(self.words)}",
            "command": f"commands that start with: {system.quote(list(self.words))}"
            + (limit if self.too_wide else ""),
            "mcp": f"the MCP tool {' '.join(self.words)}",
            "folder": f"reading in {' '.join(self.words)}",
            "site": f"pages from {' '.join(self.words)}",
            "trust": f"this repository's {': '.join(self.words)}",
        }[self.kind]


READING = Rule("reading")


def rule_for(proposal: Proposal) -> Rule | None:
    """The narrowest rule that allows a proposal."""
    if isinstance(proposal, Write):
        return Rule("writes")
    if isinstance(proposal, McpCall):
        return Rule("mcp", (proposal.server, proposal.tool or proposal.uri))
    if isinstance(proposal, OutsideRead):
        return Rule("folder", (proposal.folder,))
    if isinstance(proposal, Fetch):
        return Rule("site", (proposal.site,))
    if isinstance(proposal, Trust):
        return Rule("trust", (proposal.what, proposal.detail))
    if isinstance(proposal, Command):
        return Rule("exact", (proposal.command,))
    return None


def wider_rules(command: Command) -> list[Rule]:
    """A rule for each program in a command, if all of them are known to be safe."""
    programs = [known_programs.program(part.words) for part in _deciding_parts(command)]
    rules = [Rule("command", words) for words in dict.fromkeys(programs)]
    return rules if all(programs) and allow(rules, command) else []


def is_known_safe(command: Command) -> bool:
    return bool(wider_rules(command))


def allow(rules: Sequence[Rule], proposal: Proposal) -> bool:
    if isinstance(proposal, OutsideRead):
        folders = (word for rule in rules if rule.kind == "folder" for word in rule.words)
        return any(map(Path(proposal.path).is_relative_to, folders))
    if rule_for(proposal) in rules:
        return True
    rules = [rule for rule in rules if rule.kind in ("reading", "exact", "command")]
    if not rules or not isinstance(proposal, Command):
        return False
    parts, workspace = _deciding_parts(proposal), Workspace(Path(proposal.folder))
    return bool(parts) and all(
        any(_allows_part(rule, part, workspace) for rule in rules) for part in parts
    )


def _deciding_parts(command: Command) -> list[SimpleCommand]:
    """Without those that need no rule: a filter of output, and a `cd` to where we are."""
    stays = (("cd", "."), ("cd", command.folder))
    return [
        part
        for part in parts_of(command.command)
        if part.words not in stays and not (part.piped and known_programs.is_filter(part.words))
    ]


def _allows_part(rule: Rule, part: SimpleCommand, workspace: Workspace) -> bool:
    if part.words[0] in _CHANGES_THE_SHELL:
        return False
    if rule == READING:
        return known_programs.only_reads(part.words, workspace)
    # A piped part never equals these: what is harmless with no input may obey the input it gets.
    if rule.kind == "exact":
        return parts_of(" ".join(rule.words)) == [part]
    if SimpleCommand(rule.words) == part:
        return True
    starts = part.words[: len(rule.words)] == rule.words
    return starts and known_programs.is_safe(part.words, workspace)
