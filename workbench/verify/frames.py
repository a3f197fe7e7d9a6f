"""Quoting the lines at which a test failed, since a model cannot count its way to a number."""

from dataclasses import replace
from functools import cache

from workbench.code import syntax
from workbench.verify.project_files import ProjectFiles
from workbench.verify.project_tools import is_test
from workbench.verify.test_runs import TestRun

_MOST_STACKS, _CALLERS, _LETTERS = 50, 2, 120


def with_quotes(run: TestRun, files: ProjectFiles) -> TestRun:
    """`files` are those that the run had. This parses them, so call it in a thread."""

    @cache
    def definitions(path: str) -> list[syntax.Definition]:
        return syntax.definitions(path, files.text(path))

    def quote(frame: str, form: str) -> str:
        path, _, number = frame.rpartition(":")
        lines = files.text(path).split("\n")
        if not number.isdecimal() or (at := int(number) - 1) not in range(len(lines)):
            return ""
        holder = next((f", in {d.name}," for d in definitions(path)[::-1] if at in d.lines), "")
        line = lines[at].strip()[:_LETTERS]
        return line and form.format(frame=frame, number=number, holder=holder, line=line)

    def chain(frames: tuple[str, ...]) -> str:
        """The innermost line often only raises, and the fault is in what it was given."""
        callers = [frame for frame in frames[1:] if not is_test(frame.rpartition(":")[0])]
        lines = [quote(frames[0], "Line {number}{holder} is: {line}")]
        lines += [quote(one, "called by {frame}{holder} at: {line}") for one in callers[:_CALLERS]]
        return "\n".join(filter(None, lines))

    stacks = dict.fromkeys(case.frames for case in run.cases.values() if case.frames)
    quotes = {frames: chain(frames) for frames in list(stacks)[:_MOST_STACKS]}
    quoted = {
        test: replace(case, quoted=quotes[case.frames])
        for test, case in run.cases.items()
        if case.frames in quotes
    }
    return replace(run, cases=run.cases | quoted)
