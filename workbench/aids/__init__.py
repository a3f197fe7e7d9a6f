"""Help for a model, each kind behind the one Aid protocol. Only here does its size matter."""

from workbench.agent.aid import Aid
from workbench.agent.loop import Agent
from workbench.aids.coaching import Coaching
from workbench.aids.code_blocks import CodeBlocks
from workbench.aids.doubts import Doubts
from workbench.aids.early_stop import EarlyStop
from workbench.aids.examples import Examples
from workbench.aids.file_plan import FilePlan
from workbench.aids.handover import Handover
from workbench.aids.mending import Mending
from workbench.aids.project_map import FileList, ProjectMap
from workbench.aids.testing import Testing
from workbench.config import Config
from workbench.models import profiles


def for_model(agent: Agent, config: Config) -> list[Aid]:
    """The aids that suit the model and are not turned off, in the order that they step in."""
    context, planner, model = agent.context, agent.planner, agent.context.model
    small = profiles.is_small(model.info)
    coached = small and model.profile.uses("coaching")
    every: dict[profiles.Aid, Aid] = {
        "examples": Examples(coached, native=model.dialect == "native"),
        "handover": Handover(context, planner.workspace, small),
        "map": FileList(context) if small else ProjectMap(context),
        "file_plan": FilePlan(planner),
        "early_stop": EarlyStop(),
        "code_blocks": CodeBlocks(context, planner),
        "mending": Mending(context),
        "checks": Doubts(context.history),
        "coaching": Coaching(agent.timeline, context, planner),
        "tests": Testing(context, agent.approvals, agent.applier, config),
    }
    if not small:  # these would hold a strong model back
        del every["examples"], every["file_plan"], every["mending"], every["coaching"]
    if agent.approvals.drafting:  # a draft has checks of its own
        del every["tests"]
    return [aid for name, aid in every.items() if model.profile.uses(name)]
