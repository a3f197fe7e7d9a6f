from argparse import Namespace
from contextlib import AsyncExitStack

from workbench import cli
from workbench.cli import terminal
from workbench.cli.options import launch
from workbench.models import clients, profiles, setup
from workbench.models.ollama import Ollama
from workbench.session.launch import Launch


def run(options: Namespace) -> int:
    terminal.run_async(_set_up(launch(options), terminal.Guide(options.yes)))
    return cli.FINISHED


async def _set_up(plan: Launch, guide: terminal.Guide) -> None:
    async with AsyncExitStack() as stack:
        client, name = clients.connect(plan.url), plan.model
        stack.push_async_callback(client.close)
        if isinstance(client, Ollama):
            name = await setup.get_ready(client, stack, guide, name)
        model = await (client.show(name) if name else clients.default_model(client))
        profiles.remember_use(model.name)
        terminal.say(f"{model.name} is ready. Start `workbench` in a project.")
