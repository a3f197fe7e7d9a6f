"""All that happens in a conversation. The screen, `--json` and the journal read the same events."""

import os
from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from workbench.config import Dialect
from workbench.dialects.spec import Call
from workbench.review.proposals import Proposal
from workbench.tools.tool import Part, Todo
from workbench.verify.findings import Finding, Opening, Place
from workbench.verify.verdict import Kind
from workbench.workspace.changes import Change

CallState = Literal["done", "failed", "rejected", "skipped", "interrupted"]
Level = Literal["info", "warning", "error"]
Outcome = Literal["finished", "question", "needs_approval", "failed", "interrupted"]


def new_id() -> str:
    """Nine letters and digits, since Mistral's templates accept no other id for a call."""
    return os.urandom(5).hex()[:9]


class _Event(Struct, frozen=True, tag_field="type"):
    pass


class Attachment(Struct, frozen=True):
    label: str
    text: str
    seen: dict[str, str] = {}
    part: Part | None = None  # None if it is whole, or no file
    # A "failure" is of the tests. Only stored journals have "blamed", for a file that a log named.
    kind: Literal["", "map", "git", "instructions", "todo", "failure", "setting", "blamed"] = ""
    names: tuple[str, ...] = ()  # of the definitions in a part


class ModelChosen(_Event, frozen=True, tag="model"):
    model: str
    dialect: Dialect
    window: int


class UserMessage(_Event, frozen=True, tag="user_message"):
    id: str
    task: str  # the id of the message that began the task
    text: str
    attachments: tuple[Attachment, ...] = ()
    images: tuple[str, ...] = ()
    hint: str = ""
    planning: bool = False  # it was sent in plan mode

    @property
    def shows_a_failure(self) -> bool:
        return any(attachment.kind == "failure" for attachment in self.attachments)

    @property
    def shown_files(self) -> list[str]:
        return list(dict.fromkeys(name for given in self.attachments for name in given.seen))


class Nudge(_Event, frozen=True, tag="nudge"):
    """Words of ours to the model."""

    id: str
    text: str


class Shown(_Event, frozen=True, tag="shown"):
    """Text that we put before the model between its steps, such as a file as it is now."""

    id: str
    attachment: Attachment


class Pinned(_Event, frozen=True, tag="pinned"):
    path: str
    pinned: bool


class TodoList(_Event, frozen=True, tag="todo_list"):
    """The whole list, in place of the last."""

    items: tuple[Todo, ...]


class SubTaskStep(_Event, frozen=True, tag="sub_task_step"):
    """A call that the sub-task of `call_id` made. The task's own model never sees it."""

    call_id: str
    call: Call
    state: CallState
    output: str


class Reply(_Event, frozen=True, tag="reply"):
    id: str
    parts: tuple[str | Call, ...]
    thinking: str = ""
    prompt_tokens: int = 0
    reply_tokens: int = 0
    cached_tokens: int | None = None  # of the prompt; None if the server does not tell
    from_code_blocks: bool = False  # Its calls are ours: for a code block, or a rename's files.

    @property
    def calls(self) -> list[Call]:
        return [part for part in self.parts if isinstance(part, Call)]

    @property
    def prose(self) -> str:
        return "\n\n".join(p.strip() for p in self.parts if isinstance(p, str) and p.strip())


class Proposed(_Event, frozen=True, tag="proposal"):
    call_id: str
    proposal: Proposal


class Asked(_Event, frozen=True, tag="asked"):
    """The user's question about a proposal whose review stays open."""

    call_id: str
    text: str


class Answered(_Event, frozen=True, tag="answered"):
    call_id: str
    text: str


class Approved(_Event, frozen=True, tag="approved"):
    call_id: str
    by: Literal["user", "rule", "draft"]


class Declined(_Event, frozen=True, tag="declined"):
    """A no to a proposal that belongs to no call, and so has no result."""

    call_id: str


class FilesChanged(_Event, frozen=True, tag="files_changed"):
    call_id: str
    cause: Literal["write", "command", "undo"]
    changes: tuple[Change, ...]


class Drafted(_Event, frozen=True, tag="drafted"):
    """Files have changed in a draft, and not in the workspace."""

    call_id: str
    paths: tuple[str, ...]


class DraftEnded(_Event, frozen=True, tag="draft_ended"):
    outcome: Literal["landed", "kept", "discarded"]


