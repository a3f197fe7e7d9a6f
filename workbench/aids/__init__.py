"""Help for a model, each kind behind the one Aid protocol. Only here does its size matter."""

from workbench.agent.aid import Aid
from workbench.agent.loop import Agent
from workbench.aids.baseline import Baseline
from workbench.aids.coaching import Coaching
from workbench.aids.code_blocks import CodeBlocks
from workbench.aids.doubts import Doubts
from workbench.aids.early_stop import EarlyStop
from workbench.aids.examples import Examples
from workbench.aids.file_plan import FilePlan
from workbench.aids.folding import Folding
from workbench.aids.handover import Handover
from workbench.aids.mending import Mending
from workbench.aids.project_map import FileList, ProjectMap
from workbench.aids.resampling import Resampling
from workbench.aids.suite import Suite
from workbench.aids.testing import Testing
from workbench.config import Config
from workbench.models import profiles

# These would hold a strong model back.
_FOR_SMALL_MODELS = (
    "examples",
    "file_plan",
    "mending",
    "folding",
    "coaching",
    "baseline",
    "resampling",
)


def for_model(agent: Agent, config: Config) -> list[Aid]:
    """The aids that suit the model and are not turned off, in the order that they step in."""
    context, planner, model = agent.context, agent.planner, agent.context.model
    small = profiles.is_small(model.info)
    coached = small and model.profile.uses("coaching")
    handover = Handover(context, planner.workspace, small, model.profile.uses("folding"))
    suite, plan = Suite(agent, config), FilePlan(planner)
    repairs: dict[profiles.Aid, Aid] = {
        "mending": Mending(context),
        "folding": Folding(context.history),
    }
    repairs = {name: aid for name, aid in repairs.items() if model.profile.uses(name)}
    every: dict[profiles.Aid, Aid] = {
        "examples": Examples(coached, native=model.dialect == "native"),
        "handover": handover,
        "map": FileList(context) if small else ProjectMap(context),
        "file_plan": plan,
        "early_stop": EarlyStop(),
        "code_blocks": CodeBlocks(context, planner, plan),
        "baseline": Baseline(agent, handover, suite),
        "resampling": Resampling(agent, suite, list(repairs.values())),
        **repairs,
        "checks": Doubts(context.history, small),
        "coaching": Coaching(context, planner),
        "tests": Testing(context, agent.approvals, agent.applier, config),
    }
    if not small:
        every = {name: aid for name, aid in every.items() if name not in _FOR_SMALL_MODELS}
    if agent.approvals.drafting:  # a draft has checks of its own
        del every["tests"]
    return [aid for name, aid in every.items() if model.profile.uses(name)]
