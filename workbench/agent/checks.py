"""When the loop calls the verifier, and what becomes of a verdict that is not good."""

import asyncio
from collections.abc import Sequence
from functools import partial
from itertools import count

from workbench.agent.job import Job
from workbench.agent.trials import FOR_THE_MODEL
from workbench.context import gathering
from workbench.events import CommandEnded, Shown, ToolResult, Waiting, new_id
from workbench.problem import Problem
from workbench.review import rules
from workbench.review.proposals import Command, Proposal, Trust, Write
from workbench.sandbox.seal import NoSeal
from workbench.shell.output import Output
from workbench.verify.test_runs import TestRun
from workbench.verify.verdict import Verdict
from workbench.workspace.changes import Change

QUICK_SECONDS = 20  # A request to the model waits for a quick run, so keep it short.


async def objection(job: Job, changes: Sequence[Change], verdict: Verdict) -> str:
    """Words that send the work back. The same changes go back only once.

    If a finding points at code that the model has not seen, that code is first added to the prompt.
    """
    red = left_red(job, verdict)
    is_due = verdict.model_can_mend or red
    if not is_due or not job.send_backs.claim(("verdict", frozenset(changes))):
        return ""
    if job.context.model.profile.uses("handover"):
        for given in await asyncio.to_thread(gathering.at_fault, job.context, verdict.findings):
            job.timeline.emit(Shown(new_id(), given))
    if red:
        return f"The work is not done. The tests still fail.\n{red.brief(FOR_THE_MODEL)}"
    if verdict is job.trials.told:
        return "The work is not done. Fix what the checks above have found."
    return f"The work is not done. {verdict.for_the_model(FOR_THE_MODEL)}"


def left_red(job: Job, verdict: Verdict) -> TestRun | None:
    """The failing run of a task that was given tests to pass, and changed nothing that they run."""
    run = verdict.tests.run if verdict.tests else None
    is_red = job.config.tests_must_pass and verdict.kind == "untested" and run and run.code != 0
    return run if is_red else None


def require_green(job: Job, verdict: Verdict) -> None:
    if left_red(job, verdict):
        raise Problem(f"The tests still fail: {verdict.summary}. /undo takes the change back.")


def expects_a_change(job: Job) -> bool:
    """Whether failing tests count against a task that changed nothing. A question is excused."""
    results = (e for e in job.timeline.history.task_events if isinstance(e, ToolResult))
    tried_to_write = any(
        result.unchanged or result.state == "failed"
        for result in results
        if result.tool in job.tools and job.tools[result.tool].kind == "write"
    )
    return job.config.tests_must_pass or tried_to_write


async def run_tests_before(job: Job, proposal: Proposal) -> None:
    """With no seal to show the old files in, the tests must run before the first change."""
    may_change_files = isinstance(proposal, Write) or (
        isinstance(proposal, Command) and not rules.is_known_safe(proposal)
    )
    if not may_change_files or _is_sealed(job):
        return
    if (command := await _plain_command(job)) and not job.real.unverified():
        await job.verifier.note_before(command, partial(_run_unseen, job, 0))


async def check_workspace(job: Job) -> str:
    """Verify all that a finished task changed. Returns words for the model, or raises a Problem."""
    timeline, verifier, sealed = job.timeline, job.verifier, _is_sealed(job)
    await job.trials.end_batch()
    if job.planning or not (job.real.unverified() or expects_a_change(job)):
        return ""
    try:
        if sealed:
            await job.seal.ready()
    except NoSeal:  # The trials have said why they cannot run.
        sealed = False
    changes, call_id = await job.real.changes(), new_id()
    can_test = sealed or (not job.real.confined and await _plain_command(job))
    if not can_test or not job.context.model.profile.uses("tests"):
        return await _check_without_tests(job, changes)
    command = await verifier.command(sealed)
    if not changes and not command:
        return ""
    verdict = await verifier.known(changes) if sealed else None
    if not verdict:
        if command:
            timeline.notify(f"Checking with: {command}")
        runs = count()

        async def plain(script: str) -> tuple[int | None, str]:
            """Later runs only confirm the first, so they are not shown."""
            return await job.real.run_tests(call_id, script, shown=not next(runs))

        verdict = await verifier.verify(changes, plain=None if sealed else plain)
    elif verdict.ok and not left_red(job, verdict):  # The trial has said so already.
        return ""
    if verdict.tests and (run := verdict.tests.run):
        output = Output()
        output.add(run.output)
        text = f"{f'Exit code {run.code}.' if run.ended else 'Stopped.'}\n{output.digest()}"
        timeline.emit(CommandEnded(call_id, "tests", verdict.test_command, run.ok, text.rstrip()))
    return await _conclude(job, changes, verdict)


