"""Where approved steps go: the real workspace, or a draft's view of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from workbench.edits import diffs
from workbench.review.proposals import Command, Edit, Move, Proposal, Write
from workbench.tools.tool import Result
from workbench.workspace.changes import Change
from workbench.workspace.paths import Workspace

_MAX_SPANS = 6

Standing = Literal["good", "for a person", "bad"]
"""Whether a rule may accept some work, only a person may, or it has failed its checks."""


@dataclass(frozen=True, slots=True)
class Work:
    """All that has changed since the last verdict that ended a task."""

    changes: list[Change]
    # Each change as its last review shows it, by a call id. Empty if each step had a review.
    proposals: Mapping[str, Proposal] = field(default_factory=dict)
    conflicts: Sequence[str] = ()  # The user's version of these has just replaced the model's.
    displaced: Sequence[str] = ()  # The same, at any time, unless the model has redone its change.
    obstacles: str = ""  # why some files should not land as they are
    is_held: bool = False  # Its review comes at another time.


@dataclass(frozen=True, slots=True)
class Delivery:
    outcome: Literal[
        "applied",  # It is in the workspace, by a rule.
        "approved",  # The user approved each step of it.
        "accepted",  # The user approved all of it, with its verdict.
        "rejected",
        "withheld",  # It failed its checks, and was not offered.
        "held",
    ]
    said: str = ""  # the user's reason for a rejection


class Target(Protocol):
    workspace: Workspace  # what the model's tools read
    tests_in_sandbox: bool  # whether that is the only place where its files can be tested

    def needs_review(self, proposal: Proposal) -> bool:
        """False for a step that can change nothing real."""

    def as_it_would_run(self, command: Command) -> Command:
        """The command as its review must show it: confined or not, and with the network or not."""

    async def write(self, call_id: str, write: Write, tried: list[Change] | None) -> Result:
        """`tried` are its changes, if a trial has built them. Raises Stale if those are old."""

    async def run(self, call_id: str, command: Command, limit: int) -> Result:
        """`limit` is the most bytes of output that the result may hold."""

    async def changes(self) -> list[Change]:
        """Those of its `work`, with their bytes."""

    async def work(self) -> Work:
        """What is to be verified, once the user's own edits are taken in."""

    async def deliver(self, work: Work, standing: Standing) -> Delivery:
        """Hand verified work over to the user. Raises Stale if a file changed meanwhile."""


def confirmation(write: Write) -> str:
    """What the model is told once its write is done."""
    if isinstance(write, Edit):
        hunks = diffs.compare(write.before, write.after).hunks if write.before else ()
        spans = [(hunk.new.start + 1, hunk.new.stop) for hunk in hunks[:_MAX_SPANS]]
        lines = ", ".join(f"{a}-{b}" if a < b else str(a) for a, b in spans)
        more = ", …" * (len(hunks) > _MAX_SPANS)
        return f"Saved {write.path}.{lines and f' Changed lines: {lines}{more}.'}"
    if isinstance(write, Move):
        return f"Moved {write.path} to {write.to}."
    return f"Deleted {write.path}."
