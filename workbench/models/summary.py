"""A model in the few words that the sidebar and `workbench models` show."""

from dataclasses import dataclass

from workbench.models import profiles, windows
from workbench.models.chat import Client, Model
from workbench.visible import size


@dataclass(frozen=True, slots=True)
class Summary:
    name: str
    size: str
    parameters: str
    quantisation: str
    window: int
    dialect: str
    abilities: str
    place: str
    cloud: bool
    score: str = ""  # on this project's own commits


async def summaries(client: Client) -> list[Summary]:
    saved, found = profiles.load().models, []
    for model in sorted(await client.models(), key=lambda model: model.name):
        profile = saved.get(model.name, profiles.Profile())
        found.append(
            Summary(
                model.name,
                size(model.size) if model.size and not model.cloud else "",
                model.parameter_size,
                model.quantisation,
                windows.choose(model, profile),
                profiles.dialect_for(model, profile),
                " ".join(a for a in model.abilities if a not in ("completion", "insert")),
                _place(model),
                model.cloud,
            )
        )
    return found


def _place(model: Model) -> str:
    if model.cloud:
        return "cloud: not private"
    if not model.loaded:
        return ""
    if model.served_context:
        return "loaded"
    return f"loaded, {model.gpu_share:.0%} GPU" if model.gpu_share else "loaded, CPU"
