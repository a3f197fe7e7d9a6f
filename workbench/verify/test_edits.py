"""Parting what a change does to the code from what it does to the tests that judge the code."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from workbench.code import syntax
from workbench.edits import diffs
from workbench.verify.project_files import json_object, module_name, text_of, words
from workbench.verify.project_tools import SOURCES, is_in_tests, is_test
from workbench.verify.test_runs import Case, TestRun
from workbench.visible import one_line
from workbench.workspace import textfile
from workbench.workspace.changes import Change, Content, data_of

_SETTINGS = re.compile(
    r"(^|/)(pytest\.(ini|toml)|tox\.ini|(jest|vitest)\.(config|setup|workspace)\.\w+|\.mocharc.*"
    r"|setupTests\.\w+|sitecustomize\.py|.*\.(snap|golden|ambr))$"
    r"|(^|/)(_*(fixtures|snapshots|mocks)_*|expected|golden)/"
)
_EXPECTED = re.compile(r"(^|/)(expected|golden)[^/]*$")
# A test that reads one of these checks it, and does not take its expectations from it.
_CHECKED = (*SOURCES, ".html", ".css", ".sh", ".sql", "package.json", "pyproject.toml")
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


def observed(
    paths: Collection[str], before: TestRun, after: TestRun, names: Collection[str]
) -> dict[str, bool]:
    """Whether each is a test or a test's data, as far as the runs of a project show that."""
    cases = [*before.cases.values(), *after.cases.values()]
    collected = {case.file for case in cases if not _is_a_doctest(case)}
    ran = after.lines_of(after.lines)
    data = {
        r.name for r in before.reads | after.reads if r.by and (r.by in collected or is_test(r.by))
    }
    has_other_code = any(n.endswith(SOURCES) and n not in collected for n in names)
    found = {}
    for path in paths:
        # A lone script may hold its code and its tests together.
        holds_tests = path in collected and (has_other_code or not path.endswith(SOURCES))
        # Plugins such as pytest-ruff collect the code too, which the other files' tests then run.
        others = [case.id for case in after.cases.values() if holds_tests and case.file != path]
        holds_tests = holds_tests and (is_test(path) or not after.lines_of(others).get(path))
        if holds_tests or (path in data and not path.endswith(_CHECKED)):
            found[path] = True
        elif collected - {""} and path not in collected and ran.get(path) and may_be_code(path):
            found[path] = False
    return found


def may_be_code(path: str) -> bool:
    """Whether only the end of its name speaks for a test, as in `api_spec.py`."""
    return is_test(path) and not is_in_tests(path) and not module_name(path).startswith("test")


def _is_a_doctest(case: Case) -> bool:
    name = case.name.partition("[")[0]
    return case.file.endswith(".py") and ("." in name or name == module_name(case.file))


def split(
    changes: Sequence[Change],
    scripts: Collection[str],
    encoding: str,
    seen: Mapping[str, bool] = {},
) -> Parts:
    """`scripts` are the files that the test command starts. What was `seen` beats a file's name."""
    texts = {c.path: (text_of(c.before, encoding), text_of(c.after, encoding)) for c in changes}
    wholly = {
        path
        for path, (old, new) in texts.items()
        if path in scripts or seen.get(path, True)
        if seen.get(path) or _judges(path, old, new, scripts)
    }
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
    if _EXPECTED.search(path) and not path.endswith(SOURCES):
        return True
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
