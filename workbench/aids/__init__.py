"""Help for a model, each kind behind the one Aid protocol."""

from workbench.agent.aid import Aid
from workbench.agent.job import Job
from workbench.aids.coaching import Coaching
from workbench.aids.code_blocks import CodeBlocks
from workbench.aids.examples import Examples
from workbench.aids.file_plan import FilePlan
from workbench.aids.gathering import Gathering
from workbench.aids.mending import Mending
from workbench.context import gathering
from workbench.context.prompt import Style
from workbench.models import profiles


def for_model(job: Job) -> list[Aid]:
    """The aids that are not turned off, in the order that they step in."""
    model = job.context.model
    plan, examples = FilePlan(job), Examples(job)
    every: dict[profiles.Aid, Aid] = {
        "examples": examples,
        "file_plan": plan,
        "code_blocks": CodeBlocks(job, plan, examples),
        "mending": Mending(job),
        "coaching": Coaching(job),
    }
    return [Gathering(job), *(aid for name, aid in every.items() if model.profile.uses(name))]


def style_for(job: Job) -> Style:
    style = Style(stops_early=job.context.model.profile.uses("early_stop"))
    for aid in for_model(job):
        style = aid.style(style)
    return style


def prepare(job: Job) -> None:
    """Start the slow work of the model's aids, while the user types. This blocks."""
    if not {"handover", "map"}.issubset(job.context.model.profile.aids_off):
        gathering.start_indexing(job.context)
