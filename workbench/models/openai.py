"""An OpenAI-compatible server, such as llama-server, vLLM or LM Studio."""

import json
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, suppress
from dataclasses import dataclass, field

from workbench.models import images, keys, served, slots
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
    taking_turns,
)
from workbench.models.connection import Connection
from workbench.problem import Problem, nearest
from workbench.visible import encodable

# Where servers differ on a name, all are sent: each server ignores those that it does not know.
_OPTION_NAMES = {
    "num_predict": ["max_tokens"],
    "repeat_penalty": ["repeat_penalty", "repetition_penalty"],
}


class OpenAIStyle:
    def __init__(self, url: str) -> None:
        self._connection = Connection(url.removesuffix("/v1"), keys.for_openai_style(url))
        self.url = self._connection.address.rstrip("/") + "/v1"
        self._with_slots: dict[str, Model] = {}
        self._known: dict[str, Model] = {}

    def body(self, request: Request) -> Json:
        body: Json = {
            "model": request.model,
            "messages": [
                _message(message) for message in _answered(taking_turns(request.messages))
            ],
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        model = self._known.get(request.model)
        if model and not model.served_context:  # mlx_lm.server would stop at 512 tokens.
            body["max_tokens"] = request.window // 2
        if model and model.of_lm_studio and request.think is False:
            body["reasoning_effort"] = "none"
        for key, value in request.options.items():
            body |= dict.fromkeys(_OPTION_NAMES.get(key, [key]), value)
        if request.tools:
            body["tools"] = request.tools
        if request.schema is not None:
            named = {"name": "reply", "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        if request.thinking_budget is not None:  # llama-server has had two, and vLLM has one.
            names = ["thinking_budget_tokens", "reasoning_budget_tokens", "thinking_token_budget"]
            body |= dict.fromkeys(names, request.thinking_budget)
        if isinstance(request.think, str):
            body["reasoning_effort"] = request.think
            body["chat_template_kwargs"] = {"reasoning_effort": request.think}
        elif request.think is not None:
            body["chat_template_kwargs"] = dict.fromkeys(
                ["enable_thinking", "thinking"], request.think
            )
        return body

    async def chat(self, request: Request) -> AsyncGenerator[Chunk, None]:
        call = _Call()
        reason, usage, timings = None, Json(), Json()
        stream = self._connection.stream("/v1/chat/completions", self.body(request))
        async with aclosing(stream) as events:
            async for event in events:
                usage, timings = event.get("usage") or usage, event.get("timings") or timings
                choice = (event.get("choices") or [{}])[0]
                reason, delta = choice.get("finish_reason") or reason, choice.get("delta") or {}
                thinking = delta.get("reasoning_content") or delta.get("reasoning") or ""
                if delta.get("content") or thinking:
                    yield Chunk(encodable(delta.get("content") or ""), encodable(thinking))
                for part in delta.get("tool_calls") or []:
                    function = part.get("function") or {}
                    name, text = function.get("name") or "", function.get("arguments") or ""
                    text = text if isinstance(text, str) else json.dumps(text)
                    if name and call.ends_at(part.get("id"), part.get("index", 0)):
                        yield Chunk(calls=call.whole())
                        call = _Call()
                    if not call.name:
                        call.id, call.index = part.get("id"), part.get("index", 0)
                    call.name += name if name != call.name else ""
                    call.arguments.append(text)
                    yield Chunk(calling=call.name, arguments=encodable(text))
        if not reason:
            raise ServerProblem(Fault.DROPPED, "The server ended the reply without finishing it.")
        counts = usage.get("prompt_tokens", 0), usage.get("completion_tokens", 0)
        details = usage.get("prompt_tokens_details") or {}
        cached = details.get("cached_tokens", timings.get("cache_n"))
        yield Chunk(calls=call.whole(), ending=Ending(reason == "length", *counts, cached))

    async def render(self, request: Request) -> str:
        try:
            return str(
                (await self._connection.query("POST", "/apply-template", self.body(request)))[
                    "prompt"
                ]
            )
        except (ServerProblem, KeyError):
            raise Problem("This server cannot show its prompt.") from None

    async def load(self, request: Request) -> None:
        """These servers load a model when it is asked for, and `show` has done that."""

    async def placement(self, model: str) -> Placement | None:
        return None

    async def save_cache(self, model: str, project: str) -> None:
        if model in self._with_slots:
            await slots.save(self._connection, self._with_slots[model], project)

    async def restore_cache(self, model: str, project: str) -> None:
        if model in self._with_slots:
            await slots.restore(self._connection, self._with_slots[model], project)

    async def models(self) -> list[Model]:
        models = await served.models(self._connection)
        self._known = {model.name: model for model in models}
        self._with_slots = {model.name: model for model in models if slots.can_keep(model)}
        return models

    async def show(self, name: str) -> Model:
        """Loads the model if the server has not, since only then is its window known."""
        model = await self._find(name)
        if model.loaded:
            return model
        greeting = Request(name, 0, [Message("user", "Hello")], options={"num_predict": 1})
        async for _ in self.chat(greeting):
            pass
        return await self._find(name)

    async def _find(self, name: str) -> Model:
        models = {model.name: model for model in await self.models()}
        if name not in models:
            raise ServerProblem(
                Fault.NO_MODEL, f"The server has no model '{name}'. {nearest(name, models)}"
            )
        return models[name]

    async def close(self) -> None:
        await self._connection.close()


@dataclass(slots=True)
class _Call:
    """One that is still arriving in pieces."""

    id: str | None = None
    index: int = 0
    name: str = ""
    arguments: list[str] = field(default_factory=list)

    def ends_at(self, id_: str | None, index: int) -> bool:
        """Whether a piece with a name begins another. Servers misnumber pieces, and omit ids."""
        if not self.name or (id_ and id_ == self.id and index == self.index):
            return False
        if (id_ and self.id and id_ != self.id) or index != self.index:
            return True
        with suppress(ValueError, RecursionError):
            return isinstance(json.loads("".join(self.arguments)), dict)
        return False

    def whole(self) -> tuple[NativeCall, ...]:
        return (NativeCall(self.name, "".join(self.arguments)),) if self.arguments else ()


def _answered(messages: list[Message]) -> Iterator[Message]:
    """Mistral's templates refuse a user's message that follows a result with no reply between."""
    for earlier, message in zip([None, *messages], messages, strict=False):
        if earlier and (earlier.role, message.role) == ("tool", "user"):
            yield Message("assistant", "…")
        yield message


def _message(message: Message) -> Json:
    sent: Json = {"role": message.role, "content": message.content}
    if message.thinking:
        sent["reasoning_content"] = sent["reasoning"] = message.thinking
    if message.images:
        urls = [
            {"type": "image_url", "image_url": {"url": images.data_url(i)}} for i in message.images
        ]
        sent["content"] = [{"type": "text", "text": message.content}, *urls]
    if message.calls:
        sent["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {
                    "name": call.name,
                    "arguments": json.dumps(call.arguments, ensure_ascii=False),
                },
            }
            for call in message.calls
        ]
    if message.answers:
        sent["tool_call_id"] = message.answers.id
    return sent
