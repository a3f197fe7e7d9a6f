"""Finding out whether the sandbox changes what the project's tests say, and opening the cause."""

import asyncio
from functools import partial

from workbench.agent.job import Job
from workbench.events import Waiting, new_id
from workbench.problem import Problem
from workbench.review.permissions import Review
from workbench.review.proposals import Command, Trust
from workbench.verify.findings import Opening
from workbench.verify.test_runs import Case, TestRun, gist, listed

_UNSEALED = "This runs your files as they are, outside the sandbox, to compare the two runs."


async def run(job: Job) -> str:
    """Returns what was found, for the user."""
    verifier, offer = job.verifier, job.approvals.offer
    await job.seal.ready()
    if not (command := await verifier.command(sealed=True)):
        raise Problem("No test command is known. Name one with /trial COMMAND.")
    asked = Command(command, str(job.real.workspace.root), warnings=(_UNSEALED,))
    if not (decision := await offer(Review(new_id(), asked))).approved:
        return "The tests were not run."
    command = decision.edited.command if isinstance(decision.edited, Command) else command
    plain = await verifier.plain_tests(command, partial(job.real.run_tests, new_id(), shown=False))
    if not plain.ended:
        raise Problem("The tests did not end in time. Raise `command_timeout`, and try again.")
    offered = set[Opening]()
    while True:
        job.timeline.emit(Waiting("running the tests in the sandbox"))
        sealed = await verifier.tests(command, ())
        differing = _differing(plain, sealed)
        wanted = await asyncio.to_thread(verifier.wanted, plain, sealed, differing)
        if not (opening := next((one for one in wanted if one not in offered), None)):
            break
        offered.add(opening)
        what = f"tests to read the {opening.kind} {opening.name}"
        detail = "The sandbox hides it. The model's sandboxed code could then read it too."
        if (await offer(Review(new_id(), Trust(what, detail)))).approved:
            await job.trials.open(opening)
    await asyncio.to_thread(verifier.choice.note_calibrated)
    if not differing:
        return "The tests say the same in the sandbox as outside it."
    return (
        f"The sandbox changes the result of {listed(case.name for case in differing)}: "
        f"{differing[0].reason or differing[0].outcome}. It has no network. If they need a path "
        "or a variable, add it to `sandbox_paths` or `sandbox_variables`."
    )


def _differing(plain: TestRun, sealed: TestRun) -> list[Case]:
    """The tests that end otherwise in the sandbox, as they ended there."""
    found = [
        there
        for test, case in plain.cases.items()
        if (there := sealed.cases.get(test, Case(test, "skipped"))).outcome != case.outcome
    ]
    if not found and plain.ok != sealed.ok:
        return [Case("the test command", "failed", message=gist(sealed.output, sealed.code))]
    return found
