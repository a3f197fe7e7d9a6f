"""Which lines a change alters, and whether a run of the tests was seen to use them."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from workbench.code import syntax
from workbench.edits import diffs
from workbench.verify.findings import Place
from workbench.verify.project_files import ProjectFiles, text_of
from workbench.verify.test_runs import Case, Lines, TestRun
from workbench.workspace.changes import Change

if TYPE_CHECKING:
    from tree_sitter import Node

_FUNCTION = re.compile(r"function|method|lambda|func_literal|constructor")
_STATEMENT = re.compile(r"_(statement|declaration|clause|case|definition)$")
# These take no step of their own, so no tool can say that they ran.
_NO_STEP = re.compile(
    r"(?<!elif)_(clause|case|definition)$|import|global|nonlocal|function|method|class|^type"
)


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

    def reaches(self, case: Case, run: TestRun) -> bool:
        """Where a runner tells lines only by file or by run, any test there may have run them."""
        if case.id in run.lines or (case.file.endswith(".py") and not case.whole):
            ran = run.lines_of([case.id])
        else:
            ran = run.lines_of([case.file if case.file in run.lines else ""])
        return self._hits(ran) or any(ran.get(path) for path in self._outer)

    def may_stop_short(self, case: Case, run: TestRun) -> bool:
        """Whether a test failed in an altered file, and so perhaps on its way to the change."""
        ran = run.lines_of([case.id, case.file])
        return case.failed and not self._altered.isdisjoint(ran)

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
            return
        diff = diffs.compare(old, new)
        for hunk in diff.hunks:
            for at in hunk.new:
                self._read_line(path, root, at, diff.new[at])
            if any(diff.old[at].strip() for at in hunk.old) and len(hunk.new) < len(hunk.old):
                self._read_removal(path, root, hunk, diff)
        altered = _names_at(path, old, {at for hunk in diff.hunks for at in hunk.old})
        names = altered | _names_at(path, new, {at for hunk in diff.hunks for at in hunk.new})
        self.names |= names
        if any(one.name in names for one in syntax.definitions(path, old)):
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


def _names_at(path: str, text: str, lines: set[int]) -> set[str]:
    """The innermost definitions that hold the lines."""
    names, rows = set[str](), text.split("\n")
    left = {at for at in lines if rows[at].strip()}
    for one in reversed(syntax.definitions(path, text) if left else []):
        if not left.isdisjoint(one.lines):
            left.difference_update(one.lines)
            names.add(one.name)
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
