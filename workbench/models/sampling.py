"""The sampling and thinking settings of a request: the user's, or else those of the maker."""

import re

from workbench.models import profiles, templates
from workbench.models.chat import Json, Model
from workbench.models.profiles import Profile

_KEYS = ("temperature", "top_p", "top_k", "min_p", "repeat_penalty", "presence_penalty")
_QWEN_THINKING = {"temperature": 0.6, "top_p": 0.95, "top_k": 20, "presence_penalty": 0.0}
_QWEN_PLAIN = {"temperature": 0.7, "top_p": 0.8, "top_k": 20}
_QWEN_3_5_PLAIN = _QWEN_PLAIN | {"presence_penalty": 1.5}
# A pattern for the architecture, renderer and name, the maker's values for code, and those with
# thinking on where they differ. The first family that matches counts.
_FAMILIES: list[tuple[str, Json, Json | None]] = [
    (r"^qwen35.*qwen-?3\.8", _QWEN_3_5_PLAIN, _QWEN_THINKING | {"temperature": 1.0}),
    (r"^qwen35", _QWEN_3_5_PLAIN, _QWEN_THINKING),
    (r"^qwen2|^qwen3.*coder", _QWEN_PLAIN | {"repeat_penalty": 1.05}, _QWEN_THINKING),
    (r"^qwen3", _QWEN_PLAIN, _QWEN_THINKING),
    (r"^gemma[34]", {"temperature": 1.0, "top_p": 0.95, "top_k": 64}, None),
    (r"^gptoss", {"temperature": 1.0, "top_p": 1.0}, None),
    (r"devstral", {"temperature": 0.15}, None),
]
# Ollama's library ships Qwen's values for chat, or for the other mode. They are no user's choice.
_SHIPPED_WITH_QWEN = {"temperature": (1, 0.6), "top_p": (0.95,), "presence_penalty": (1.5,)}
_DRAFT_TOKENS = 4  # This is Ollama's own default for a separate draft model.
_HIGHEST = ("max", "xhigh")


def options_for(model: Model, profile: Profile) -> Json:
    options = _defaults(model, profile) if profile.uses("sampling") and model.of_ollama else {}
    if profile.uses("sampling") and not model.of_ollama and not model.served_context:
        # Such a server may be mlx_lm's, whose greedy default makes a model repeat itself.
        usual = _defaults(model, profile)
        options = {key: usual[key] for key in ("temperature", "top_p") if key in usual}
    if model.draft_layers and "draft_num_predict" not in model.parameters:
        options["draft_num_predict"] = _DRAFT_TOKENS
    for key in (*_KEYS, "draft_num_predict") if model.of_ollama else _KEYS:
        if (value := getattr(profile, key)) is not None:
            options[key] = value
    return options


def _defaults(model: Model, profile: Profile) -> Json:
    on = thinks(model, profile)
    family = model.family or re.sub(r"^.*/|[-_.]", "", model.name.lower())
    known = f"{family} {templates.renderer(model)} {model.name.lower()}"
    for_code = {"temperature": 0.6 if on else 0.0 if profiles.is_guided(model, profile) else 0.1}
    for pattern, plain, thinking in _FAMILIES:
        if re.search(pattern, known):
            for_code = thinking if on and thinking else plain
            break
    # Code repeats itself, so a repeat penalty bends it.
    for_code = {"repeat_penalty": 1.0} | for_code
    has_two_modes = model.family.startswith("qwen3") and "thinking" in model.abilities
    shipped = _SHIPPED_WITH_QWEN if has_two_modes else {}
    return {
        key: value
        for key, value in for_code.items()
        if model.parameter(key) in (None, *shipped.get(key, ()))
    }


def thinks(model: Model, profile: Profile) -> bool:
    asked = think_for(model, profile)
    return (
        "thinking" in model.abilities
        and (model.think_default if asked is None else asked) is not False
    )


def think_for(model: Model, profile: Profile) -> bool | str | None:
    """None leaves it to the server."""
    wanted, levels = profile.think, model.think_levels
    if wanted == "auto" or (model.abilities_known and "thinking" not in model.abilities):
        return None
    if wanted == "off":
        return (levels[0] if levels else "low") if model.always_thinks else False
    if wanted == "on":
        return True
    if levels is None:  # An Ollama that lists no levels refuses those beyond its four.
        return {"xhigh": "max", "minimal": "low"}.get(wanted, wanted) if model.of_ollama else wanted
    alike = _HIGHEST if wanted in _HIGHEST else ()
    return next((level for level in (wanted, *alike) if level in levels), True)


def caveat(model: Model, profile: Profile) -> str:
    """What the user should know if the model cannot think as it is set to."""
    wanted, sent = profile.think, think_for(model, profile)
    if wanted == "off" and sent:
        return f"{model.name} cannot stop thinking, so think=off gives its lowest level, {sent}."
    if wanted not in ("auto", "off") and sent is None:
        return f"{model.name} does not think, so think={wanted} has no effect."
    if wanted != "on" and sent is True:
        levels = ", ".join(model.think_levels or ()) or "on and off"
        return f"{model.name} has no level {wanted}, so it thinks as usual. It has: {levels}."
    return ""
