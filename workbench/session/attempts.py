"""Choosing among the attempts at one task, by running the new tests of each against all of them."""

import asyncio
from collections import Counter
from collections.abc import Collection

from workbench.agent.job import Job
from workbench.session.queue_store import Candidate
from workbench.session.queued_draft import lines_of
from workbench.verify.project_tools import is_test
from workbench.verify.verifier import Verifier
from workbench.workspace.changes import Change

Changes = frozenset[Change]  # Attempts are often alike, and then share their runs.

_GOOD = ("fixed", "holds", "untested")


async def ranked(job: Job, drafts: list[tuple[Candidate, list[Change]]]) -> list[Candidate]:
    """The best first: a good verdict, then the most tests passed, then the smallest change.

    Tests do not count towards the size, or writing one would be a handicap.
    """
    code = {a.number: frozenset(c for c in changes if not is_test(c.path)) for a, changes in drafts}
    suites = Counter(frozenset(changes) - code[attempt.number] for attempt, changes in drafts)
    rivals = [attempt for attempt, _ in drafts if attempt.state == "ready"]
    if len(rivals) > 1:
        results = await _cross(job.verifier, suites, {code[rival.number] for rival in rivals})
        for rival in rivals:
            passed = results[code[rival.number]]
            rival.passes, rival.compared = sum(passed), len(passed)

    def rank(attempt: Candidate) -> tuple[int, ...]:
        changes = code[attempt.number]
        return (
            attempt.state != "ready",
            attempt.verdict not in _GOOD,
            -(attempt.passes or 0),
            not attempt.files,
            not changes,  # It wrote only tests, where another changed the code.
            sum(lines_of(list(changes), job.real.workspace)),
        )

    return await asyncio.to_thread(sorted, [attempt for attempt, _ in drafts], key=rank)


async def _cross(
    verifier: Verifier, suites: Counter[Changes], codes: Collection[Changes]
) -> dict[Changes, list[bool]]:
    """For each version of the code, whether it passes each test that could set them apart.

    A test that several attempts wrote alike is run once, and counts for each of them.
    Tests that passed all along are left out. Otherwise an attempt whose test file imports a
    helper of its own would beat the others by every old test that the failed import kept back.
    """
    results: dict[Changes, list[bool]] = {code: [] for code in codes}
    command = await verifier.command(True, list(frozenset().union(*suites, *codes)))
    if len(codes) < 2 or not command:
        return results

    async def outcomes(suite: Changes, code: Changes) -> dict[str, bool]:
        run = await verifier.tests(command, sorted(suite | code, key=lambda change: change.path))
        if not run.reported:  # With only an exit code, the whole suite counts as one test.
            return {"new" if suite else "old": run.ok}
        ran = (case for case in run.cases.values() if case.outcome != "skipped")
        return {case.id: case.passed for case in ran if not case.whole}

    before = await outcomes(frozenset(), frozenset())
    # The empty suite stands for the project's own tests, of which some may be waiting for a fix.
    for suite in {*suites, frozenset()}:
        if not suite and before and all(before.values()):
            continue
        runs = {code: await outcomes(suite, code) for code in codes}
        seen = {test for run in runs.values() for test in run}
        rewritten = {t for run in runs.values() for t in run if before.get(t) and not run[t]}
        mended = {t for run in runs.values() for t in run if run[t] and not before.get(t)}
        for test in (seen - before.keys()) | rewritten if suite else mended:
            for code, run in runs.items():
                results[code] += [run.get(test, False)] * (suites[suite] if suite else 1)
    return results
