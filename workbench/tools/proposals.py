"""What the user is asked to approve. What is applied is exactly what one of these holds."""

from msgspec import Struct
from msgspec.structs import replace

from workbench.visible import counted
from workbench.workspace import diffs


class _Proposal(Struct, frozen=True, kw_only=True, tag_field="kind"):
    warnings: tuple[str, ...] = ()


class Edit(_Proposal, frozen=True, tag="edit"):
    path: str
    before: str | None  # None for a new file
    after: str
    executable: bool = False
    repairs: tuple[str, ...] = ()  # those of the warnings that only tell of a repair of ours
    unsaid: tuple[str, ...] = ()  # those of the warnings that the model is not told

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


class Trust(_Proposal, frozen=True, tag="trust"):
    """Something that a repository's own settings would run. Only a person can allow it."""

    what: str
    detail: str


Write = Edit | Move | Removal
Proposal = Write | FileChange | Command | StopJob | McpCall | SecretRead | Trust


def title(proposal: Proposal) -> str:
    match proposal:
        case Edit(path=path, before=before, after=after):
            diff = diffs.compare(before, after)
            verb = "Create" if before is None else "Edit"
            mode = "  executable" if proposal.executable else ""
            return f"{verb} {path}  +{diff.added} −{diff.removed}{mode}"
        case Move(path=path, to=to):
            return f"Rename {path} → {to}"
        case Removal(path=path, files=files):
            return f"Delete {path}" + (
                "" if files == (path,) else f"/  {counted(len(files), 'file')}"
            )
        case FileChange(path=path):
            return f"Change {path}"
        case Command(network=True):
            return "Run in the draft, with the network"
        case Command(folder=folder):
            how = ", in the background" if proposal.background else ""
            limit = f", for up to {proposal.seconds:,} s" if proposal.seconds else ""
            return f"Run {'confined to' if proposal.confined else 'in'} {folder}{how}{limit}"
        case StopJob(number=number):
            return f"Stop job {number}"
        case McpCall(server=server):
            return f"Call {proposal.tool or proposal.uri} on the MCP server {server}"
        case SecretRead(path=path):
            return f"Read {path}"
        case Trust(what=what):
            return f"Allow this repository's {what}"


def detail(proposal: Proposal) -> str:
    """All that the user needs to see besides the title, as plain text."""
    match proposal:
        case Edit(before=before, after=after):
            return diffs.compare(before, after).as_text()
        case Removal(before=str(before)):
            return diffs.compare(before, "").as_text()
        case Move(path=path, to=to, files=files):
            return "\n".join(f"{name} → {to}{name.removeprefix(path)}" for name in files)
        case Removal(files=files):
            return "\n".join(files)
        case Command(command=command) | StopJob(command=command):
            return command
        case McpCall():
            return proposal.uri or proposal.arguments
        case SecretRead(path=path):
            return f"{path} may hold passwords or keys. Its text would be sent to the model."
        case Trust() | FileChange():
            return proposal.detail
