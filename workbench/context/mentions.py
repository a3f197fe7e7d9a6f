"""`@path`, `@path:10-40` and `@folder/` in a message."""

import os
import re
from contextlib import suppress

from workbench.events import Attachment
from workbench.models import images
from workbench.problem import Problem
from workbench.tools import list_files, read_file
from workbench.tools.tool import ToolAccess, version
from workbench.workspace import outside, textfile
from workbench.workspace.paths import Workspace, is_secret
from workbench.workspace.tree import Walk

_MENTION = re.compile(r'(?<![A-Za-z0-9_@.`])@(?:"([^"\n]+)"|([^\s"]{1,300}))')
_RANGE = re.compile(r":(\d{1,9})(?:-(\d{1,9}))?")
_LEAVES = re.compile(r"^[/~]|\.\.")
_WITHHELD = "It may hold passwords or keys. Reading it asks the user."
_MIN_ROOM = 300
_MAX_FOLDER_FILES = 40


def attach(workspace: Workspace, text: str, limit: int) -> tuple[list[Attachment], list[str]]:
    """The attachments and images that a message names. An `@word` that is no path is just text."""
    attachments: list[Attachment] = []
    pictures = []
    for name, first, last in dict.fromkeys(
        filter(None, (_target(workspace, m) for m in _MENTION.finditer(text)))
    ):
        path = workspace.locate(name)
        if is_outside := os.path.isabs(name):
            if is_secret(f"{name}{'/' * path.is_dir()}"):
                attachments.append(Attachment(f"{name} (withheld)", _WITHHELD))
                continue
            there, inner = outside.as_workspace(path, workspace.encoding)
        if path.suffix.lower() in images.SUFFIXES and path.is_file():
            pictures.append(images.encoded(path))
            continue
        if limit < _MIN_ROOM:
            raise Problem(
                f"The context has no room for @{name}. "
                f"Attach less, or a range such as @{name}:1-40."
            )
        if is_outside and path.is_dir():
            listing = list_files.plan({"path": inner}, ToolAccess(there, limit))
            found = [Attachment(f"{name}/", f"Under {there.root}/:\n{listing.output}")]
        elif is_outside:
            given = of_file(name, textfile.read(there, inner) or "", limit, first, last)
            found = [Attachment(given.label, given.text)]
        elif path.is_dir():
            found = _folder(workspace, name, limit)
        else:
            found = [of_file(name, textfile.read(workspace, name) or "", limit, first, last)]
        limit -= sum(len(attachment.text.encode()) for attachment in found)
        attachments += found
    return attachments, pictures


def confined(text: str, users_words: str = "") -> str:
    """For a repository's words: they attach nothing from outside it that the user did not type."""

    def plain(mention: re.Match[str]) -> str:
        path = mention[1] or mention[2]
        is_the_users = path.rstrip(".,;:)") in users_words.replace("@", " ").split()
        return mention[0] if is_the_users or not _LEAVES.search(path) else mention[0][1:]

    while (fewer := _MENTION.sub(plain, text)) != text:  # Taking one @ away can bare the next.
        text = fewer
    return text


def paths(workspace: Workspace, text: str) -> list[str]:
    """The paths that follow a command, with or without @ and quotes."""
    with suppress(OSError):
        if workspace.locate(whole := workspace.admit(text.removeprefix("@"))).exists():
            return [whole]
    words = re.findall(r'@?(?:"([^"]+)"|(\S+))', text)
    return [workspace.admit(quoted or bare) for quoted, bare in words]


def of_file(name: str, text: str, limit: int, first: int = 0, last: int = 0) -> Attachment:
    shown = read_file.page(name, text, first, last, limit)
    # The note goes in the label, since among the lines it would be copied as code.
    return Attachment(f"{name} {shown.note}".strip(), shown.text, {name: version(text)}, shown.part)


def readable(workspace: Workspace, name: str) -> str | None:
    """The text of a file that may be shown without asking the user."""
    with suppress(Problem, OSError):
        if not is_secret(name) and not is_secret(workspace.admit(name)):
            return textfile.read(workspace, name)
    return None


def _target(workspace: Workspace, mention: re.Match[str]) -> tuple[str, int, int] | None:
    """The longest start of the mention that exists, since punctuation or Japanese may follow."""
    written = mention[1] or mention[2]
    for end in range(len(written), 0, -1):
        start, rest = written[:end], written[end:]
        if rest and (mention[1] or re.match(r"\.?[\w/-]", rest, re.ASCII)):
            continue
        if _exists(workspace, start) and (start.strip("./") or not rest):
            lines = _RANGE.match(rest or mention.string[mention.end() : mention.end() + 20])
            first, last = (int(lines[1]), int(lines[2] or lines[1])) if lines else (0, 0)
            beyond = outside.find(workspace, start) if _LEAVES.search(start) else None
            return str(beyond or workspace.admit(start)), first, last
    return None


def _exists(workspace: Workspace, written: str) -> bool:
    """As it is written, or in another spelling."""
    with suppress(Problem, OSError, ValueError):
        return (
            os.path.exists(workspace.locate(os.path.expanduser(written)))
            or workspace.locate(workspace.admit(written)).exists()
        )
    return False


def _folder(workspace: Workspace, name: str, limit: int) -> list[Attachment]:
    """The listing, then whole files while they fit."""
    listing = list_files.plan(
        {"path": name, "recursive": "true"}, ToolAccess(workspace, max(limit // 3, 600))
    )
    attachments: list[Attachment] = []
    limit -= len(listing.output.encode())
    note = ""
    for count, file in enumerate(Walk(workspace, name).files()):
        try:
            secret = is_secret(file) or is_secret(workspace.admit(file))
            text = None if secret else textfile.read(workspace, file)
        except (Problem, OSError):
            text = None
        if text is None or len(text.encode()) > limit or count >= _MAX_FOLDER_FILES:
            note = "\n(Not all are shown below. Read the others if you need them.)"
            if count >= _MAX_FOLDER_FILES:
                break
            continue
        attachments.append(of_file(file, text, limit + 10**6))
        limit -= len(text.encode()) + len(file) + 12
    return [Attachment(f"{name}/", listing.output + note), *attachments]
