"""From a change's test runs to one of the six verdicts, with its cause and the next step."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from workbench.verify.comparison import Comparison
from workbench.verify.findings import Opening
from workbench.verify.test_runs import Case, TestRun, gist, listed
from workbench.verify.verdict import Judgement
from workbench.visible import counted, one_line

Needs = Callable[[str, Case | None], Opening | None]
"""Gives what the seal hides from a test, by its failure's text."""

_CANNOT_START = (126, 127)
_SEE_OUTPUT = "See the output, and mend the tests or the test command."
_REVIEW = "Read the change to the tests, and keep it only if that is what you want."
_NO_OLD_TESTS = "With no sandbox the old ones cannot be run (see `workbench doctor`)"
_MOST_ASKED = 30
_LONG_SECONDS = 20
_CLOSED_FOLDER = re.compile(
    r"(?:Permission denied|EACCES|Operation not permitted|EPERM).*?((?:/private|/var)?/tmp)/", re.I
)
# After a failure, the shell leaves out what follows `&&`.
_CHAINED = re.compile(r"(?:pytest|unittest|jest|mocha|\btest)\b[^;&|\n]*&&\s*(?!echo\b)\w")


def judge(runs: Comparison, needs: Needs, asked_for: Opening | None) -> Judgement:
    """`asked_for` is what the tests were seen to want of the hidden things. Call it in a thread."""
    found = runs.differences
    judgement = (
        _worse(runs)
        or _failure_edited_away(runs)
        or _sealed_off(runs, needs, asked_for)
        or _not_the_change(runs)
        or _still_red(runs)
        or _passing_tests_edited(runs)
        or _incomplete_run(runs)
        or _inconclusive_tests(runs)
        or _good(runs)
    )
    if judgement.kind == "broken":
        judgement.opening = asked_for or _opening(judgement.at_fault, needs)
        if asked_for:
            judgement.notes.append(f"The tests also ask for {_hidden(asked_for)}.")
    edited = {case.id for case in _failing_as_they_were(runs)}
    judgement.fixed = [case for case in found.fixed if case.id not in edited]
    judgement.broken, judgement.lost, judgement.run = found.broken, found.lost, runs.after
    if runs.flaky:
        judgement.notes.append(f"Flaky, so not counted: {_names(runs.flaky.values())}.")
    if judgement.kind not in ("broken", "unknown", "changed"):
        judgement.notes += _about_edited_tests(runs)
    return judgement


def _names(cases: Iterable[Case]) -> str:
    """A test that ran with several parameters is named once."""
    families: dict[str, list[str]] = {}
    for case in cases:
        families.setdefault(case.id.partition("[")[0], []).append(case.name)
    return listed(
        f"{names[0].partition('[')[0]} ×{len(names)}" if names[1:] else names[0]
        for names in families.values()
    )


def _unknown(cause: str, step: str, told: str = "", at_fault: Iterable[Case] = ()) -> Judgement:
    return Judgement("unknown", f"cannot tell: {cause}", step, told, list(at_fault))


