"""Letting the user change a proposal."""

from pathlib import PurePosixPath

from msgspec.structs import replace
from textual.app import App

from workbench.review.proposals import Command, Commit, Edit, Proposal
from workbench.ui import dialogs, editor
from workbench.workspace import textfile


async def edited(app: App[None], proposal: Proposal, in_place: bool, line: int) -> Proposal | None:
    """None if it stays as it is."""
    if isinstance(proposal, Edit):
        name, text = PurePosixPath(proposal.path).name, textfile.plain(proposal.after)
        if (new := await _changed(app, name, text, in_place, line)) is not None:
            return replace(proposal, after=textfile.styled_like(proposal.after, new), warnings=())
    elif isinstance(proposal, Command):
        new = await _changed(app, "command.sh", proposal.command, in_place)
        if new and new.strip():
            return replace(proposal, command=new.strip())
    elif isinstance(proposal, Commit):
        new = await _changed(app, "message.txt", proposal.message, in_place)
        if new and new.strip():
            return replace(proposal, message=new.strip())
    return None


async def _changed(
    app: App[None], name: str, text: str, in_place: bool, line: int = 1
) -> str | None:
    if editor.configured() and not in_place:
        new = await editor.edit(app, text, name, line)
    else:
        new = await dialogs.show(app, dialogs.EditText(name, text, line))
    return None if new == text else new
