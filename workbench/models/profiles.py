"""What is remembered per model, and the defaults where nothing is."""

import json
import math
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, Struct

from workbench import config, storage
from workbench.config import Dialect, DialectChoice
from workbench.models import templates
from workbench.models.chat import Model
from workbench.problem import UsageProblem, nearest

Aid = Literal[
    "examples", "handover", "map", "coaching", "code_blocks", "checks", "tests", "early_stop",
    "sampling", "baseline", "mending", "file_plan", "resampling", "folding",
]  # fmt: skip
# The last four no longer exist, but a stored profile may still turn them off.
AIDS: tuple[Aid, ...] = get_args(Aid)[:-4]
SMALL_PARAMETERS = 4_000_000_000


class Profile(Struct, omit_defaults=True):
    dialect: DialectChoice = "auto"
    fitted: DialectChoice = "auto"
    context: Annotated[int, Meta(ge=1024)] | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    top_p: Annotated[float, Meta(ge=0, le=1)] | None = None
    top_k: Annotated[int, Meta(ge=0)] | None = None
    min_p: Annotated[float, Meta(ge=0, le=1)] | None = None
    repeat_penalty: Annotated[float, Meta(ge=0)] | None = None
    presence_penalty: Annotated[float, Meta(ge=-2, le=2)] | None = None
    draft_num_predict: Annotated[int, Meta(ge=0, le=64)] | None = None
    think: Literal["auto", "on", "off", "minimal", "low", "medium", "high", "xhigh", "max"] = "auto"
    think_budget: Annotated[int, Meta(ge=1)] | None = None  # in tokens, for each reply
    aids_off: list[Aid] = []
    guided: bool | None = None  # whether it needs worked examples; None goes by its size
    explored: int = 0  # Stored profiles may hold it, and nothing reads it.

    def uses(self, aid: Aid) -> bool:
        return aid not in self.aids_off


class Profiles(storage.Stored):
    last_used: str = ""
    models: dict[str, Profile] = {}


def load() -> Profiles:
    return storage.load(storage.data_folder() / "profiles.json", Profiles)


def _save(profiles: Profiles) -> None:
    storage.save(storage.data_folder() / "profiles.json", profiles)


def profile_of(name: str) -> Profile:
    return load().models.get(name, Profile())


def remember_use(name: str) -> None:
    profiles = load()
    if profiles.last_used != name:
        profiles.last_used = name
        _save(profiles)


def assign(name: str, assignments: list[str]) -> Profile:
    """Apply `key=value` words to a model's profile. An empty value restores the default."""
    profiles = load()
    table = msgspec.to_builtins(profiles.models.get(name, Profile()))
    for word in assignments:
        key, found, text = word.partition("=")
        if not found:
            raise UsageProblem(f"'{word}' is not key=value. Write it like context=16384.")
        if text or key not in Profile.__struct_fields__:
            table[key] = _value(key, text)
        else:
            table.pop(key, None)
    profiles.models[name] = config.checked(table, Profile, name)
    _save(profiles)
    return profiles.models[name]


def describe(profile: Profile) -> str:
    """The inverse of `assign`."""
    return " ".join(
        f"{key}={','.join(value) if isinstance(value, list) else str(value).lower()}"
        for key, value in msgspec.to_builtins(profile).items()
    )


def _value(key: str, text: str) -> Any:
    if key == "aids_off":
        for aid in text.split(","):
            if aid not in get_args(Aid):
                raise UsageProblem(f"'{aid}' is not an aid. {nearest(aid, AIDS)}")
        return text.split(",")
    try:
        return json.loads(text)
    except ValueError:
        return text


def is_guided(model: Model, profile: Profile) -> bool:
    """A small model needs examples, but one that Ollama has a parser for was trained to call."""
    if profile.guided is not None:
        return profile.guided
    is_trained = "tools" in model.abilities and "\nPARSER " in f"\n{model.modelfile}"
    # A mixture does about as well as a dense model of the geometric mean of its two sizes.
    size = math.sqrt(model.parameter_count * (model.active_parameters or model.parameter_count))
    return 0 < size < SMALL_PARAMETERS and not is_trained


def dialect_for(model: Model, profile: Profile) -> Dialect:
    for choice in (profile.dialect, profile.fitted):
        if choice != "auto":
            return choice
    has_tools = "tools" in model.abilities and templates.keeps_tools(model)
    return "native" if has_tools and not is_guided(model, profile) else "cline"
