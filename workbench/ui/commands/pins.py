"""/pin and /drop. With no path, each lists the files in the context to pick from."""

from workbench.problem import Problem
from workbench.ui import dialogs
from workbench.ui.commands.controls import Controls


async def pin(controls: Controls, paths: str) -> None:
    if paths := paths or await _picked(controls, "Pick a file to pin"):
        await controls.follow(controls.session.pin(paths))
        controls.session.warm()


async def drop(controls: Controls, paths: str) -> None:
    if paths := paths or await _picked(controls, "Pick a file to drop"):
        await controls.follow(controls.session.drop(paths))
        controls.session.warm()


async def _picked(controls: Controls, title: str) -> str:
    if not (files := controls.session.files_in_context()):
        raise Problem("No file is in the context. To pin one, type /pin @ and its name.")
    choices = [(f.name, f"{f.tokens:,} tokens{', pinned' if f.pinned else ''}") for f in files]
    picked = await dialogs.choose(controls.app, title, choices)
    return "" if picked is None else files[picked].name
