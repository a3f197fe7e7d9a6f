"""Which tests a change bears on.

Only what a test was seen to run or read can vouch for a change. The names that it uses can only
put it first in line, or make its failure count.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from workbench.code import syntax
from workbench.edits import diffs
from workbench.verify.findings import Place
from workbench.verify.project_files import ProjectFiles, folders_above, text_of
from workbench.verify.project_tools import is_test
from workbench.verify.test_runs import Case, Lines, TestRun
from workbench.workspace.changes import Change

if TYPE_CHECKING:
    from tree_sitter import Node

_PROSE = re.compile(r"(?i)\.(md|rst|txt|adoc)$|(^|/)(LICENSE|\.gitignore)$")
_FUNCTION = re.compile(r"function|method|lambda|func_literal|constructor")
_STATEMENT = re.compile(r"_(statement|declaration|clause|case|definition)$")
# These take no step of their own, so no tool can say that they ran.
_NO_STEP = re.compile(
    r"(?<!elif)_(clause|case|definition)$|import|global|nonlocal|function|method|class|^type"
)
_KEYWORDS = {
    "const",
    "let",
    "var",
    "export",
    "exports",
    "module",
    "default",
    "pub",
    "static",
    "mut",
}
_SET_UP = {"__init__", "constructor", "new", "setUp", "setUpClass", "setup_method"}
_ROUNDS, _MOST_PARSED = 6, 300


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def module_name(path: str) -> str:
    """What code calls a file. Prose is never imported, so `add.md` is not known as `add`."""
    file = PurePosixPath(path)
    if _PROSE.search(path):
        return file.name
    return file.parent.name if file.stem in ("__init__", "index", "mod") else file.stem


class Impact:
    """Its methods parse files, so call them in a thread."""

    def __init__(self, files: ProjectFiles, changes: Sequence[Change]) -> None:
        """`files` are as they are after the changes, which are those to the code alone."""
        self.files, self.paths = files, [change.path for change in changes]
        self.watched = [name for name in self.paths if syntax.has_grammar(name)]
        self._steps: dict[Place, range] = {}  # each changed line's statement
        self._inner: Lines = {}  # lines in functions; to run one is to run the change
        self._outer: set[str] = set()  # files with changes outside any function
        self.names: set[str] = set()  # of the definitions that changed
        self._altered: set[str] = set()  # files in which a definition changed that was there before
        self._trees: dict[str, Node | None] = {}
        for change in changes:
            self._read(change)

    def unrun(self, run: TestRun) -> list[Place]:
        ran = run.lines_of(run.lines)
        return sorted(
            place
            for place, span in self._steps.items()
            if place.path in run.measured and ran.get(place.path, set()).isdisjoint(span)
        )

    def is_measured(self, run: TestRun) -> bool:
        return bool(self._steps) and all(place.path in run.measured for place in self._steps)

    def was_seen_to_run(self, case: Case, run: TestRun) -> bool:
        return self._hits(run.lines_of([case.id]))

    def may_reach(self, case: Case) -> bool:
        """Whether the test's text leads, name by name, to something that changed."""
        head, *titles = case.id.partition(" #")[0].partition("[")[0].split("::")
        text = self.files.text(case.file)
        if text and not titles:
            modules = set(map(module_name, self.paths))
            return not words(text).isdisjoint(self._users | modules)
        if text and not case.file.endswith(".py"):
            return not words(self._call(case.file, titles[-1])).isdisjoint(self._users)
        if case.file in self.paths and not is_test(case.file):
            return True  # It is a doctest.
        own = {*words(" ".join(titles).partition("/")[0]), head.rpartition(".")[2]}
        return bool(self.names) and (not titles or not own.isdisjoint(self._users))

    def may_stop_short(self, case: Case, run: TestRun) -> bool:
        """Whether a test failed in an altered file, and so perhaps on its way to the change."""
        ran = run.lines_of([case.id, case.file])
        return case.failed and not self._altered.isdisjoint(ran)

    def reaches(self, case: Case, run: TestRun) -> bool:
        """Lines that were seen to run decide, unless they ran outside any one test."""
        if self.was_seen_to_run(case, run):
            return True
        if not self._inner.keys() <= run.measured or self._outer:
            return self.may_reach(case)
        return self._hits(run.lines_of(["", case.file])) and self.may_reach(case)

    def is_run_by_passing_tests(self, run: TestRun) -> bool:
        """Lines that are known only for a file, or for the whole run, may be a failing test's."""
        failed = [case for case in run.cases.values() if case.failed]
        doubtful = {name for case in failed for name in (case.id, case.file)}
        if any(case.id not in run.lines and not case.file.endswith(".py") for case in failed):
            doubtful.add("")
        tests = {*run.lines, *(read.test for read in run.reads)} - doubtful
        return self.was_used(run, tests)

    def was_used(self, run: TestRun, tests: Collection[str] | None = None) -> bool:
        """A change outside any function is used once its file is loaded or read."""
        ran = run.lines_of(run.lines if tests is None else tests)
        reads = (read for read in run.reads if read.by and (tests is None or read.test in tests))
        if not self._outer.isdisjoint(read.name for read in reads):
            return True
        return self._hits(ran) if self._inner else any(ran.get(path) for path in self._outer)

    def stale_copy(self, run: TestRun) -> str:
        """What the tests ran in place of a changed file, if anything."""
        if run.copies & {*self.paths} and not self.was_used(run):
            return f"an installed copy of {min(run.copies & {*self.paths})}"
        stems = {PurePosixPath(path).stem for path in self.watched}
        is_source = any(path.startswith("src/") or "/src/" in path for path in self.watched)
        built = (name for name in sorted(run.built) if name not in self.files.names)
        found = next((name for name in built if is_source or PurePosixPath(name).stem in stems), "")
        return f"{found}, which was built before the change" * bool(
            found and not self.was_used(run)
        )

    def _hits(self, ran: Lines) -> bool:
        return any(not lines.isdisjoint(ran.get(path, ())) for path, lines in self._inner.items())

    def _read(self, change: Change) -> None:
        path, encoding = change.path, self.files.workspace.encoding
        old, new = text_of(change.before, encoding), text_of(change.after, encoding)
        if not (root := syntax.tree(path, new)) or not new:
            self._outer.add(path)
            self.names.add(module_name(path))
            return
        diff = diffs.compare(old, new)
        for hunk in diff.hunks:
            for at in hunk.new:
                self._read_line(path, root, at, diff.new[at])
            if any(diff.old[at].strip() for at in hunk.old) and len(hunk.new) < len(hunk.old):
                self._read_removal(path, root, hunk, diff)
        names = _names_at(path, new, {at for hunk in diff.hunks for at in hunk.new}, True)
        names |= _names_at(path, old, {at for hunk in diff.hunks for at in hunk.old}, True)
        self.names |= names
        if any(one.name.lstrip("#") in names for one in syntax.definitions(path, old)):
            self._altered.add(path)

    def _read_line(self, path: str, root: "Node", at: int, line: str) -> None:
        nodes = _ancestors(root, at, line)
        if not re.search(r"\w", line) or (nodes and "comment" in nodes[0].type):
            return
        step = next((node for node in nodes if _STATEMENT.search(node.type)), None)
        is_expression = step and step.type == "expression_statement"
        if step and is_expression and [part.type for part in step.named_children] == ["string"]:
            return  # It is a docstring.
        body = next(filter(None, map(_function_body, nodes)), None)
        takes_a_step = step and not _NO_STEP.search(step.type) and not _is_bare(step)
        # Python runs the line of a `def` on import, so there a one-line function tells nothing.
        is_one_line = step and step.start_point[0] == step.end_point[0] and not path.endswith(".py")
        takes_a_step = takes_a_step or (is_one_line and body and body.start_point[0] == at)
        if step and takes_a_step and (body or not path.endswith(".go")):
            span = self._steps[Place(path, at + 1)] = _head(step)
            if body and body.start_byte <= step.start_byte:
                self._inner.setdefault(path, set()).update(span)
                return
        if body:
            self._inner.setdefault(path, set()).update(_inside(body))
        else:
            self._outer.add(path)

    def _read_removal(self, path: str, root: "Node", hunk: diffs.Hunk, diff: diffs.Diff) -> None:
        """The removed lines cannot run, so their function stands for them."""
        above = next((at for at in range(hunk.new.start - 1, -1, -1) if diff.new[at].strip()), None)
        is_indented = next(diff.old[at] for at in hunk.old if diff.old[at].strip())[0].isspace()
        nodes = _ancestors(root, above, diff.new[above]) if above is not None else []
        if is_indented and (body := next(filter(None, map(_function_body, nodes)), None)):
            self._inner.setdefault(path, set()).update(_inside(body))
        else:
            self._outer.add(path)

    @cached_property
    def _users(self) -> set[str]:
        """The changed names, the definitions that use them, those that use these, and so on."""
        names, fresh, files = set(self.names), set(self.names), self.files
        homes = {folder for path in self.paths for folder in folders_above(path)}
        sources = [name for name in files.names if syntax.has_grammar(name)]
        sources.sort(key=lambda name: (not is_test(name), folders_above(name)[0] not in homes))
        for _ in range(_ROUNDS):
            if not fresh:
                break
            pattern, found = re.compile(rf"\b(?:{'|'.join(map(re.escape, fresh))})\b"), set()
            users = [name for name in sources[:5000] if pattern.search(files.text(name))]
            for name in users[:_MOST_PARSED]:
                text = files.text(name)
                lines = {at for at, line in enumerate(text.split("\n")) if pattern.search(line)}
                found |= _names_at(name, text, lines, False)
            fresh = found - names
            names |= found
        return names

    def _call(self, path: str, title: str) -> str:
        """The text of the call that declares a JavaScript test, or else of its whole file."""
        text = self.files.text(path)
        found = list(re.finditer(rf"""["'`]{re.escape(title)}["'`]""", text))
        if found and path not in self._trees:
            self._trees[path] = syntax.tree(path, text)
        if not found or not (root := self._trees[path]):
            return text
        calls = []
        for match in found:
            start = len(text[: match.start()].encode())
            node = root.descendant_for_byte_range(start, start + 1)
            while node and node.type != "arguments":
                node = node.parent
            calls.append((node.text or b"").decode() if node else text)
        return "\n".join(calls)


