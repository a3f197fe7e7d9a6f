"""The shape of a tool, and what it may look at while it plans."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from workbench import storage
from workbench.dialects.spec import ToolSpec
from workbench.problem import Problem
from workbench.review.proposals import Edit, Move, OutsideRead, Proposal, Removal, SecretRead
from workbench.shell.output import Output
from workbench.shell.processes import Process
from workbench.workspace import textfile
from workbench.workspace.paths import Workspace

Arguments = Mapping[str, str]
Status = Literal["pending", "in_progress", "completed"]


class Part(Struct, frozen=True):
    """Some lines of a file, counted from 1."""

    first: int
    last: int
    total: int


class Todo(Struct, frozen=True):
    text: str
    status: Status


@dataclass(frozen=True, slots=True)
class Wait:
    job: Process
    text: str  # The wait ends when the job prints this, or ends.
    seconds: int


@dataclass(frozen=True, slots=True)
class Result:
    """What the model is told. A failure is usually a raised Problem instead."""

    output: str
    ok: bool = True
    seen: dict[str, str] = field(default_factory=dict)
    ends: Literal["finished", "question", None] = None
    offer: Proposal | None = None
    unchanged: bool = False
    warned: bool = False
    part: Part | None = None
    lasting: bool = False
    matches: int | None = None  # of a search
    options: tuple[str, ...] = ()  # suggested answers to a question
    todo: tuple[Todo, ...] | None = None  # the new to-do list
    sub_task: str = ""  # a question for a fresh context, whose answer is the real result
    stands_for: tuple[dict[str, str], ...] = ()  # the arguments of one call of this tool per file
    awaits: Wait | None = None  # The real result comes when the wait is over.


@dataclass
class ToolAccess:
    """What a tool may look at while it plans."""

    workspace: Workspace
    limit: int = 16_000  # bytes of output that the context has room for
    seen: Mapping[str, str] = field(default_factory=dict)  # the versions that the model knows
    jobs: Mapping[int, Process] = field(default_factory=dict)
    outputs: Mapping[str, Output] = field(default_factory=dict)  # those that were cut
    # The parts of a file that the model was shown, by the file's name and version.
    parts: Callable[[str, str], list[Part]] = lambda name, version: []
    allowed: SecretRead | OutsideRead | None = None  # what the user has just said yes to
    pending: dict[str, str | None] = field(default_factory=dict)

    def text(self, name: str) -> str | None:
        """A file as it will be once the pending proposals land."""
        return self.pending[name] if name in self.pending else textfile.read(self.workspace, name)

    def assume(self, proposal: Proposal) -> None:
        match proposal:
            case Edit():
                self.pending[proposal.path] = proposal.after
            case Move() | Removal():
                self.pending |= dict.fromkeys(proposal.files)


def version(text: str) -> str:
    return storage.digest(text.encode())[:16]


def number(arguments: Arguments, key: str) -> int:
    """0 if it is left out."""
    text = arguments.get(key, "").strip()
    if text and not re.fullmatch(r"-?\d{1,12}(\.0)?", text):
        raise Problem(f"{key} must be a whole number.")
    return max(int(float(text or 0)), 0)


def within(lines: list[str], limit: int) -> list[str]:
    """As many of the first lines as fit in `limit` bytes."""
    for count, line in enumerate(lines):
        limit -= len(line.encode()) + 1
        if limit < 0:
            return lines[:count]
    return lines


@dataclass(frozen=True, slots=True)
class Tool:
    spec: ToolSpec
    plan: Callable[[Arguments, ToolAccess], Result | Proposal]
    kind: Literal["read", "write", "run", "end"]
