"""A proposal as text in which nothing can hide, for any front end."""

import re
from itertools import groupby

from workbench.edits import diffs
from workbench.review import look_alikes
from workbench.review.proposals import (
    Command,
    Commit,
    Edit,
    Fetch,
    FileChange,
    McpCall,
    Move,
    OutsideRead,
    Proposal,
    Removal,
    SecretRead,
    StopJob,
    Trust,
)
from workbench.visible import counted, visible

BLANK_LINES = 4  # in a row, from which they are folded
_BLANK_CELLS = 48
_BLANKS = re.compile(r"[\s\u2800]{12,}")
# They look like a space, but a shell or compiler takes them for part of a word.
_FALSE_SPACES = re.compile(r"[\xa0\u1680\u2000-\u200a\u202f\u205f\u2800]")
LONE_CR = "␍ (no line feed)"


def line(text: str) -> str:
    """One line of a file, without its end."""
    return _FALSE_SPACES.sub("⍽", _BLANKS.sub(_folded, look_alikes.marked(visible(text))))


def _folded(run: re.Match[str]) -> str:
    blanks = run[0]
    if len(blanks.expandtabs(4)) + blanks.count("\u3000") < _BLANK_CELLS:
        return blanks
    return f" ⟨{counted(len(blanks), 'blank' if blanks.strip(' ') else 'space')}⟩ "


def name(text: str) -> str:
    """A path, a title or a line of a command, where each character counts."""
    return line(look_alikes.marked_if_all(text.replace("\n", "␊"))).replace("\u3000", "□")


def is_blank(text: str) -> bool:
    return not text.strip(" \t\r\n\u3000") and not text.endswith("\r")


def blank_lines(count: int) -> str:
    return f"⟨{counted(count, 'blank line')}⟩"


def heading(proposal: Proposal) -> str:
    return name(_title(proposal))


def _title(proposal: Proposal) -> str:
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
        case Commit(files=files, staged=staged):
            return f"Commit {counted(len(files), 'staged file' if staged else 'file')}"
        case StopJob(number=number):
            return f"Stop job {number}"
        case McpCall(server=server):
            return f"Call {proposal.tool or proposal.uri} on the MCP server {server}"
        case SecretRead(path=path):
            return f"Read {path}"
        case OutsideRead():
            return "Read outside the project"
        case Fetch(site=site):
            return f"Fetch a page from {site}"
        case Trust(what=what):
            return f"Allow this repository's {what}"


def body(proposal: Proposal) -> str:
    match proposal:
        case Edit():
            return _diff(diffs.compare(proposal.before, proposal.after))
        case Removal(before=str(before)):
            return _diff(diffs.compare(before, ""))
        case Removal(files=files):
            return "\n".join(map(name, files))
        case Move(path=path, to=to, files=files):
            return "\n".join(name(f"{old} → {to}{old.removeprefix(path)}") for old in files)
        case Commit(message=message):
            text = "\n".join([message, "", *committed_files(proposal)])
        case Command(command=text) | StopJob(command=text):
            pass
        case Trust(detail=text) | FileChange(detail=text):
            pass
        case OutsideRead(path=text) | Fetch(url=text):
            pass
        case McpCall():
            text = proposal.uri or proposal.arguments
        case SecretRead(path=path):
            text = f"{path} may hold passwords or keys. Its text would be sent to the model."
    return "\n".join(_without_blank_runs([name(part) for part in text.split("\n")]))


def committed_files(commit: Commit) -> list[str]:
    def counts(diff: str) -> str:
        added, removed = (diff.count(f"\n{sign}") for sign in "+-")
        return f"  +{added} −{removed}" if diff else ""

    return [f"{v:<7}{name(p)}{counts(commit.diffs.get(p, ''))}" for p, v in commit.files.items()]


def warnings(proposal: Proposal) -> list[str]:
    """Its own, and what its text would not show."""
    if isinstance(proposal, Edit):
        diff = diffs.compare(proposal.before, proposal.after)
        ends = (at + 1 for hunk in diff.hunks for at in hunk.new if diff.new[at].endswith("\r"))
        if number := next(ends, 0):
            return [
                *proposal.warnings,
                f"Line {number} ends in a lone carriage return (␍). A shell, among others, reads "
                "what follows as the same line.",
            ]
    return list(proposal.warnings)


def _without_blank_runs(lines: list[str]) -> list[str]:
    shown = []
    for blank, group in groupby(lines, is_blank):
        run = list(group)
        shown += [blank_lines(len(run))] if blank and len(run) >= BLANK_LINES else run
    return shown


def _diff(diff: diffs.Diff) -> str:
    shown, expected = [], -1
    for number, hunk in diff.walk():
        if hunk.old.start != expected:
            shown.append(f"@@ line {hunk.new.start + 1} @@")
        expected = hunk.old.stop
        sides = [("-", diff.old, hunk.old), ("+", diff.new, hunk.new)]
        for sign, lines, span in [(" ", diff.new, hunk.new)] if number is None else sides:
            spelled = [_with_end(lines[at]) for at in span]
            shown += [sign + text for text in _without_blank_runs(spelled)]
    return "\n".join(shown)


def _with_end(text: str) -> str:
    return line(text[:-1]) + LONE_CR if text.endswith("\r") else line(text.removesuffix("\n"))
