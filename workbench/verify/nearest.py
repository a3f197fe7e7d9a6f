"""Choosing the few tests that are likeliest to speak of a change, to run them first."""

import re
from dataclasses import replace
from functools import lru_cache

from workbench.code import syntax
from workbench.verify.impact import Impact
from workbench.verify.project_files import module_name, words
from workbench.verify.project_tools import holds_tests
from workbench.verify.runners import TestRequest
from workbench.verify.test_edits import Parts
from workbench.verify.test_runs import Case, TestRun

_PICKED_BY_FILE = (".py", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts")
_SHARE = 3  # With more than one test in this many, too little time is saved.
_MOST_FAILING = 20


def tests(
    whole: TestRequest, impact: Impact, parts: Parts, before: TestRun | None
) -> TestRequest | None:
    """It parses files, so call it in a thread."""
    if before and not before.cases:
        return None  # Its runner is not one that can be told which tests to run.
    cases = list(before.cases.values()) if before and not parts.edited else []
    names = [n for n in impact.files.names if n.endswith(_PICKED_BY_FILE) and holds_tests(n)]
    modules = {_bare(module_name(path)) for path in impact.paths}
    named = {name for name in names if _bare(module_name(name)) in modules or name in parts.edited}
    users = {n for n in names if impact.names & words(impact.files.text(n))}
    failing = [case for case in cases if case.failed]
    failing = [case for case in failing if case.file in named | users] or failing
    if failing and len(failing[:_MOST_FAILING]) * _SHARE <= len(cases):
        return replace(whole, cases=failing[:_MOST_FAILING])
    for files in (named | users, named):
        if 0 < len(files) * _SHARE <= len(names):
            return replace(whole, files=sorted(files))
    near = [case for case in cases if impact.names & _words_of(case, impact)]
    return replace(whole, cases=near) if 0 < len(near) * _SHARE <= len(cases) else None


def _words_of(case: Case, impact: Impact) -> set[str]:
    text, name = impact.files.text(case.file), case.name.partition("[")[0]
    return words(name) | _words_by_definition(case.file, text).get(name, set())


@lru_cache(64)
def _words_by_definition(path: str, text: str) -> dict[str, set[str]]:
    lines = text.split("\n")
    return {
        one.name: words("\n".join(lines[one.lines.start : one.lines.stop]))
        for one in syntax.definitions(path, text)
    }


def _bare(name: str) -> str:
    return re.sub(r"tests?|specs?|[\W_]", "", name.lower())
