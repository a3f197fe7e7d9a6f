"""Starting an Ollama on this machine when none is running, and stopping it again."""

import asyncio
import logging
import os
import shutil
import subprocess
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from workbench import storage, system
from workbench.models.chat import Client, Fault, ServerProblem
from workbench.models.host import is_local
from workbench.models.ollama import Ollama
from workbench.problem import Problem

_log = logging.getLogger(__name__)

START_SECONDS = 60

T = TypeVar("T")


def private_folder() -> Path:
    return storage.data_folder() / "ollama"


def program() -> str | None:
    """The installed Ollama, or else our private copy."""
    return shutil.which("ollama") or shutil.which(
        "ollama", path=private_folder() / system.CONDA_PROGRAMS
    )


def can_start(client: Client) -> bool:
    address = urlsplit(client.url)
    return (
        isinstance(client, Ollama)
        and is_local(client.url)
        and address.scheme == "http"
        and not address.path.strip("/")
    )


async def reaching(client: Client, stack: AsyncExitStack, work: Callable[[], Awaitable[T]]) -> T:
    """Do the work. If no server answers and we can start one, do so until the stack closes."""
    try:
        return await work()
    except ServerProblem as problem:
        if (
            problem.fault is not Fault.UNREACHABLE
            or not can_start(client)
            or not (found := program())
        ):
            raise
    assert isinstance(client, Ollama)
    await start(found, client, stack)
    return await work()


async def start(ollama: str, client: Ollama, stack: AsyncExitStack) -> None:
    log = storage.data_folder() / "ollama.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    env = os.environ | {"OLLAMA_HOST": urlsplit(client.url).netloc}
    if Path(ollama).is_relative_to(private_folder()):
        env.setdefault("OLLAMA_MODELS", str(storage.data_folder() / "ollama-models"))
    _log.info("Starting %s; its log is %s", ollama, log)
    with log.open("wb") as output:
        process = subprocess.Popen(
            [ollama, "serve"],
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            **system.own_group(),
        )
    stack.callback(_stop, process)
    for _ in range(START_SECONDS * 20):
        try:
            await client.version()
        except ServerProblem:
            if process.poll() is not None:
                break
            await asyncio.sleep(0.05)
        else:
            return
    raise Problem(f"{ollama} did not start at {client.url}. Its log is {log}.")


def _stop(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        system.kill_tree(process.pid)
    process.wait()
