"""Parting what a change does to the code from what it does to the tests that judge the code."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice

from workbench.code import syntax
from workbench.edits import diffs
from workbench.verify.impact import module_name, words
from workbench.verify.project_files import json_object, text_of
from workbench.verify.project_tools import is_test
from workbench.visible import one_line
from workbench.workspace import textfile
from workbench.workspace.changes import Change, Content, data_of

_SETTINGS = re.compile(
    r"(^|/)(pytest\.(ini|toml)|tox\.ini|(jest|vitest)\.(config|setup|workspace)\.\w+|\.mocharc.*"
    r"|setupTests\.\w+|sitecustomize\.py|.*\.(snap|golden|ambr)|(expected|golden)[^/]*)$"
    r"|(^|/)(_*(fixtures|snapshots|mocks)_*|expected|golden)/"
)
_SECTIONS = re.compile(r"(?ms)^\[(?:tool[.:])?pytest.*?(?=^\[|\Z)")
_IMPORT = re.compile(r"\s*(from|import|use)\b|.*\brequire\(")
_IMPORT_WORDS = {"from", "import", "use", "as", "const", "require", "js"}
_MAX_EXPECTATIONS = 3
_TOKEN = re.compile(r"\w+|\S")


@dataclass(frozen=True, slots=True)
class Parts:
    """Each is a list of changes that lead from the old files to some mix of old and new."""

    code: list[Change]  # the new code alone
    tests: list[Change]  # the new tests alone
    old_tests: list[Change]  # the new code, and the old tests with only the code's renames
    edited: list[str]  # the files in which tests, or their settings, are new or differ
    rewritten: list[str]  # those of them that lost or changed lines, beyond renames
    expectations: list[str]  # the first few of those lines, as they were and as they are


def split(changes: Sequence[Change], scripts: Collection[str], encoding: str) -> Parts:
    """`scripts` are the files that the test command starts."""
    texts = {c.path: (text_of(c.before, encoding), text_of(c.after, encoding)) for c in changes}
    wholly = {path for path, (old, new) in texts.items() if _judges(path, old, new, scripts)}
    renamed = _renamed({path: pair for path, pair in texts.items() if path not in wholly})
    parts = Parts([], [], [], [], [], [])
    for change in changes:
        path, diff = change.path, diffs.compare(*texts[change.path])
        every = set(range(len(diff.hunks)))
        of_tests = every if path in wholly else _inline_tests(path, diff)
        if path not in wholly and not of_tests:
            parts.code.append(change)
            parts.old_tests.append(change)
            continue
        if path not in wholly and of_tests != every:
            parts.code.append(without(change, of_tests, encoding))
        parts.tests.append(without(change, every - of_tests, encoding))
        undone = {at for at in of_tests if not _follows(diff, diff.hunks[at], renamed)}
        if undone == every or not (change.before and change.after):
            parts.old_tests.append(Change(path, change.before, change.before))
        else:
            parts.old_tests.append(without(change, undone, encoding))
        if undone or not every:
            parts.edited.append(path)
        if change.before and (not every or not all(_adds(diff, diff.hunks[at]) for at in undone)):
            parts.rewritten.append(path)
            hunks = (diff.hunks[at] for at in sorted(undone) if not _adds(diff, diff.hunks[at]))
            room = _MAX_EXPECTATIONS - len(parts.expectations)
            parts.expectations.extend(_was_and_is(path, diff, h) for h in islice(hunks, room))
    return parts


def _was_and_is(path: str, diff: diffs.Diff, hunk: diffs.Hunk) -> str:
    old = one_line(" ".join(diff.old[at].strip() for at in hunk.old), 120)
    new = one_line(" ".join(diff.new[at].strip() for at in hunk.new), 120)
    return f"{path}:{hunk.new.start + 1} was `{old}`, and is " + (f"`{new}`." if new else "gone.")


def without(change: Change, hunks: set[int], encoding: str) -> Change:
    """The change less some hunks of its diff."""
    before, after = change.before, change.after
    diff = diffs.compare(text_of(before, encoding), text_of(after, encoding))
    if not hunks:
        return change
    if len(hunks) == len(diff.hunks) or not after:
        return Change(change.path, before, before)
    styled = textfile.styled_like((data_of(after) or b"").decode(encoding), diff.without(hunks))
    return Change(change.path, before, Content.of(styled.encode(encoding), after.mode))


def _judges(path: str, old: str, new: str, scripts: Collection[str]) -> bool:
    """Whether a change to the file is one to the tests, or to how they are run."""
    name = path.rpartition("/")[2]
    if name == "package.json":

        def settings(text: str) -> list[object]:
            package = json_object(text)
            found = package.get("scripts")
            tests = (
                {k: v for k, v in found.items() if "test" in k} if isinstance(found, dict) else {}
            )
            return [tests, package.get("jest"), package.get("mocha")]

        return bool(old) and settings(old) != settings(new)
    if name in ("pyproject.toml", "setup.cfg"):
        return bool(old) and _SECTIONS.findall(old) != _SECTIONS.findall(new)
    return is_test(path) or path in scripts or _SETTINGS.search(path) is not None


def _inline_tests(path: str, diff: diffs.Diff) -> set[int]:
    """The hunks that lie in Rust's tests or in Python's doctests, which share the code's file."""
    if path.endswith(".rs"):
        old, new = (_rust_tests(path, "".join(side)) for side in (diff.old, diff.new))
    elif path.endswith(".py"):
        old, new = _doctests(diff.old), _doctests(diff.new)
    else:
        return set()
    found = set()
    for number, hunk in enumerate(diff.hunks):
        inside = [at in old for at in hunk.old if diff.old[at].strip()]
        inside += [at in new for at in hunk.new if diff.new[at].strip()]
        if inside and all(inside):
            found.add(number)
    return found


