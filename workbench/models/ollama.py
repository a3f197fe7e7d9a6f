"""Ollama's own API."""

import asyncio
import logging
import os
import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing

from workbench.models import keys, windows
from workbench.models.cache_size import cache_bytes
from workbench.models.chat import (
    Chunk,
    Ending,
    Fault,
    Json,
    Message,
    Model,
    NativeCall,
    Placement,
    Request,
    ServerProblem,
    active_by_name,
    family_of,
    names_cloud,
    taking_turns,
)
from workbench.models.connection import Connection
from workbench.problem import Problem
from workbench.visible import encodable

_log = logging.getLogger(__name__)

KEEP_ALIVE_MINUTES = 30
_LOAD_OPTIONS = ("draft_num_predict",)
_MLX_SCHEMAS = (0, 34)  # the first version after the one whose MLX engine is known to ignore them
_DENSE_SHARE = 0.05  # of a mixture's weights, which are outside its experts

Version = tuple[int, ...]
Progress = Callable[[str, int, int], None]
"""Told a status, the bytes done and the bytes in all, which are 0 when unknown."""


def _keep_alive() -> int | str:
    """The user's own choice, which a request would else override: seconds, or a Go duration."""
    chosen = os.environ.get("OLLAMA_KEEP_ALIVE", "").strip()
    if re.fullmatch(r"-?[0-9]+", chosen):
        return int(chosen)
    is_a_duration = re.fullmatch(r"-?([0-9]+(\.[0-9]+)?(ms|s|m|h))+", chosen)
    return chosen if is_a_duration else f"{KEEP_ALIVE_MINUTES}m"


class Ollama:
    def __init__(self, url: str) -> None:
        self.connection = Connection(url, keys.for_ollama(url))
        self.url = self.connection.address

    def body(self, request: Request) -> Json:
        body: Json = {
            "model": request.model,
            "messages": [_message(message) for message in taking_turns(request.messages)],
            "options": request.options | {"num_ctx": request.window},
            # Left on, these drop the task or the system prompt without a word.
            "truncate": False,
            "shift": False,
            "keep_alive": _keep_alive(),
        }
        if request.tools:
            body["tools"] = request.tools
        if request.schema is not None:
            body["format"] = request.schema
        if request.think is not None:
            body["think"] = request.think
        return body

    async def chat(self, request: Request) -> AsyncGenerator[Chunk, None]:
        ended = False
        async with aclosing(self.connection.stream("/api/chat", self.body(request))) as lines:
            async for line in lines:
                chunk = _chunk(line)
                ended = ended or chunk.ending is not None
                yield chunk
        if not ended:  # a connection that broke has raised already
            raise ServerProblem(
                Fault.REPEATED,
                "Ollama ended the reply without finishing it, as it does when a model keeps "
                "repeating one token.",
            )

    async def render(self, request: Request) -> str:
        body = self.body(request)
        body["_debug_render_only"] = True
        body["options"]["num_predict"] = 1  # an old server ignores the flag and generates
        lines = [line async for line in self.connection.stream("/api/chat", body)]
        for line in lines:
            if "_debug_info" in line:
                return str(line["_debug_info"].get("rendered_template", ""))
        raise Problem("This server cannot show its prompt. That needs Ollama 0.11.5 or later.")

    async def load(self, request: Request) -> None:
        # An option of the load that differs in the next request would load the model again.
        options = {key: value for key, value in request.options.items() if key in _LOAD_OPTIONS}
        body = self.body(Request(request.model, request.window, options=options))
        del body["messages"]
        async for _ in self.connection.stream("/api/chat", body):
            pass

    async def save_cache(self, model: str, project: str) -> None:
        """Ollama keeps its cache in memory only."""

    async def restore_cache(self, model: str, project: str) -> None:
        """See `save_cache`."""

    async def unload(self, name: str) -> None:
        await self.connection.query("POST", "/api/chat", {"model": name, "keep_alive": 0})

    async def version(self) -> str:
        return str((await self.connection.query("GET", "/api/version")).get("version", ""))

    async def installed(self) -> list[Json]:
        return list((await self.connection.query("GET", "/api/tags")).get("models") or [])

    async def models(self) -> list[Model]:
        installed = await self.installed()
        shown = await asyncio.gather(
            *(self._describe(entry["name"], entry) for entry in installed), return_exceptions=True
        )
        for error in shown:
            if isinstance(error, Exception):  # one broken model must not hide the others
                _log.warning("A model is left out of the list: %r", error)
        models = [m for m in shown if isinstance(m, Model) and "completion" in m.abilities]
        running = await self._running()
        for model in models:
            if place := running.get(model.name):
                model.loaded, model.gpu_share = True, place.on_gpu / (place.size or 1)
        return await asyncio.to_thread(list, map(self._sized, models))

    async def show(self, name: str) -> Model:
        entry = next((e for e in await self.installed() if same_name(e["name"], name)), {})
        return await asyncio.to_thread(self._sized, await self._describe(name, entry))

    def _sized(self, model: Model) -> Model:
        model.fitting_window = windows.fitting(model, self.url)
        return model

    async def placement(self, model: str) -> Placement | None:
        running = await self._running()
        return next((place for name, place in running.items() if same_name(name, model)), None)

    async def _running(self) -> dict[str, Placement]:
        try:
            running = (await self.connection.query("GET", "/api/ps")).get("models") or []
        except ServerProblem:
            return {}
        keys = "size", "size_vram", "context_length"
        return {e.get("name", ""): Placement(*(e.get(key) or 0 for key in keys)) for e in running}

    async def pull(self, name: str, progress: Progress) -> None:
        await self._follow("/api/pull", {"model": name}, progress)

    async def create(self, name: str, fields: Json, progress: Progress) -> None:
        await self._follow("/api/create", {"model": name} | fields, progress)

    async def upload(self, digest: str, data: AsyncIterator[bytes]) -> None:
        path = f"/api/blobs/{digest}"
        try:
            await self.connection.query("HEAD", path)
        except ServerProblem:
            async with self.connection.open("POST", path, None, content=data):
                pass

    async def delete(self, name: str) -> None:
        await self.connection.query("DELETE", "/api/delete", {"model": name})

    async def close(self) -> None:
        await self.connection.close()

    async def _follow(self, path: str, body: Json, progress: Progress) -> None:
        layers: dict[str, tuple[int, int]] = {}
        status = ""
        async with aclosing(self.connection.stream(path, body)) as lines:
            async for line in lines:
                status = line.get("status", "")
                if line.get("total"):
                    layers[line.get("digest", "")] = line.get("completed", 0), line["total"]
                sizes = layers.values()
                progress(status, sum(done for done, _ in sizes), sum(total for _, total in sizes))
        if status != "success":
            raise ServerProblem(Fault.DROPPED, "The server stopped early. Try again to resume.")

    async def _describe(self, name: str, entry: Json) -> Model:
        shown = await self.connection.query("POST", "/api/show", {"model": name})
        details, info = shown.get("details") or {}, shown.get("model_info") or {}
        is_mlx = details.get("format") == "safetensors"
        if is_mlx:  # Its tensors are listed only on request.
            shown = await self.connection.query(
                "POST", "/api/show", {"model": name, "verbose": True}
            )
        architecture = info.get("general.architecture") or details.get("family") or ""
        shape = {key.removeprefix(f"{architecture}."): value for key, value in info.items()}
        tensors = shown.get("tensors") or []
        per_token, fixed = cache_bytes(family_of(architecture), shape, tensors)
        count, thinking = info.get("general.parameter_count") or 0, shown.get("thinking") or {}
        choices = thinking.get("values") or []
        levels = tuple(choice for choice in choices if isinstance(choice, str))
        parameters: dict[str, list[str]] = {}
        for line in (shown.get("parameters") or "").split("\n"):
            key, _, value = line.partition(" ")
            if key:
                parameters.setdefault(key, []).append(
                    value.strip().removeprefix('"').removesuffix('"')
                )
        return Model(
            name=entry.get("name", name),
            architecture=architecture,
            size=entry.get("size", 0),
            parameter_size=details.get("parameter_size", ""),
            parameter_count=count,
            active_parameters=_active(count, shape) or active_by_name(name),
            quantisation=details.get("quantization_level", ""),
            abilities=tuple(shown.get("capabilities") or ["completion"]),
            trained_context=shape.get("context_length") or 0,
            always_thinks=bool(levels) and False not in choices
            if choices
            else family_of(architecture) == "gptoss",
            think_levels=levels if choices else None,
            think_default=thinking.get("default", True),
            of_ollama=True,
            cache_bytes_per_token=per_token,
            cache_bytes_fixed=fixed,
            cloud=bool(entry.get("remote_host") or shown.get("remote_host")) or names_cloud(name),
            safetensors=is_mlx,
            takes_schemas=not is_mlx or numbered(await self.version()) >= _MLX_SCHEMAS,
            draft_layers=_has_draft_layers(architecture, shape, tensors),
            template=shown.get("template", ""),
            modelfile=shown.get("modelfile", ""),
            parameters=parameters,
        )


