"""Running git to make a commit that has been agreed on."""

import asyncio
import tempfile
from functools import partial
from pathlib import Path

from workbench.agent.job import Job
from workbench.events import CommandEnded
from workbench.git import commit
from workbench.review.proposals import Commit
from workbench.threads import uninterrupted
from workbench.tools.tool import Result

_OUTPUT_BYTES = 6_000


async def make(job: Job, call_id: str, agreed: Commit) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        prepare = partial(commit.commands, job.real.workspace.root, agreed, Path(folder, "index"))
        command, variables, then = await asyncio.to_thread(prepare)
        ran = await job.real.run_for_user(call_id, command, _OUTPUT_BYTES, variables)
    if ran.ok and then:
        updated = await uninterrupted(job.real.run_for_user(call_id, then, _OUTPUT_BYTES))
        if not updated.ok:
            text = f"It is committed, but now run: {then}\n{updated.output}"
            job.timeline.notify(text, "warning")
    job.timeline.emit(CommandEnded(call_id, "commit", command, ran.ok, ran.output))
    return ran