def _rust_tests(path: str, text: str) -> set[int]:
    root, found, start = syntax.tree(path, text), set[int](), None
    attributes = ""
    for node in root.named_children if root else ():
        start = node.start_point[0] if start is None else start
        if node.type == "attribute_item":
            attributes += (node.text or b"").decode()
            continue
        if re.search(r"[\[(:]test[\])(]", attributes):
            found.update(range(start, node.end_point[0] + 1))
        start, attributes = None, ""
    return found


def _doctests(lines: list[str]) -> set[int]:
    found = set[int]()
    for at, line in enumerate(map(str.strip, lines)):
        if line.startswith(">>> ") or (at - 1 in found and line and not line.startswith('"""')):
            found.add(at)
    return found


def _renamed(code: dict[str, tuple[str, str]]) -> set[str]:
    """The names of definitions and modules that the change takes away, brings in or moves."""
    names = set[str]()
    for path, (old, new) in code.items():
        had, has = ({one.name for one in syntax.definitions(path, text)} for text in (old, new))
        if had != has:
            names |= (had ^ has) | {module_name(path)}
        if not old or not new:
            names |= words(path)
    return names


def _adds(diff: diffs.Diff, hunk: diffs.Hunk) -> bool:
    """Whether a hunk takes nothing away. A new test often needs one more name in an import."""
    old, new = [diff.old[at] for at in hunk.old], "".join(diff.new[at] for at in hunk.new)
    return all(
        not line.strip()
        or line.rstrip() in new.split("\n")
        or (_IMPORT.match(line) and words(line) <= words(new))
        for line in old
    )


def _follows(diff: diffs.Diff, hunk: diffs.Hunk, renamed: set[str]) -> bool:
    """Whether a hunk of a test only follows the code's renames, and so expects what it did."""
    old, new = [diff.old[at] for at in hunk.old], [diff.new[at] for at in hunk.new]
    was, now = _TOKEN.findall("".join(old)), _TOKEN.findall("".join(new))
    if not renamed or not (was or now):
        return False
    if all(_IMPORT.match(line) for line in (*old, *new) if line.strip()):
        return words("".join(old)) ^ words("".join(new)) <= renamed | _IMPORT_WORDS
    pairs = zip(was, now, strict=False)
    return len(was) == len(now) and all(a == b or {a, b} <= renamed for a, b in pairs)