async def _conclude(job: Job, changes: Sequence[Change], verdict: Verdict) -> str:
    notify, said = job.timeline.notify, " ".join([f"{verdict.summary}.", *verdict.notes])
    if verdict.ok and not left_red(job, verdict):
        result = "found nothing" if verdict.kind == "untested" else "passed"
        notify(f"The check {result}: {said}" if changes else f"No file was changed: {said}")
        return ""
    # A user who has read and approved an edit to a passing test has given the word that it needs.
    was_read = not job.approvals.permissions.allows_all_writes()
    if verdict.kind == "unknown" and verdict.tests and verdict.tests.expects_anew and was_read:
        notify(f"The check {verdict.summary}.", "warning")
        return ""
    if words := await objection(job, changes, verdict):
        notify(f"The check failed: {verdict.summary}.", "warning")
        return words
    require_green(job, verdict)
    undo = " /undo takes the change back." if changes else ""
    if verdict.kind == "unknown" and not verdict.findings:
        raise Problem(f"The check {said}{undo}")
    raise Problem(f"The change still fails its checks: {said}{undo}")


async def _check_without_tests(job: Job, changes: Sequence[Change]) -> str:
    """Each fault goes back once. One that stays may be meant, but for an import that is broken."""
    findings, sent = (await job.verifier.static(changes)).findings, job.send_backs
    fresh = [
        finding
        for finding in findings
        if not (finding.checker == "syntax" and ("edit", finding.path) in sent)
        if sent.claim(("finding", finding.path, finding.message))
    ]
    if findings:
        problems = Verdict(findings=findings).for_the_model(FOR_THE_MODEL)
        job.timeline.notify(f"The change has new problems:\n{problems}", "warning")
    words = await objection(job, changes, Verdict(findings=fresh))
    results = (e for e in job.timeline.history.task_events if isinstance(e, ToolResult))
    broken = next((finding for finding in findings if finding.checker == "imports"), None)
    if broken and not words and not any(result.state == "rejected" for result in results):
        raise Problem(
            f"The change is half done: in {broken.path}, {broken.message}. "
            "Ask for the rest, or use /undo."
        )
    return words


def _is_sealed(job: Job) -> bool:
    """A confined command could write no report, so such a project's tests run in a view too."""
    return job.verifies_sealed or (job.real.confined and bool(job.config.settings.test_command))


async def quick_run(
    job: Job, changes: Sequence[Change] = (), *, sealed: bool = False, watch: bool = False
) -> TestRun | None:
    """Run the tests without asking the user. None if that is not allowed, or takes too long.

    To `watch` is slower, and notes the lines that each test runs.
    """
    verifier = job.verifier
    configured = await verifier.command(job.verifies_sealed)
    if not (command := configured or await verifier.command(sealed=True)):
        return None
    if not job.verifies_sealed:
        is_the_users = configured and not job.config.project_test_command
        proposal = Trust("test command", command) if configured else Command(command, ".")
        if not is_the_users and job.asks_about(proposal):
            return None
    job.timeline.emit(Waiting("running the tests"))
    if sealed or changes or job.verifies_sealed or job.real.confined:
        run = await verifier.tests(command, changes, QUICK_SECONDS, watch)
    elif watch or job.real.unverified():
        run = await verifier.plain_tests(command, partial(_run_unseen, job, QUICK_SECONDS), watch)
    else:
        run = await verifier.note_before(command, partial(_run_unseen, job, QUICK_SECONDS))
    return run if run.ended else None


async def _run_unseen(job: Job, seconds: int, command: str) -> tuple[int | None, str]:
    return await job.real.run_tests(new_id(), command, False, seconds)


async def _plain_command(job: Job) -> str:
    """The command that may run unsealed. One that the repository chose needs the user's yes."""
    command = await job.verifier.command(sealed=False)
    if not command or not job.context.model.profile.uses("tests"):
        return ""
    needs_a_yes = job.config.project_test_command
    if needs_a_yes and not await job.approvals.trusts(Trust("test command", command)):
        return ""
    return command
