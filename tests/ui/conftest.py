import asyncio
import time
from contextlib import asynccontextmanager

import pytest
from textual import events
from textual.keys import _character_to_key

from tests.conftest import until
from tests.repository import git  # noqa: F401
from workbench import config
from workbench.session.launch import Launch
from workbench.ui.app import WorkbenchApp
from workbench.ui.commands.dispatch import Commands
from workbench.ui.widgets.pages import Pages


class Screen:
    def __init__(self, pilot):
        self.pilot, self.app, self.press = pilot, pilot.app, pilot.press
        self.panes = self.app.panes

    @property
    def session(self):
        return self.app.commands.session

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def shows(self, text):
        await until(lambda: text in self.text, lambda: f"no {text!r} in\n{self.text}")

    async def send(self, text):
        self.panes.prompt.insert(text)
        await self.press("enter")

    async def review(self, text=""):
        """Wait until a review has the keys."""
        await self.shows(text)
        await until(
            lambda: self.panes.review.waiting and self.panes.review.view.has_focus,
            lambda: self.text,
        )
        await asyncio.sleep(0.3)
        await self.painted()

    async def answer(self, key):
        """Press a review's key alone, as someone does who is not typing a sentence."""
        await self.press(key)
        await until(lambda: not self.panes.review.guard._held)
        await self.pilot.pause()

    def keys(self, text, gap=0.0, start=None):
        """Keys stamped with their times, since a busy machine cannot keep a rhythm."""
        start = start or time.monotonic()
        for at, letter in enumerate(text):
            name = {"\n": "enter", " ": "space"}.get(letter) or _character_to_key(letter)
            key = events.Key(name, "\r" if letter == "\n" else letter)
            key.time = start + at * gap
            self.app.post_message(key)

    async def idle(self):
        """Wait until each line that was sent has had its effect, and the screen shows it."""
        await self.pilot.pause()
        await until(lambda: not (self.app.lines_in_hand or self.session.busy), lambda: self.text)
        await self.painted()

    async def painted(self):
        """The panes paint at a fixed rate, so the screen lags behind the session."""
        panes = self.app.screen.query(Pages)
        await until(lambda: not (self.panes._backlog or any(pane._frame_due for pane in panes)))
        await self.pilot.pause()

    async def click(self, text):
        await self.shows(text)
        y, line = next((y, line) for y, line in enumerate(self.text.split("\n")) if text in line)
        await self.pilot.click(offset=(line.index(text) + 1, y))


@pytest.fixture
def make_app(project, server, monkeypatch):
    submit = Commands.submit

    async def counted(commands, line):
        # The session is not busy yet while a line is on its way to it.
        commands.controls.app.lines_in_hand += 1
        try:
            await submit(commands, line)
        finally:
            commands.controls.app.lines_in_hand -= 1

    def made(**options):
        loaded = config.load(project.root)
        if "test" in options:  # as --test does
            loaded.settings.test_command = options["test"]
        app = WorkbenchApp(Launch(project.root, loaded, server.url, **options))
        app.lines_in_hand = 0
        return app

    monkeypatch.setattr(Commands, "submit", counted)
    monkeypatch.setenv("SSH_CONNECTION", "test")  # so that no test writes to the real clipboard
    return made


@pytest.fixture
def screen(make_app):
    @asynccontextmanager
    async def opened(size=(140, 40), ready="ready", **options):
        async with make_app(**options).run_test(size=size) as pilot:
            made = Screen(pilot)
            await made.shows(ready)
            yield made

    return opened
