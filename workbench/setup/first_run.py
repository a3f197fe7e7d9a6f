"""From a bare machine to a model that answers. Nothing is downloaded without a yes."""

import asyncio
import importlib.util
import os
import re
import shutil
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any, Protocol, TypeVar

from workbench import storage
from workbench.models import clients, local_server
from workbench.models.chat import Fault, ServerProblem
from workbench.models.ollama import Ollama, Progress, numbered, same_name
from workbench.problem import Problem
from workbench.setup import hub, importing, installing, suggestions

T = TypeVar("T")

SMALLEST = suggestions.SMALLEST.name
_HUB = re.compile(
    r"(?:https://)?(?:hf\.co/|huggingface\.co/)([\w.-]+/[\w.-]+)/?(?::([\w.-]+))?|(\w[\w-]*/[\w.-]+)"
)
SOURCES = (
    "Give a name from Ollama's library, a Hugging Face repository (owner/name), a folder or "
    "a GGUF file."
)


class Cancelled(Problem):
    """The user said no."""


class Guide(Protocol):
    """The screen, or the plain terminal."""

    async def confirm(self, question: str) -> bool: ...

    async def name_model(self, text: str, suggestion: str) -> str:
        """Empty for none."""

    async def follow(self, title: str, work: Callable[[Progress], Coroutine[Any, Any, T]]) -> T: ...


async def get_ready(client: Ollama, stack: AsyncExitStack, guide: Guide, wanted: str) -> str:
    """Returns the name of a model that is installed on a running server."""
    await ensure_server(client, stack, guide)
    if wanted:
        installed = [entry["name"] for entry in await client.installed()]
        names = [wanted, importing.name_for(wanted)] if is_import(wanted) else [wanted]
        found = next((name for name in installed if any(same_name(name, n) for n in names)), None)
        return found or await get(client, guide, wanted)
    with suppress(ServerProblem):
        return (await clients.default_model(client)).name
    return await ask_and_get(client, guide)


async def ensure_server(client: Ollama, stack: AsyncExitStack, guide: Guide) -> None:
    try:
        await local_server.reaching(client, stack, client.version)
    except ServerProblem as problem:
        if problem.fault is not Fault.UNREACHABLE or not local_server.can_start(client):
            raise
        if not importlib.util.find_spec("rattler"):
            raise Problem(
                "Ollama is not installed. Get it from https://ollama.com/download, and then try "
                "again. To use another server, start Workbench with --host URL."
            ) from None
        question = (
            "Ollama is not installed. Download a private copy from conda-forge into "
            f"{local_server.private_folder()}? "
            "It listens on this machine only, and runs only while Workbench does."
        )
        if not await guide.confirm(question):
            raise Cancelled(
                "Nothing was installed. Start an Ollama, or name one with --host."
            ) from None
        await guide.follow("Installing Ollama", installing.install)
        await local_server.reaching(client, stack, client.version)


async def ask_and_get(client: Ollama, guide: Guide) -> str:
    version = numbered(await client.version())
    name, gigabytes, *_ = await asyncio.to_thread(suggestions.best, version)
    text = f"{name} suits this machine's memory, and is about {gigabytes} GB."
    while source := await guide.name_model(f"{text} {SOURCES}", name):
        try:
            return await get(client, guide, source)
        except Cancelled:
            raise
        except Problem as problem:
            text, name = str(problem), source if is_import(source) else SMALLEST
    raise Cancelled("No model was downloaded. `workbench setup` or /setup asks again.")


def is_import(source: str) -> bool:
    return (
        Path(os.path.expanduser(source)).exists()
        or source.endswith(".gguf")
        or bool(_HUB.fullmatch(source))
    )


async def get(client: Ollama, guide: Guide, source: str) -> str:
    if is_import(source):
        return await import_from(client, guide, source)
    if not await guide.confirm(f"Download {source} from Ollama's library?"):
        raise Cancelled("Nothing was downloaded.")
    await pull(client, guide, source)
    return source


async def pull(client: Ollama, guide: Guide, name: str) -> None:
    try:
        await guide.follow(f"Pulling {name}", lambda progress: client.pull(name, progress))
    except ServerProblem as problem:
        raise Problem(
            f"Could not pull {name}. {problem} Check the name. "
            "If Ollama's library cannot be reached, "
            f"import a model from Hugging Face, such as {SMALLEST}."
        ) from None


async def import_from(client: Ollama, guide: Guide, source: str) -> str:
    path, name = Path(os.path.expanduser(source)), importing.name_for(source)
    remote = None if path.exists() or source.endswith(".gguf") else _HUB.fullmatch(source)
    if not remote and not path.exists():
        raise Problem(f"{source} does not exist. {SOURCES}")
    exists = any(same_name(entry["name"], name) for entry in await client.installed())
    if exists and not await guide.confirm(f"Replace the model {name}?"):
        raise Cancelled("Nothing was imported.")
    if remote:
        installing.require_setup_extra("huggingface_hub")
        repository, quantisation = remote[1] or remote[3], remote[2] or ""
        if not await guide.confirm(f"Download {repository} from Hugging Face?"):
            raise Cancelled("Nothing was downloaded.")
        path = storage.data_folder() / "downloads" / name
        await guide.follow(
            f"Downloading {repository}", lambda p: hub.download(repository, quantisation, path, p)
        )
    await guide.follow(f"Importing {name}", lambda p: importing.import_model(client, path, name, p))
    if remote:
        shutil.rmtree(path)  # Ollama has its own copy now
    return name
