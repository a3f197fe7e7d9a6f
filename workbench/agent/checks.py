"""When the loop calls the verifier, and whether the tests then run in the sandbox."""

import asyncio
from collections.abc import Sequence
from functools import partial
from itertools import count

from workbench.agent.job import Job
from workbench.agent.target import Work
from workbench.events import CommandEnded, ToolResult, Waiting, new_id
from workbench.review import rules
from workbench.review.proposals import Command, Proposal, Trust, Write
from workbench.sandbox.seal import NoSeal
from workbench.shell.output import Output
from workbench.verify.test_runs import TestRun
from workbench.verify.verdict import Verdict
from workbench.workspace.changes import Change

QUICK_SECONDS = 20  # A request to the model waits for a quick run, so keep it short.


def left_red(job: Job, verdict: Verdict) -> TestRun | None:
    """The failing run of a task that was given tests to pass, and changed nothing that they run."""
    run = verdict.tests.run if verdict.tests else None
    is_red = job.config.tests_must_pass and verdict.kind == "untested" and run and run.code != 0
    return run if is_red else None


def _tried_in_vain(job: Job) -> bool:
    """Whether a write of this task was refused, or changed nothing."""
    results = (e for e in job.timeline.history.task_events if isinstance(e, ToolResult))
    writes = (result for result in results if job.kind_of(result.tool) == "write")
    return any(result.unchanged or result.state == "failed" for result in writes)


async def run_tests_before(job: Job, proposal: Proposal) -> None:
    """With no seal to show the old files in, the tests must run before the first change."""
    if (running := job.first_run) and not running.done() and job.target is job.real:
        # That run must see the files as they were, and an unsealed verdict needs it in any case.
        if not _is_sealed(job) and job.config.settings.test_command:
            await asyncio.wait([running])
        else:
            await job.stop_first_run()
    may_change_files = isinstance(proposal, Write) or (
        isinstance(proposal, Command) and not rules.is_known_safe(proposal)
    )
    if not may_change_files or _is_sealed(job):
        return
    if (command := await _plain_command(job)) and not job.real.unverified():
        await job.verifier.note_before(command, partial(_run_unseen, job, 0))


async def verdict_on(job: Job, work: Work) -> Verdict | None:
    """Verify all that a task has changed, and report that. None if there is nothing to verify."""
    changes, sealed = work.changes, _is_sealed(job)
    if was_in_vain := not changes and _tried_in_vain(job):
        job.timeline.notify("No file was changed, though the model tried to.", "warning")
    # Failing tests count against a task that changed nothing, unless it was only a question.
    is_owed = not work.is_held and (job.config.tests_must_pass or was_in_vain)
    try:
        if sealed and (changes or is_owed):
            await job.seal.ready()
    except NoSeal:  # The trials have said why they cannot run.
        sealed = False
    if not (changes or work.displaced or (is_owed and await job.verifier.command(sealed))):
        job.trials.report_no_change()
        return None
    if sealed and (job.target.tests_in_sandbox or job.context.model.profile.uses("tests")):
        return await job.trials.verify_all(work.proposals, changes)
    if not job.real.confined and (command := await _plain_command(job)):
        verdict = await _unsealed_verdict(job, changes, command)
    elif (verdict := await job.verifier.static(changes)).ok:
        return verdict
    job.trials.report((), verdict)
    return verdict


async def _unsealed_verdict(job: Job, changes: Sequence[Change], command: str) -> Verdict:
    job.timeline.notify(f"Checking with: {command}")
    call_id, runs = new_id(), count()

    async def plain(script: str) -> tuple[int | None, str]:
        """Later runs only confirm the first, so they are not shown."""
        return await job.real.run_tests(call_id, script, shown=not next(runs))

    verdict = await job.verifier.verify(changes, plain=plain)
    if verdict.tests and (run := verdict.tests.run):
        output = Output()
        output.add(run.output)
        text = f"{f'Exit code {run.code}.' if run.ended else 'Stopped.'}\n{output.digest()}"
        job.timeline.emit(CommandEnded(call_id, "tests", command, run.ok, text.rstrip()))
    return verdict


def _is_sealed(job: Job) -> bool:
    """A confined command could write no report, so such a project's tests run in a view too."""
    return job.verifies_sealed or (job.real.confined and bool(job.config.settings.test_command))


async def quick_run(job: Job, watch: bool = False) -> TestRun | None:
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
    seconds = QUICK_SECONDS if job.config.tests_must_pass or not configured else 0
    if job.verifies_sealed or job.real.confined:
        run = await verifier.tests(command, (), seconds, watch)
    elif watch or job.real.unverified():
        run = await verifier.plain_tests(command, partial(_run_unseen, job, QUICK_SECONDS), watch)
    else:
        run = await verifier.note_before(command, partial(_run_unseen, job, seconds))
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
