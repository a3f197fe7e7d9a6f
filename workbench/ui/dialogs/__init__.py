"""Dialogs, and the short ways to wait for their answers."""

import asyncio
from typing import TypeVar

from textual.app import App
from textual.screen import Screen

from workbench.ui.dialogs.ask import Ask
from workbench.ui.dialogs.checklist import Checklist
from workbench.ui.dialogs.choose import Choose, Menu
from workbench.ui.dialogs.edit_text import EditText
from workbench.ui.dialogs.progress import Progress
from workbench.ui.dialogs.search import Search
from workbench.ui.dialogs.side_by_side import SideBySide
from workbench.ui.dialogs.viewer import Viewer

__all__ = [
    "Ask", "Checklist", "Choose", "EditText", "Menu", "Progress", "Search", "SideBySide",
    "Viewer", "choose", "confirm", "show",
]  # fmt: skip

T = TypeVar("T")


async def show(app: App[None], dialog: Screen[T]) -> T | None:
    """Cancelling the wait closes the dialog."""
    answer: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()
    app.push_screen(dialog, answer.set_result)
    try:
        return await asyncio.shield(answer)
    except asyncio.CancelledError:
        if app.is_running and app.screen_stack[-1:] == [dialog]:
            app.pop_screen()
        raise


async def choose(
    app: App[None], title: str, choices: list[tuple[str, str]], text: str = ""
) -> int | None:
    return await show(app, Choose(title, choices, text))


async def confirm(app: App[None], question: str, yes: str = "Yes") -> bool:
    """No comes first, so that a stray Enter agrees to nothing."""
    return await choose(app, "Confirm", [("No", ""), (yes, "")], question) == 1