class Trial(_Event, frozen=True, tag="trial"):
    """What the checks made of some proposals, tried together."""

    call_ids: tuple[str, ...]
    ok: bool
    output: str
    summary: str
    findings: tuple[Finding, ...] = ()
    verdict: Kind | None = None  # None in journals from before verdicts had names
    fixed: tuple[str, ...] = ()  # the names of tests
    broken: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()  # skipped or gone
    notes: tuple[str, ...] = ()  # sentences to show under the summary, such as the next step
    opening: Opening | None = None  # what the user can open, if the seal hides it from the tests
    first_failure: int = 0  # the line of `output`, counted from 0, at which to open it


class Evidence(_Event, frozen=True, tag="evidence"):
    """What the tests show about the lines of a change. It follows the change's Trial."""

    call_ids: tuple[str, ...]
    unrun: tuple[Place, ...] = ()  # the changed lines that no test ran
    unneeded: tuple[Place, ...] = ()  # the first line of each hunk that the fix does not need
    proves_nothing: tuple[str, ...] = ()  # new tests that pass without the change too
    summary: str = ""  # to follow the verdict's; empty if nothing could be measured


class ToolResult(_Event, frozen=True, tag="tool_result"):
    call_id: str
    tool: str
    ok: bool
    output: str
    state: CallState
    subject: str = ""
    seen: dict[str, str] = {}
    correction: str = ""  # the user's own words, which outlast any compaction
    unchanged: bool = False  # a write of what the file already held
    warned: bool = False  # it landed, but not as written or with a doubt
    part: Part | None = None  # of the file that was read, if not all
    lasting: bool = False  # it holds for the rest of the task, as a skill does
    matches: int | None = None  # of a search


class CommandEnded(_Event, frozen=True, tag="command_ended"):
    """A command that the model did not ask for."""

    call_id: str
    cause: Literal["tests", "commit", "user"]
    command: str
    ok: bool
    output: str


class Notice(_Event, frozen=True, tag="notice"):
    text: str
    level: Level = "info"


class Compacted(_Event, frozen=True, tag="compacted"):
    """Entries lose their bulk, and those before `kept_from` give way to the summary."""

    dropped: tuple[str, ...] = ()
    summary: str = ""
    kept_from: str = ""
    carried: tuple[str, ...] = ()  # earlier entries that stay all the same


class Rewound(_Event, frozen=True, tag="rewound"):
    """The conversation goes back to just before this message."""

    message_id: str


class TaskEnded(_Event, frozen=True, tag="task_ended"):
    outcome: Outcome
    text: str = ""  # the answer or the question, and then why it stopped if it did not finish
    options: tuple[str, ...] = ()  # the answers that the model suggests to its question
    out_of_steps: bool = False
    summary: str = ""  # If the task did not finish, the model's own words that `text` starts with.

    @property
    def answer(self) -> str:
        return self.text if self.outcome in ("finished", "question") else self.summary

    @property
    def cause(self) -> str:
        """Why a task did not finish."""
        return self.text.removeprefix(self.answer).strip()


class Waiting(_Event, frozen=True, tag="waiting"):
    what: str
    seconds: float = 0  # that it is expected to take, where that is known


class Token(_Event, frozen=True, tag="token"):
    """Raw text, as the server sent it."""

    text: str
    thinking: bool = False


class Prose(_Event, frozen=True, tag="prose"):
    """Text that is no part of a call."""

    text: str
    thinking: bool = False


class AnswerGrew(_Event, frozen=True, tag="answer_grew"):
    text: str


class CallGrew(_Event, frozen=True, tag="call_grew"):
    call_id: str
    tool: str
    parameter: str = ""
    text: str = ""


class CallRead(_Event, frozen=True, tag="call"):
    call: Call


class Discarded(_Event, frozen=True, tag="discarded"):
    """The prose and calls streamed since the last reply do not count."""


class CommandOutput(_Event, frozen=True, tag="command_output"):
    call_id: str
    text: str


class ContextUse(_Event, frozen=True, tag="context"):
    used: int
    window: int


class Trying(_Event, frozen=True, tag="trying"):
    """A trial as far as it has got."""

    call_ids: tuple[str, ...]
    summary: str
    findings: tuple[Finding, ...] = ()


class Replaced(_Event, frozen=True, tag="replaced"):
    """Another history is in force, so a front end shows it afresh."""


Journalled = (
    ModelChosen | UserMessage | Nudge | Reply | Proposed | Approved | Declined | FilesChanged
    | ToolResult | CommandEnded | Notice | Compacted | Rewound | TaskEnded
    | Drafted | DraftEnded | Trial | Shown | Pinned | TodoList | SubTaskStep | Asked | Answered
    | Evidence
)  # fmt: skip
Passing = (
    Waiting | Token | Prose | CallGrew | CallRead | Discarded | CommandOutput | ContextUse
    | Trying | Replaced | AnswerGrew
)  # fmt: skip
Event = Journalled | Passing
Listener = Callable[[Event], None]
