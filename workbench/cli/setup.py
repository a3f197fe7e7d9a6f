from argparse import Namespace
from contextlib import AsyncExitStack
from functools import partial

from workbench import cli, system
from workbench.cli import terminal
from workbench.cli.options import launch
from workbench.models import clients, private_ollama, profiles, setup
from workbench.models.ollama import Ollama
from workbench.problem import Problem
from workbench.session.launch import Launch
from workbench.workspace.paths import Workspace
from workbench.workspace.sandbox import bubblewrap
from workbench.workspace.sandbox.seal import NoSeal, Seal


def run(options: Namespace) -> int:
    plan, guide = launch(options), terminal.Guide(options.yes)
    if not options.sandbox:
        terminal.run_async(_set_up(plan, guide))
    try:
        terminal.run_async(_get_a_seal(plan, guide))
        terminal.say("The sandbox holds, so changes can be tried and drafted.")
    except Problem as problem:
        if options.sandbox:
            raise
        terminal.note(str(problem))
    return cli.FINISHED


async def _get_a_seal(plan: Launch, guide: terminal.Guide) -> None:
    seal, folder = Seal(Workspace(plan.root), plan.config.settings), bubblewrap.private_folder()
    try:
        await seal.ready()
    except NoSeal:
        if system.NAME != "Linux" or folder.exists():
            raise
        private_ollama.require_setup_extra("rattler")
        if not await guide.confirm(
            f"Trials and drafts need a sandbox. Download bubblewrap from conda-forge into {folder}?"
        ):
            raise
        fetch = partial(private_ollama.fetch, "bubblewrap", [bubblewrap.PACKAGE], folder)
        await guide.follow("Installing bubblewrap", fetch)
        await seal.ready()


async def _set_up(plan: Launch, guide: terminal.Guide) -> None:
    async with AsyncExitStack() as stack:
        client, name = clients.connect(plan.url), plan.model
        stack.push_async_callback(client.close)
        if isinstance(client, Ollama):
            name = await setup.get_ready(client, stack, guide, name)
        model = await (client.show(name) if name else clients.default_model(client))
        profiles.remember_use(model.name)
        terminal.say(f"{model.name} is ready. Start `workbench` in a project.")
