"""Unified diffs and `*** Begin Patch` envelopes, read into hunks. Line numbers are not trusted."""

import re
from dataclasses import dataclass, field
from typing import Literal

from workbench.problem import Problem

BEGIN, END = "*** Begin Patch", "*** End Patch"
_SECTION = re.compile(r"\*\*\* (Add|Update|Delete) File: *(\S.*)")
_MOVE = "*** Move to:"
_END_OF_FILE = "*** End of File"
_START = re.compile(
    r"\*\*\* (Begin Patch|(Add|Update|Delete) File:)|@@( |\n)|diff --git |---( .*)?\n\+\+\+[ \n]"
    r"|(Index:|diff|index) .*\n(=+\n)?--- "
)
_GIT_HEADER = re.compile(r"diff --git (?:a/)?(.{1,1000}?) (?:b/)(.+)")
_GIT_DETAIL = re.compile(r"(index|similarity index|diff|Index:|rename from) |={10,}$")
_RANGES = re.compile(r"@@ *(-\d|\.\.\.)")
_FENCED = re.compile(r"(?s)```\w*\n(.*)\n```\s*")


@dataclass(slots=True)
class PatchHunk:
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    under: list[str] = field(default_factory=list)  # the headings that it stands under
    at_end: bool = False
    unended: set[str] = field(default_factory=set)  # the signs of lines with no line end


@dataclass(slots=True)
class FilePatch:
    path: str = ""  # empty if the patch does not say
    action: Literal["add", "update", "delete"] = "update"
    to: str = ""
    lines: list[str] = field(default_factory=list)
    enveloped: bool = False

    @property
    def text(self) -> str:
        """The change of content alone, as a patch of its own."""
        if self.enveloped:
            return "\n".join([BEGIN, f"*** Update File: {self.path}", *self.lines, END])
        return "\n".join(self.lines)

    @property
    def added(self) -> str:
        """The content of a file that the patch creates."""
        hunks = self.hunks()
        if any(line.strip() for hunk in hunks for line in hunk.old):
            raise Problem(f"Each line of the new file {self.path} must start with +.")
        text = "".join(line + "\n" for hunk in hunks for line in hunk.new)
        return text.removesuffix("\n") if hunks and hunks[-1].unended else text

    def hunks(self) -> list[PatchHunk]:
        hunks, sign = [PatchHunk()], ""
        for line in self.lines:
            hunk = hunks[-1]
            if line.startswith("@@"):
                if hunk.old or hunk.new:
                    hunks.append(PatchHunk())
                if not _RANGES.match(line) and (heading := line.strip("@ \t")):
                    hunks[-1].under.append(heading)
            elif line.rstrip() == _END_OF_FILE:
                hunk.at_end = True
            elif line.startswith("\\ "):
                hunk.at_end = True
                hunk.unended.add(sign)
            elif (sign := line[:1] or " ") in " -+":
                if sign != "+":
                    hunk.old.append(line[1:])
                if sign != "-":
                    hunk.new.append(line[1:])
            else:
                raise Problem(
                    f"The patch's line `{line[:80]}` starts with none of space, - and +, "
                    "so nothing changed."
                )
        for hunk in hunks:
            hunk.at_end |= self.enveloped and not hunk.old and not hunk.under
        return [hunk for hunk in hunks if hunk.old or hunk.new]


def is_patch(text: str) -> bool:
    return _START.match(_unwrapped(text)) is not None


def parse(text: str) -> list[FilePatch]:
    lines = _unwrapped(text).split("\n")
    files = _enveloped(lines) if lines[0].startswith("***") else _unified(lines)
    for file in files:
        while file.lines and not file.lines[-1]:
            file.lines.pop()
    if not files:
        raise Problem("The patch names no file and has no hunk.")
    return files


def _unwrapped(text: str) -> str:
    text = text.replace("\r\n", "\n").lstrip()
    return fenced[1] if (fenced := _FENCED.fullmatch(text)) else text


def _enveloped(lines: list[str]) -> list[FilePatch]:
    files: list[FilePatch] = []
    is_open = False
    for line in lines:
        if line.rstrip() in (BEGIN, END):
            is_open = line.rstrip() == BEGIN
        elif section := _SECTION.fullmatch(line):
            files.append(FilePatch(section[2].strip(), enveloped=True))
            if section[1] != "Update":
                files[-1].action = "add" if section[1] == "Add" else "delete"
        elif files and line.startswith(_MOVE):
            files[-1].to = line.removeprefix(_MOVE).strip()
        elif files:
            files[-1].lines.append(line)
        elif line.strip():
            raise Problem("The patch must name its file first, as in `*** Update File: path`.")
    if is_open:
        raise Problem(f"The patch lacks its last line, `{END}`, so nothing changed.")
    return files


def _unified(lines: list[str]) -> list[FilePatch]:
    files: list[FilePatch] = []
    at = 0
    while at < len(lines):
        line, following = lines[at], [*lines[at + 1 : at + 3], "", ""]
        in_header = bool(files) and not files[-1].lines
        at += 1
        if git := _GIT_HEADER.fullmatch(line):
            files.append(FilePatch(git[2]))
        elif (
            line.partition(" ")[0] == "---"
            and following[0].partition(" ")[0] == "+++"
            and (following[1].startswith("@@") or in_header or not files)
        ):
            if not in_header:
                files.append(FilePatch())
            _name(files[-1], line, following[0])
            at += 1
        elif in_header and line.startswith("rename from "):
            files[-1].path, files[-1].to = line.removeprefix("rename from "), files[-1].path
        elif in_header and line.startswith(("new file mode", "deleted file mode")):
            files[-1].action = "add" if line.startswith("new") else "delete"
        elif not _GIT_DETAIL.match(line) and not line.startswith("rename to "):
            files = files or [FilePatch()]
            files[-1].lines.append(line)
    return files


def _name(file: FilePatch, old_line: str, new_line: str) -> None:
    old, new = (line[4:].partition("\t")[0].strip() for line in (old_line, new_line))
    if old.startswith(("a/", "/dev/null")) and new.startswith(("b/", "/dev/null")):
        old, new = old.removeprefix("a/"), new.removeprefix("b/")
    if old == "/dev/null":
        file.path, file.action = new, "add"
    elif new == "/dev/null":
        file.path, file.action = old, "delete"
    elif not file.to:  # only git's own header says that two names mean a move
        file.path = new
