"""Quoting the line at which a test failed, since a model cannot count its way to a number."""

from dataclasses import replace
from functools import cache

from workbench.code import syntax
from workbench.verify.project_files import ProjectFiles
from workbench.verify.test_runs import TestRun

_MOST_PLACES = 50
_LETTERS = 160


def with_quotes(run: TestRun, files: ProjectFiles) -> TestRun:
    """`files` are those that the run had. This parses them, so call it in a thread."""

    @cache
    def definitions(path: str) -> list[syntax.Definition]:
        return syntax.definitions(path, files.text(path))

    def quote(place: str) -> str:
        path, _, number = place.rpartition(":")
        lines = files.text(path).split("\n")
        if not number.isdecimal() or (at := int(number) - 1) not in range(len(lines)):
            return ""
        holder = next((f", in {d.name}," for d in definitions(path)[::-1] if at in d.lines), "")
        line = lines[at].strip()[:_LETTERS]
        return line and f"Line {number}{holder} is: {line}"

    places = dict.fromkeys(case.place for case in run.cases.values() if case.place)
    quotes = {place: quote(place) for place in list(places)[:_MOST_PLACES]}
    quoted = {
        test: replace(case, quoted=quotes[case.place])
        for test, case in run.cases.items()
        if case.place in quotes
    }
    return replace(run, cases=run.cases | quoted)
