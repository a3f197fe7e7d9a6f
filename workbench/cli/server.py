"""Running a command's work against the model server."""

from argparse import Namespace
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack

from workbench import cli
from workbench.cli import terminal
from workbench.cli.options import launch
from workbench.models import clients, local_server
from workbench.models.chat import Client


def with_server(options: Namespace, work: Callable[[Client, Namespace], Awaitable[None]]) -> int:
    url = launch(options).url

    async def connected() -> None:
        async with AsyncExitStack() as stack:
            client = clients.connect(url)
            stack.push_async_callback(client.close)
            await local_server.reaching(client, stack, lambda: work(client, options))

    terminal.run_async(connected())
    return cli.FINISHED
