import os
import subprocess
import sys
from argparse import Namespace
from typing import NoReturn

from workbench import system, visible
from workbench.cli import terminal
from workbench.cli.server import with_server
from workbench.models import clients, profiles, sampling, summary
from workbench.models.active import ActiveModel
from workbench.models.chat import Client
from workbench.problem import UsageProblem
from workbench.setup import first_run, speculation


def run(options: Namespace) -> int:
    if options.action != "list" and not options.model:
        raise UsageProblem(f"Name the model: workbench models {options.action} MODEL")
    if options.action == "serve":
        _serve(options)
    return with_server(options, _list if options.action == "list" else _act)


def _serve(options: Namespace) -> NoReturn:
    words: list[str] = []

    async def prepare(client: Client, options: Namespace) -> None:
        ollama = clients.as_ollama(client)
        model = ActiveModel.of(ollama, await ollama.show(options.model), "auto")
        words.extend(speculation.command(model.info, model.request([], []), options.port))
        if speculation.may_not_load(model.info):
            terminal.note(
                "Ollama's own files of this family may load only in Ollama. If this one fails, "
                "import a GGUF of it from Hugging Face."
            )
        await ollama.unload(model.info.name)  # memory seldom holds it twice

    with_server(options, prepare)
    terminal.note(f"In another terminal, run: workbench --host http://127.0.0.1:{options.port}/v1")
    if system.WINDOWS:  # Its exec returns to the shell and leaves the server running.
        sys.exit(subprocess.call(words))
    os.execv(words[0], words)


async def _list(client: Client, options: Namespace) -> None:
    rows = [
        [
            s.name,
            s.size,
            s.parameters,
            s.quantisation,
            str(s.window),
            s.dialect,
            s.abilities,
            s.place,
        ]
        for s in await summary.summaries(client)
        if (options.model or "").lower() in s.name.lower()
    ]
    head = [
        "NAME",
        "SIZE",
        "PARAMETERS",
        "QUANTISATION",
        "CONTEXT",
        "DIALECT",
        "ABILITIES",
        "WHERE",
    ]
    terminal.say(
        visible.table([head, *rows])
        if rows
        else "No such model is installed. Get one with `workbench setup`."
    )


async def _act(client: Client, options: Namespace) -> None:
    name, guide = options.model, terminal.TerminalGuide(options.yes)
    if options.action == "set":
        model = await client.show(name)
        profile = profiles.assign(model.name, options.words)
        terminal.say(f"{model.name}: {profiles.describe(profile) or 'all defaults'}")
        if caveat := sampling.caveat(model, profile):
            terminal.note(caveat)
        return
    ollama = clients.as_ollama(client)
    await ollama.version()
    match options.action:
        case "pull":
            await first_run.pull(ollama, guide, name)
            terminal.say(f"{name} is ready.")
        case "import":
            terminal.say(f"{await first_run.import_from(ollama, guide, name)} is ready.")
        case "unload":
            await ollama.unload(name)
            terminal.say(f"Unloaded {name}.")
        case "delete":
            if not await guide.confirm(f"Delete {name} from the server's disk?"):
                raise first_run.Cancelled("Nothing was deleted.")
            await ollama.delete(name)
            terminal.say(f"Deleted {name}.")