def _names_at(path: str, text: str, lines: set[int], is_changed: bool) -> set[str]:
    """What the lines are part of: their innermost definitions, or the names that they assign."""
    names, rows = set[str](), text.split("\n")
    left = {at for at in lines if rows[at].strip()}
    for one in reversed(syntax.definitions(path, text) if left else []):
        if not left.isdisjoint(one.lines):
            left.difference_update(one.lines)
            is_implicit = one.name in _SET_UP or one.name.startswith("__")
            names.add(one.owner if one.owner and is_implicit else one.name.lstrip("#"))
    root = syntax.tree(path, text) if left else None
    for node in root.named_children if root else ():
        first = node.start_point[0]
        if "comment" in node.type or left.isdisjoint(range(first, node.end_point[0] + 1)):
            continue
        target, is_assigned, _ = rows[first].partition("=")
        if assigned := words(target) - _KEYWORDS if is_assigned and "(" not in target else set():
            names |= assigned
        elif is_changed:
            imported = words(rows[first].rpartition("import")[2]) if "import" in node.type else ()
            names |= set(imported) or {module_name(path)}
    return names


def _ancestors(root: "Node", at: int, line: str) -> list["Node"]:
    """The nodes round a line's first token, the innermost first."""
    column = len(line.encode()) - len(line.lstrip().encode())
    node, found = root.descendant_for_point_range((at, column), (at, column + 1)), []
    while node and node.parent:
        found.append(node)
        node = node.parent
    return found