def _worse(runs: Comparison) -> Judgement | None:
    before, after, found = runs.before, runs.after, runs.differences
    if not after.ended:
        stuck = [case for case in after.cases.values() if case.outcome == "running"]
        where, why = f" in {_names(stuck)}" if stuck else "", after.output.rstrip().split("\n")[-1]
        # Watching the lines slows the tests, so a suite that was near the limit may just be slow.
        is_slow = before and _LONG_SECONDS < before.seconds < after.seconds < before.seconds * 2
        if before and before.ended and not is_slow:
            told = f"With your change the tests never end{where}."
            return Judgement("broken", f"the tests hang{where}", why, told)
        too = ", with the change or without" * bool(before and not before.ended)
        return _unknown(f"the tests do not end in time{where}{too}", why)
    if found.broken:
        first, old = found.broken[0], [case for case in found.broken if case.id in found.was]
        verb = "breaks" if old or first.whole else "adds the failing"
        first = old[0] if old else first
        more = f" · {len(found.broken) - 1} more fail" if found.broken[1:] else ""
        summary = f"{verb} {one_line(first.name, 80)}: {first.reason}{more}"
        at_fault = [*found.broken, *runs.fails_anew]
        return Judgement("broken", summary, told="Your change makes tests fail.", at_fault=at_fault)
    for case in found.still_failing:
        was = found.was.get(case.id)
        if was and was.subtests and (new := sorted(case.subtests - was.subtests)):
            summary = f"breaks {counted(len(new), 'subtest')} of {case.name}: {listed(new)}"
            return Judgement("broken", summary, told=f"Your change {summary}.", at_fault=[case])
    codes = {"the test command": after.code} if after.failing else {}
    was_green = {"the test command"} if before and before.code == 0 else set()
    was_green |= {suite for suite, code in (before.suites if before else {}).items() if not code}
    for suite, code in (codes | after.suites).items():
        if code and suite in was_green and not any(case.failed for case in runs.flaky.values()):
            summary = f"breaks {one_line(suite, 60)}: {gist(after.output, code)}"
            return Judgement("broken", summary, told=f"Your change {summary}.")
        # A flaky test explains one failing suite, and a report does not say which.
        if code and suite in was_green and sum(map(bool, after.suites.values())) > 1:
            return _unknown(f"{one_line(suite, 60)} now fails, beside a flaky test", _SEE_OUTPUT)
    is_unexplained = after.code != 0 and not after.failing and not runs.flaky
    if before and is_unexplained and (before.code == 0 or (before.passed and not after.cases)):
        summary = f"breaks the test command: {gist(after.output, after.code)}"
        return Judgement("broken", summary, told="Your change makes the test command fail.")
    return None


def _failing_as_they_were(runs: Comparison) -> list[Case]:
    """The old tests that fail on the new code, and whose edited forms do not."""
    old, after = runs.old_tests, runs.after
    if not old:
        return []
    failing = [old.cases[test] for test in sorted(old.failing - after.failing - runs.flaky.keys())]
    moved = {case.name for case in runs.differences.still_failing}
    does_better = after.code == 0 or (after.passed and not old.passed)
    if not old.ok and not old.failing and does_better:
        return [Case("the test command", "failed", message=gist(old.output, old.code))]
    return [case for case in failing if case.id in after.cases or case.name not in moved]


def _lost(runs: Comparison) -> list[Case]:
    """The tests that are skipped or gone, unless they pass on the new code as they were."""
    old = runs.old_tests
    passed = {case.id for case in old.cases.values() if case.passed} if old else set()
    return [case for case in runs.differences.lost if case.id not in passed]


def _cannot_run_old_tests(runs: Comparison) -> bool:
    return bool(runs.is_plain and not runs.old_tests and runs.parts.code and runs.parts.edited)


def _failure_edited_away(runs: Comparison) -> Judgement | None:
    """Whether a test that was failing is content only because it was edited or silenced."""
    found, before, after = runs.differences, runs.before, runs.after
    edited = _failing_as_they_were(runs)
    was_red = {case.name for case in found.was.values() if case.failed}
    were_green = before and (before.ok or was_red) and was_red.isdisjoint(c.name for c in edited)
    mended = [case for case in found.fixed if case.id in found.was]
    if cases := [case for case in _lost(runs) if case.failed]:
        cause = f"{_names(cases)} failed, and is now skipped or gone"
        if not runs.parts.edited:
            return _unknown(cause, "See why in the output.", f"With your change, {cause}.")
    elif before and before.code != 0 and after.code == 0 and (cases := found.still_failing):
        cause = f"the test command now hides that {_names(cases)} fails"
    elif (cases := edited) and not were_green:
        cause = f"{_names(cases)} passes only as edited; as it was: {cases[0].reason}"
    elif mended and _cannot_run_old_tests(runs) and _in_edited(runs, mended):
        cause = f"{_names(mended)} was failing, and the change edits tests. {_NO_OLD_TESTS}"
    else:
        return None
    return replace(_unknown(cause, _REVIEW, at_fault=cases), edited_tests="failing")