def numbered(version: str) -> Version:
    return tuple(map(int, re.findall(r"\d+", version)[:3]))


def same_name(one: str, other: str) -> bool:
    return one.lower().removesuffix(":latest") == other.lower().removesuffix(":latest")


def _active(count: int, shape: Json) -> int:
    experts, used = shape.get("expert_count"), shape.get("expert_used_count")
    if not isinstance(experts, int) or not isinstance(used, int) or not 0 < used <= experts:
        return 0
    return round(count * (_DENSE_SHARE + (1 - _DENSE_SHARE) * used / experts))


def _has_draft_layers(architecture: str, shape: Json, tensors: list[Json]) -> bool:
    """This is how Ollama itself tells that a GGUF can guess several tokens ahead."""
    older = any(tensor.get("name", "").startswith("mtp.") for tensor in tensors)
    in_qwen = architecture in ("qwen35", "qwen35moe")
    return bool(shape.get("nextn_predict_layers")) or (older and in_qwen)


def _message(message: Message) -> Json:
    sent: Json = {"role": message.role, "content": message.content}
    if message.thinking:
        sent["thinking"] = message.thinking
    if message.images:
        sent["images"] = list(message.images)
    if message.calls:
        sent["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.calls
        ]
    if message.answers:
        sent |= {"tool_name": message.answers.name, "tool_call_id": message.answers.id}
    return sent


def _chunk(line: Json) -> Chunk:
    message = line.get("message") or {}
    functions = [call.get("function") or {} for call in message.get("tool_calls") or []]
    ending = None
    if line.get("done"):
        ending = Ending(
            line.get("done_reason") == "length",
            line.get("prompt_eval_count", 0),
            line.get("eval_count", 0),
            line.get("prompt_eval_cached_count"),
        )
    return Chunk(
        content=encodable(message.get("content") or ""),
        thinking=encodable(message.get("thinking") or ""),
        calls=tuple(NativeCall(f.get("name") or "", f.get("arguments")) for f in functions),
        ending=ending,
    )
