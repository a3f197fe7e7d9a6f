"""A file's "whole content" that is something else: escaped text, a diff, or a numbered listing."""

import re
from pathlib import PurePosixPath

from workbench.code import syntax
from workbench.edits import blocks, escapes, line_numbers, patches, search_replace
from workbench.edits.search_replace import Edited
from workbench.problem import Problem
from workbench.workspace import textfile

APPLIED = "The content was a diff of this file, so it was applied to it."
EVENED = "It did not parse, so indents that were one space too deep were evened."
_MAX_ODD_LINES, _MAX_EVENED = 50, 50_000
_PATCH_SUFFIXES = {".patch", ".diff", ".rej", ".dpatch", ".debdiff"}
_QUOTED = re.compile(r""""(?:\\.|[^"\\]){0,500}"|(?<!\w)'[^']{0,500}'|`[^`]{0,500}`|\\\\""")
_NUMBERED_SHARE = 0.6  # the lines that a model adds to a listing may have no number


def repaired(name: str, before: str | None, content: str) -> Edited:
    """The file that the content stands for, or a Problem if it is broken beyond proof."""
    repairs = []
    if escapes.is_one_line(content) and (decoded := _decoded(name, before or "", content)):
        content = decoded
        repairs.append(search_replace.DECODED)
    if patched := _patched(name, before, content):
        return Edited(patched.text, (*repairs, APPLIED, *patched.repairs))
    if unnumbered := _unnumbered(name, textfile.plain(before or ""), content):
        content = unnumbered
        repairs.append(search_replace.NUMBERS_REMOVED)
    if evened := _with_even_indents(name, textfile.plain(content)):
        content = evened
        repairs.append(EVENED)
    after = content if before is None else textfile.styled_like(before, content)
    return Edited(after, tuple(repairs))


def _parses_only(name: str, broken: str, mended: str) -> bool:
    return bool(syntax.fault(name, broken)) and not syntax.fault(name, mended)


def _with_even_indents(name: str, text: str) -> str:
    """Some tokenizers make a model add a space to an indent. Only the lines at fault lose it."""
    lines = text.split("\n") if len(text) <= _MAX_EVENED else []
    odd = {at for at, line in enumerate(lines) if re.match(r"(?:  )+ \S", line)}

    def evened(places: set[int]) -> str:
        return "\n".join(line[1:] if at in places else line for at, line in enumerate(lines))

    if not 0 < len(odd) <= _MAX_ODD_LINES or not _parses_only(name, text, evened(odd)):
        return ""
    for at in sorted(odd):  # A line within a string parses either way, and must stay.
        if not syntax.fault(name, evened(odd - {at})):
            odd.remove(at)
    return evened(odd)


def _decoded(name: str, before: str, content: str) -> str:
    decoded = escapes.decoded(content.rstrip("\r\n"))
    if content.endswith("\n") and not decoded.endswith("\n"):
        decoded += "\n"
    if _parses_only(name, content, decoded):
        return decoded
    # No parser can tell. A line that is meant has its escapes in strings, or ends in a real break.
    bare = _QUOTED.sub("", content)
    had_lines = "\n" in before.strip()
    looks_flat = bare.endswith("\\n") or "\\n\\n" in bare or had_lines
    if bare.count("\\n") > 1 and looks_flat and not content.endswith("\n"):
        raise Problem(
            f"{name} was not written: its content is one line, with \\n where lines should end. "
            "Send it with real line breaks. If that one line is meant, end it with a line break."
        )
    return ""


def _patched(name: str, before: str | None, content: str) -> Edited | None:
    old, text = textfile.plain(before or ""), textfile.plain(content)
    if _PATCH_SUFFIXES.intersection(PurePosixPath(name.lower()).suffixes):
        return None
    if blocks.is_only_blocks(text) and old.strip() and not blocks.is_only_blocks(old):
        return search_replace.apply(before or "", text)
    if not patches.is_patch(text) or patches.is_patch(old) or text.lstrip().startswith("```"):
        return None
    try:
        files = patches.parse(text)
        hunks = [hunk for file in files for hunk in file.hunks()]
    except Problem:
        if not old.strip() or "\n@@" not in text:
            return None  # it only starts like one
        raise
    file = files[0]
    is_mine = len(files) == 1 and PurePosixPath(file.path).name == PurePosixPath(name).name
    if is_mine and file.action == "add":
        return Edited(textfile.styled_like(before or "", file.added))
    if not hunks or (not is_mine and not old.strip()):
        return None  # a patch that is kept under some other name
    if old.strip() and (is_mine or not file.path):
        return search_replace.apply(before or "", text)
    raise Problem(f"{name} was not written: the content is a diff. Give the file's own text.")


def _unnumbered(name: str, old: str, content: str) -> str:
    lines = textfile.plain(content).split("\n")
    numbers = line_numbers.find(lines, _NUMBERED_SHARE)
    if not numbers or line_numbers.find(old.split("\n"), _NUMBERED_SHARE):
        return ""
    bare = "\n".join(numbers.removed(lines))
    # A colon or a tab after a number is as likely to be data. So is a file that only gains numbers.
    is_listing = numbers.sign not in (":", "") or (not numbers.sign and lines[0].startswith("  "))
    had = {line for line in old.split("\n") if line.strip()}
    is_copy = len(had.intersection(bare.split("\n"))) * 2 >= len(had) > 0
    if not _parses_only(name, content, bare) and not (
        is_listing and is_copy and bare.strip() != old.strip()
    ):
        return ""
    if numbers.first > 1:
        raise Problem(
            f"{name} was not written: the content is a numbered part of it, from line "
            f"{numbers.first}. Give the whole file without numbers, or use replace_in_file."
        )
    return bare
