"""An OpenAI-compatible server, such as llama.cpp's or vLLM."""

import json
import os
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from workbench.models import images
from workbench.models.chat import (
    Chunk,
    Ending,
    Fault,
    Json,
    Message,
    Model,
    NativeCall,
    Request,
    ServerProblem,
)
from workbench.models.connection import Connection
from workbench.problem import Problem, nearest
from workbench.visible import encodable

_OPTION_NAMES = {"num_predict": "max_tokens"}


class OpenAIStyle:
    def __init__(self, url: str) -> None:
        self._connection = Connection(url.removesuffix("/v1"), os.environ.get("OPENAI_API_KEY", ""))
        self.url = self._connection.address.rstrip("/") + "/v1"

    def body(self, request: Request) -> Json:
        body = {
            "model": request.model,
            "messages": _messages(request.messages),
            "stream": True,
            "stream_options": {"include_usage": True},
        } | {_OPTION_NAMES.get(key, key): value for key, value in request.options.items()}
        if request.tools:
            body["tools"] = request.tools
        if request.schema is not None:
            named = {"name": "reply", "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        if isinstance(request.think, str):
            body["reasoning_effort"] = request.think
        elif request.think is not None:
            body["chat_template_kwargs"] = {"enable_thinking": request.think}
        return body

    async def chat(self, request: Request) -> AsyncGenerator[Chunk, None]:
        calls: dict[int, tuple[list[str], list[str]]] = {}  # the parts of each name and arguments
        reason, usage = None, Json()
        stream = self._connection.stream("/v1/chat/completions", self.body(request))
        async with aclosing(stream) as events:
            async for event in events:
                usage = event.get("usage") or usage
                choice = (event.get("choices") or [{}])[0]
                reason, delta = choice.get("finish_reason") or reason, choice.get("delta") or {}
                thinking = delta.get("reasoning_content") or delta.get("reasoning") or ""
                if delta.get("content") or thinking:
                    yield Chunk(encodable(delta.get("content") or ""), encodable(thinking))
                for part in delta.get("tool_calls") or []:
                    index, function = part.get("index", 0), part.get("function") or {}
                    if index not in calls and calls:
                        yield Chunk(calls=_whole(calls))
                    name, arguments = calls.setdefault(index, ([], []))
                    name.append(function.get("name") or "")
                    text = function.get("arguments") or ""
                    arguments.append(text if isinstance(text, str) else json.dumps(text))
                    yield Chunk(calling="".join(name), arguments=encodable(arguments[-1]))
        if not reason:
            raise ServerProblem(Fault.DROPPED, "The server ended the reply without finishing it.")
        counts = usage.get("prompt_tokens", 0), usage.get("completion_tokens", 0)
        yield Chunk(calls=_whole(calls), ending=Ending(reason == "length", *counts))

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
        """These servers keep their model loaded."""

    async def models(self) -> list[Model]:
        listed = (await self._connection.query("GET", "/v1/models")).get("data") or []
        props: Json = {}
        if any("meta" in entry for entry in listed):  # llama.cpp, which tells more at /props
            with suppress(ServerProblem):
                props = await self._connection.query("GET", "/props")
        return [_model(entry, props) for entry in listed]

    async def show(self, name: str) -> Model:
        models = {model.name: model for model in await self.models()}
        if name not in models:
            raise ServerProblem(
                Fault.NO_MODEL, f"The server has no model '{name}'. {nearest(name, models)}"
            )
        return models[name]

    async def close(self) -> None:
        await self._connection.close()


def _model(entry: Json, props: Json) -> Model:
    meta = entry.get("meta") or {}
    abilities = ["completion"]
    if (props.get("chat_template_caps") or {}).get("supports_tool_calls", True):
        abilities.append("tools")
    if (props.get("modalities") or {}).get("vision"):
        abilities.append("vision")
    served = (props.get("default_generation_settings") or {}).get("n_ctx")
    return Model(
        name=entry["id"],
        size=meta.get("size", 0),
        parameter_count=meta.get("n_params", 0),
        abilities=tuple(abilities),
        trained_context=meta.get("n_ctx_train", 0),
        served_context=served or entry.get("max_model_len") or 0,
        loaded=True,
        template=props.get("chat_template", ""),
    )


def _whole(calls: dict[int, tuple[list[str], list[str]]]) -> tuple[NativeCall, ...]:
    whole = tuple(
        NativeCall("".join(name), "".join(arguments)) for name, arguments in calls.values()
    )
    calls.clear()
    return whole


def _messages(messages: list[Message]) -> list[Json]:
    joined: list[Message] = []
    for message in messages:
        # Some templates raise an error unless user and assistant take turns.
        if joined and joined[-1].role == message.role == "user":
            last = joined.pop()
            message = Message(
                "user", f"{last.content}\n\n{message.content}", images=last.images + message.images
            )
        joined.append(message)
    return [_message(message) for message in joined]


def _message(message: Message) -> Json:
    sent: Json = {"role": message.role, "content": message.content}
    if message.thinking:
        sent["reasoning_content"] = message.thinking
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
