"""Spotting a comment that stands where code was. It goes by shape, and never by the words."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from workbench.edits.diffs import Diff

_MARK = r"//|/\*|\{/\*|\{#|<!--|\(\*|(?:--|;+|%+|'|REM)\s"
_COMMENT = re.compile(rf"{_MARK}|[(\[]?(?:\.\.\.|…|・・・)(?![\w\[(])")
_DOCSTRING = re.compile(r"(\"{3}|'{3}).*\1")
_REMARK = re.compile(r"[(\[（].*[)\]）]")  # the comment of a text that has no syntax for one
_SEVERAL_LINES = re.compile(r"(?ms)^[ \t]*(?:/\*.{0,2000}?\*/|<!--.{0,2000}?-->)")
# A comment, an ellipsis or both are all that is in the body, as in `run() { /* same */ }`.
_EMPTY_BODY = re.compile(
    r"(.*?[{\[:>])\s*(/\*.*\*/|<!--.*-->|\.\.\.|…|(?:pass|\.\.\.)\s+#.*|//\s.*)\s*[}\]);,]*"
)
_PROSE = {".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc"}
# In these languages a line of code can start with a hash, though not with a hash and a space.
_HASH_IS_CODE = {
    ".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".cs", ".m", ".swift", ".rs", ".css", ".scss",
    ".less", ".js", ".ts", ".jsx", ".tsx", ".html", ".vue", ".svelte",
}  # fmt: skip


class _Line(NamedTuple):
    text: str
    is_comment: bool


def placeholder(name: str, old: str, new: str, is_rewrite: bool) -> str:
    """The first new comment that is all there is where code was. The texts have LF line ends.

    An edit names the lines that go, so it counts only if it adds no code anywhere. A rewrite loses
    what it leaves out, so there a comment counts if it ends a stretch that has lost lines.
    """
    known = {line.strip() for line in old.split("\n")}
    suffix = PurePosixPath(name).suffix.lower()
    after = list(_lines(suffix, new, known))
    if not any(line.is_comment and line.text not in known for line in after):
        return ""
    before, written = list(_lines(suffix, old, known)), {line.text for line in after}
    diff = Diff(*("".join(f"{line.text}\n" for line in lines) for lines in (before, after)))
    if not is_rewrite and any(not after[at].is_comment for hunk in diff.hunks for at in hunk.new):
        return ""
    for hunk in diff.hunks:
        added = [after[at] for at in hunk.new]
        # Code that has moved, or that is commented out, is still there.
        kept = {
            line.text.lstrip("#/*-;%<!{ ").rstrip("*/->} ") for line in added if line.is_comment
        }
        gone = [
            line.text
            for line in before[hunk.old.start : hunk.old.stop]
            if not line.is_comment and line.text not in written
            if line.text.lstrip("#/*-;%<!{ ").rstrip("*/->} ") not in kept
        ]
        added = [line for line in added if not (line.is_comment and line.text in known)]
        if added and added[-1].is_comment and len(gone) > sum(not a.is_comment for a in added):
            return added[-1].text[:120]
    return ""


def _lines(suffix: str, text: str, known: set[str]) -> Iterator[_Line]:
    """Blank lines and lone brackets are left out, since they would split one loss into many."""
    joined = _SEVERAL_LINES.sub(lambda found: " ".join(found[0].split()), text)
    for line in map(str.strip, joined.split("\n")):
        is_new = line not in known and len(line) < 300 and suffix not in _PROSE
        if _is_comment(suffix, line):
            yield _Line(line, True)
        elif is_new and (body := _EMPTY_BODY.fullmatch(line)):
            yield _Line(body[1], False)
            yield _Line(body[2], True)
        elif not _is_empty(line):
            yield _Line(line, False)


def _is_empty(line: str) -> bool:
    return line.strip("{}()[];,") in ("", "pass")


def _is_comment(suffix: str, line: str) -> bool:
    if suffix in _PROSE:
        is_remark = _REMARK.fullmatch(line) and not re.search(r"\]\(|\]\[|://", line)
        return bool(is_remark or line.startswith(("<!--", "...", "…", "// ")))
    if line.startswith("#"):
        return line.startswith("# ") or not (suffix in _HASH_IS_CODE or line.startswith("#!"))
    return bool(_COMMENT.match(line) or re.match(r"pass\s+#", line) or _DOCSTRING.fullmatch(line))