def _passing_tests_edited(runs: Comparison) -> Judgement | None:
    """Whether tests that passed now expect something else, or no longer run."""
    lost, after = _lost(runs), runs.after
    if edited := _failing_as_they_were(runs):
        if (incomplete := _incomplete_run(runs)) and incomplete.told:
            return incomplete
        said = f"{_names(edited)} was edited or removed, and as it was it fails: {edited[0].reason}"
        if incomplete:
            judgement = _unknown(said, _REVIEW, at_fault=edited)
        else:
            judgement = Judgement("changed", f"{said} · {_passing(after)}", _REVIEW, "", edited)
        judgement.notes += runs.parts.expectations
    elif _cannot_run_old_tests(runs) and (runs.parts.rewritten or lost):
        if incomplete := _incomplete_run(runs):
            return incomplete
        judgement = _unknown(f"the change edits tests. {_NO_OLD_TESTS}", _REVIEW)
    elif lost and not (runs.parts.edited and not runs.old_tests):
        cause = f"{_names(lost)} passed, and no longer runs"
        return _unknown(cause, "See why in the output.", f"With your change, {cause}.")
    else:
        return None
    return replace(judgement, edited_tests="passing")


def _in_edited(runs: Comparison, cases: list[Case]) -> bool:
    homes = {case.file for case in runs.after.cases.values()}
    return any(
        path not in homes or any(case.file == path for case in cases) for path in runs.parts.edited
    )


def _opening(cases: list[Case], needs: Needs) -> Opening | None:
    return next(filter(None, (needs(case.message, case) for case in cases[:_MOST_ASKED])), None)


def _idle(runs: Comparison) -> list[Case]:
    """The tests that can show nothing, since they are skipped or failed already."""
    skipped = [case for case in runs.after.cases.values() if case.outcome == "skipped"]
    return [*runs.differences.still_failing, *skipped]


def _is_vouched_for(runs: Comparison) -> bool:
    return bool(runs.differences.fixed) or runs.impact.is_run_by_passing_tests(runs.after)


def _hidden(opening: Opening) -> str:
    return f"{one_line(opening.name)}, which the sandbox hides"


def _sealed_off(runs: Comparison, needs: Needs, asked_for: Opening | None) -> Judgement | None:
    """Whether the seal may be why tests pass, fail or are skipped."""
    after, idle = runs.after, _idle(runs)
    for case in runs.differences.still_failing if not runs.is_plain else ():
        if closed := _CLOSED_FOLDER.search(case.message):
            cause = f"{_names([case])} uses {closed[1]}, which the sandbox closes"
            step = "Let the test use $TMPDIR, or see `workbench setup --sandbox`."
            return _unknown(cause, step, at_fault=[case])
    if _is_vouched_for(runs) or not runs.impact.watched:  # Then a test's source is too weak a sign.
        opening = next(filter(None, (needs(c.message, None) for c in idle[:_MOST_ASKED])), None)
    else:
        opening = _opening(idle, needs)
    if not opening and after.code != 0 and not after.failing:
        opening = needs(after.output[-8000:], None)
    if not (opening := asked_for or opening):
        return None
    setting = "sandbox_variables" if opening.kind == "variable" else "sandbox_paths"
    judgement = _unknown(
        f"the tests need {_hidden(opening)}",
        f"Open it for this project in the review, or add it to `{setting}` in your settings.",
    )
    judgement.opening = opening
    return judgement


def _not_the_change(runs: Comparison) -> Judgement | None:
    if not (copy := runs.impact.stale_copy(runs.after)):
        return None
    step = "Install the project as editable, or let the test command build it first."
    return _unknown(f"the tests run {copy}", step)


def _still_red(runs: Comparison) -> Judgement | None:
    """Whether the tests that the change was to mend go on failing."""
    after, found, impact = runs.after, runs.differences, runs.impact
    if not runs.changes and not after.ok and (after.failing or not after.reported):
        cause = "the tests fail, and nothing was changed"
        told = "The tests fail, and you have changed nothing."
        return _unknown(cause, "Ask for the fix again.", told, found.still_failing)
    red = [case for case in found.still_failing if runs.reaches(case)]
    anew = [c for c in runs.fails_anew if c in red or not impact.is_measured(after) or c.whole]
    if still := anew or ([] if found.fixed else red):
        cause = f"{_names(still)} still fails: {still[0].reason}"
        told = "Tests that run your change still fail."
        return _unknown(cause, "It runs the change, so have it fixed first.", told, still)
    return None


