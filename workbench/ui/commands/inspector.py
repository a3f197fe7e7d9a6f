"""The prompt inspector: what the model is really sent, and what each part costs."""

import json

from textual.app import App

from workbench.problem import Problem
from workbench.session.session import Session
from workbench.ui import dialogs
from workbench.ui.widgets import blocks
from workbench.ui.widgets.pages import Block


def _costs(session: Session) -> list[Block]:
    return blocks.plain("tokens")


async def show_context(app: App[None], session: Session) -> None:
    shown = _costs(session)
    await dialogs.show(app, dialogs.Viewer("Context", lambda: shown))


async def show_prompt(app: App[None], session: Session) -> None:
    pass