def _function_body(node: "Node") -> "Node | None":
    """Also of a function that the node merely decorates, exports or assigns."""
    for inner in _wrapped(node):
        if _FUNCTION.search(inner.type) and (body := inner.child_by_field_name("body")):
            return body
    return None


def _wrapped(node: "Node") -> Iterator["Node"]:
    yield node
    if re.search(r"decorated|export_st|expression_st|assignment|lexical|variable_decl", node.type):
        yield from _wrapped(node.named_children[-1]) if node.named_children else ()


def _is_bare(step: "Node") -> bool:
    """Whether it is an annotation with no value."""
    first = step.named_children[0] if step.named_children else None
    return bool(first and first.type == "assignment" and not first.child_by_field_name("right"))


def _head(step: "Node") -> range:
    """A statement's lines, counted from 1, without those of a block that it governs."""
    first, last = step.start_point[0] + 1, step.end_point[0] + 1
    if block := step.child_by_field_name("body") or step.child_by_field_name("consequence"):
        last = block.start_point[0] + (block.text or b"").startswith(b"{")
    return range(first, max(first, last) + 1)


def _inside(body: "Node") -> range:
    """Without the lines of its braces, which count as run once the function is defined."""
    first, last = body.start_point[0] + 1, body.end_point[0] + 1
    has_braces = (body.text or b"").startswith(b"{") and last - first > 1
    return range(first + has_braces, last + 1 - has_braces)
