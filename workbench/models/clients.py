"""Choosing a client for the server, and a model."""

from workbench.models import profiles
from workbench.models.chat import Client, Fault, Model, ServerProblem
from workbench.models.ollama import Ollama
from workbench.problem import Problem


def connect(url: str) -> Client:
    if url.endswith("/v1"):
        from workbench.models.openai import OpenAIStyle

        return OpenAIStyle(url)
    return Ollama(url)


def as_ollama(client: Client) -> Ollama:
    if not isinstance(client, Ollama):
        raise Problem(f"That needs Ollama, and {client.url} is an OpenAI-compatible server.")
    return client


async def default_model(client: Client) -> Model:
    """The one used last, or else a local one. A cloud model is never picked unasked."""
    models, last = await client.models(), profiles.load().last_used
    usable = [m for m in models if m.name == last] or [m for m in models if not m.cloud]
    if not usable:
        raise ServerProblem(
            Fault.NO_MODEL, "No local model is installed. Get one with `workbench setup`."
        )
    model = max(usable, key=lambda model: model.loaded)
    return model if model.loaded or model.abilities_known else await client.show(model.name)
