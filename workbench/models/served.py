"""What an OpenAI-compatible server has. Each kind tells the window and abilities in its own way."""

import re
from contextlib import suppress
from urllib.parse import urlencode

from workbench.models.chat import Json, Model, ServerProblem, active_by_name, names_cloud
from workbench.models.connection import Connection

_LM_STUDIO_WINDOW = 4096  # the least that it loads a model with, unless told otherwise
_THINKS = re.compile(r"enable_thinking|reasoning_effort|reasoning_content|<think>|\[THINK\]")


async def models(connection: Connection) -> list[Model]:
    listed = (await connection.query("GET", "/v1/models")).get("data") or []
    if any("meta" in entry or _state(entry) for entry in listed):
        return [await _of_llama_server(connection, entry) for entry in listed]
    library: list[Json] = []
    if not any("max_model_len" in entry for entry in listed):  # vLLM has no more to tell
        with suppress(ServerProblem):
            library = (await connection.query("GET", "/api/v1/models")).get("models") or []
    found = [_plain(entry) for entry in listed]
    for model in found:
        for entry in library:
            _add_lm_studio(model, entry)
    return [model for model in found if "completion" in model.abilities]


def about(name: str) -> str:
    """The query that has llama-server's router ask one model, without loading it."""
    return urlencode({"model": name, "autoload": "false"})


def _plain(entry: Json) -> Model:
    return Model(
        name=entry["id"],
        abilities=("completion", "tools"),
        abilities_known=False,
        served_context=entry.get("max_model_len") or 0,
        active_parameters=active_by_name(entry["id"]),
        loaded=True,
        cloud=names_cloud(entry["id"]),
        always_thinks="gpt-oss" in entry["id"].lower(),
    )


def _state(entry: Json) -> str:
    """Only a router's models have one."""
    status = entry.get("status")
    return str(status.get("value", "")) if isinstance(status, dict) else ""


async def _of_llama_server(connection: Connection, entry: Json) -> Model:
    model, meta, props = _plain(entry), entry.get("meta") or {}, Json()
    model.loaded = _state(entry) in ("", "loaded", "sleeping")
    if model.loaded:
        with suppress(ServerProblem):
            path = f"/props?{about(model.name)}" if _state(entry) else "/props"
            props = await connection.query("GET", path)
    model.size, model.parameter_count = meta.get("size", 0), meta.get("n_params", 0)
    model.trained_context = meta.get("n_ctx_train") or entry.get("context_length") or 0
    settings = props.get("default_generation_settings") or {}
    model.served_context = settings.get("n_ctx") or 0
    if (temperature := (settings.get("params") or {}).get("temperature")) is not None:
        model.parameters = {"temperature": [str(temperature)]}
    model.template = props.get("chat_template", "")
    model.weights = props.get("model_path", "")
    if "<|channel|>" in model.template:
        model.always_thinks = True
    model.abilities = _abilities(
        tools=(props.get("chat_template_caps") or {}).get("supports_tool_calls", True),
        vision=(props.get("modalities") or {}).get("vision"),
        thinking=_THINKS.search(model.template),
    )
    return model


def _add_lm_studio(model: Model, entry: Json) -> None:
    instances = entry.get("loaded_instances") or []
    instance = next((each for each in instances if each.get("id") == model.name), None)
    if not instance and entry.get("key") != model.name:
        return
    instance = instance or (instances[0] if instances else Json())
    can = entry.get("capabilities") or {}
    model.loaded, model.of_lm_studio = bool(instance), True
    model.size = entry.get("size_bytes") or 0
    model.parameter_size = entry.get("params_string") or ""
    model.trained_context = entry.get("max_context_length") or 0
    model.served_context = (instance.get("config") or {}).get("context_length") or _LM_STUDIO_WINDOW
    model.abilities = _abilities(
        tools=can.get("trained_for_tool_use", True),
        vision=can.get("vision"),
        thinking=can.get("reasoning"),
    )
    if entry.get("type") == "embedding":
        model.abilities = ("embedding",)


def _abilities(**signs: object) -> tuple[str, ...]:
    return ("completion", *(ability for ability, sign in signs.items() if sign))
