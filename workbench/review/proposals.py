"""What the user is asked to approve. What is applied is exactly what one of these holds."""

from msgspec import Struct
from msgspec.structs import replace


class _Proposal(Struct, frozen=True, kw_only=True, tag_field="kind"):
    warnings: tuple[str, ...] = ()


class Edit(_Proposal, frozen=True, tag="edit"):
    path: str
    before: str | None  # None for a new file
    after: str
    executable: bool = False
    repairs: tuple[str, ...] = ()  # those of the warnings that only tell of a repair of ours

    def repaired(self, after: str, how: str) -> "Edit":
        return replace(
            self, after=after, warnings=(*self.warnings, how), repairs=(*self.repairs, how)
        )


class Move(_Proposal, frozen=True, tag="move"):
    path: str
    to: str
    files: tuple[str, ...]
    fingerprint: str


class Removal(_Proposal, frozen=True, tag="removal"):
    path: str
    files: tuple[str, ...]
    fingerprint: str
    before: str | None = None  # the text, for one text file


class FileChange(_Proposal, frozen=True, tag="file_change"):
    """A draft's change that no diff can show: of a binary file, a link or a mode."""

    path: str
    detail: str


class Command(_Proposal, frozen=True, tag="command"):
    command: str
    folder: str
    background: bool = False
    seconds: int = 0  # until it is killed; 0 for the usual time, or for none in the background
    confined: bool = False  # by the sandbox
    network: bool = False  # it is confined, but may use the network


class Commit(_Proposal, frozen=True, tag="commit"):
    message: str
    files: dict[str, str]  # each path's verb: Add, Remove or Update
    staged: bool = False  # it takes git's index as it stands, and not the files as they are
    unstaged: dict[str, str] = {}  # A merge takes the index, and these files as they are too.
    diffs: dict[str, str] = {}  # by path, for the review


class StopJob(_Proposal, frozen=True, tag="stop_job"):
    number: int
    command: str
    own: bool  # the model started it, so it may stop it unasked


class McpCall(_Proposal, frozen=True, tag="mcp"):
    server: str
    tool: str = ""
    arguments: str = "{}"
    uri: str = ""


class SecretRead(_Proposal, frozen=True, tag="secret"):
    path: str


class OutsideRead(_Proposal, frozen=True, tag="outside"):
    path: str  # absolute, with no link in it
    folder: str  # the one that a rule would open


class Fetch(_Proposal, frozen=True, tag="fetch"):
    url: str
    site: str  # its host, and its port if it names one


class Trust(_Proposal, frozen=True, tag="trust"):
    """Something that a repository's own settings would run. Only a person can allow it."""

    what: str
    detail: str


Write = Edit | Move | Removal
Proposal = (
    Write | FileChange | Command | Commit | StopJob | McpCall | SecretRead | OutsideRead | Fetch
    | Trust
)  # fmt: skip