def _incomplete_run(runs: Comparison) -> Judgement | None:
    """Whether the run as a whole failed to start, to find tests or to reach its end."""
    after, found = runs.after, runs.differences
    if after.code in _CANNOT_START and not after.cases:
        cause = f"the test command cannot start: {gist(after.output, after.code)}"
        return _unknown(cause, "Install what it needs, or name another with --test or /trial.")
    if after.reported and not after.passed and not after.stopped_early:
        skipped = any(case.outcome == "skipped" for case in after.cases.values())
        cause = "every test is skipped" if skipped else "no test was found"
        cause = "no test passes" if after.failing else cause
        told = "No test passes." if after.failing else ""
        return _unknown(cause, _SEE_OUTPUT, told, found.still_failing)
    if after.code != 0 and not after.failing:
        too = " without the change too" if runs.before and not runs.before.ok else ""
        cause = f"the test command fails{too}: {gist(after.output, after.code)}"
        return _unknown(cause, _SEE_OUTPUT, "The test command still fails.")
    chain = f"{runs.request.command}\n{runs.request.scripts}"
    if after.stopped_early or (after.code != 0 and _CHAINED.search(chain)):
        where = f" at {_names(found.still_failing[-1:])}" if found.still_failing else ""
        is_new = runs.before and not runs.before.stopped_early and after.stopped_early
        told = "With your change the test run stops before its end." if is_new else ""
        return _unknown(f"the run stops early{where}", "Mend or skip what stops it.", told)
    return None


def _inconclusive_tests(runs: Comparison) -> Judgement | None:
    """Whether the tests that use the change are flaky or failing."""
    after, impact, failing = runs.after, runs.impact, runs.differences.still_failing
    unsure = [case for test, case in runs.flaky.items() if test not in runs.failed_before]
    if unsure := [c for c in unsure if c.failed and (not after.cases or runs.reaches(c))]:
        cause = f"{_names(unsure)} fails only now and then, and runs the change"
        return _unknown(cause, "Try again, or make the test steady.", at_fault=unsure)
    if runs.differences.fixed or impact.was_used(after):
        return None
    if near := [c for c in failing if runs.reaches(c) or impact.may_stop_short(c, after)]:
        cause = f"only failing tests use the change: {_names(near)}"
        told = "Tests that use your change still fail."
        return _unknown(cause, "Get them to pass, or ask for another test.", told, near)
    return None


def _passing(run: TestRun) -> str:
    if not run.cases:
        return "the test command passes"
    return f"{counted(run.passed, 'test')} {'passes' if run.passed == 1 else 'pass'}"


def _good(runs: Comparison) -> Judgement:
    before, after, found = runs.before, runs.after, runs.differences
    old = f" · {len(found.still_failing)} failed before too" if found.still_failing else ""
    if found.fixed:
        others = after.passed - len(found.fixed)
        rest = f" · {others} {'other passes' if others == 1 else 'others pass'}" if others else ""
        mended = [case for case in found.fixed if case not in found.added or not runs.parts.tests]
        new = [case for case in found.fixed if case not in mended]
        said = [f"fixes {_names(mended)}"] * bool(mended)
        said += [f"passes the new {_names(new)}, which fails without it"] * bool(new)
        return Judgement("fixed", f"{' · '.join(said)}{rest}{old}")
    if not after.cases and before and not before.ok and not runs.flaky:
        return Judgement("fixed", "the test command failed, and now passes")
    passing = _passing(after)
    is_run = runs.impact.is_run_by_passing_tests(after) if runs.parts.code else bool(found.added)
    if is_run or not runs.changes:
        return Judgement("holds", f"{passing}{old}")
    is_missed = runs.impact.is_measured(after) and not runs.impact.was_used(after)
    return Judgement("untested", f"{'no test runs the change · ' * is_missed}{passing}{old}")


def _about_edited_tests(runs: Comparison) -> list[str]:
    notes, found = [], runs.differences
    if runs.parts.rewritten and runs.old_tests:
        notes.append(f"It edits {listed(runs.parts.rewritten)}; the old tests pass with it too.")
    if found.lost:
        notes.append(f"It removes or skips {_names(found.lost)}, which would still pass.")
    if found.fixed and (red := [case for case in found.still_failing if runs.reaches(case)]):
        notes.append(f"{_names(red)} runs the change too, and fails as it did before.")
    return notes
