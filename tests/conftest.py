import asyncio
import subprocess
import sys
import time
from contextlib import asynccontextmanager

import pytest

from tests.stand_in import StandIn
from workbench import config, events
from workbench.agent import briefing
from workbench.agent.loop import run_task
from workbench.agent.permissions import Decision
from workbench.models import clients
from workbench.session.conversation import Conversation
from workbench.session.launch import Launch

WORKBENCH = [sys.executable, "-m", "workbench"]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the user's settings, editor or Ollama."""
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("WORKBENCH_HOME", str(folder))
    for name in ("VISUAL", "EDITOR", "NO_COLOR", "OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture(autouse=True)
def server(monkeypatch):
    stand_in = StandIn()
    monkeypatch.setenv("OLLAMA_HOST", stand_in.url)
    yield stand_in
    stand_in.stop()


class Project:
    def __init__(self, root):
        self.root = root
        root.mkdir()

    def __setitem__(self, name, content):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def __getitem__(self, name):
        return (self.root / name).read_bytes().decode()

    def __contains__(self, name):
        return (self.root / name).exists()

    def state(self):
        return {
            path.relative_to(self.root).as_posix(): (
                path.lstat().st_mode,
                path.is_file() and path.read_bytes(),
            )
            for path in self.root.rglob("*")
        }


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


class Agent:
    """The real loop, with a scripted user."""

    def __init__(self, project, server):
        self._project, self.url = project, server.url
        self.events, self.reviews, self.answers = [], [], []
        self.conversation = None

    async def review(self, review):
        self.reviews.append(review)
        answer = self.answers.pop(0) if self.answers else Decision(True)
        return answer(review) if callable(answer) else answer

    async def open(self, **settings):
        loaded = config.load(self._project.root)
        for name, value in settings.items():
            setattr(loaded.settings, name, value)
        self.conversation = Conversation(
            self._project.root, loaded, clients.connect(self.url), self.events.append, self.review
        )
        await self.conversation.use()
        return self.conversation

    async def do(self, text="Do it.", **settings):
        conversation = self.conversation or await self.open(**settings)
        return await run_task(conversation, await briefing.compose(conversation, text))

    def all(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def results(self):
        return self.all(events.ToolResult)

    @property
    def states(self):
        return [result.state for result in self.results]

    @property
    def notices(self):
        return "\n".join(notice.text for notice in self.all(events.Notice))


@pytest.fixture
async def agent(project, server):
    made = Agent(project, server)
    yield made
    if made.conversation:
        await made.conversation.close()
        await made.conversation.client.close()


@pytest.fixture
def cli(project):
    def run(*words, stdin="", **options):
        done = subprocess.run(
            [*WORKBENCH, *words],
            cwd=project.root,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=200,
            **options,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


async def until(condition, describe=str, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, describe()
        await asyncio.sleep(0.02)


class Screen:
    def __init__(self, pilot):
        self.pilot, self.app, self.press = pilot, pilot.app, pilot.press

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def shows(self, text):
        await until(lambda: text in self.text, lambda: f"no {text!r} in\n{self.text}")

    async def send(self, text):
        self.app.prompt.insert(text)
        await self.press("enter")

    async def review(self, text=""):
        """Wait until a review has the keys."""
        await self.shows(text)
        await until(
            lambda: self.app.review.waiting and self.app.review.view.has_focus, lambda: self.text
        )
        await asyncio.sleep(0.3)

    async def idle(self):
        await self.pilot.pause()
        await until(lambda: not self.app.driver.busy, lambda: self.text)

    async def click(self, text):
        await self.shows(text)
        y, line = next((y, line) for y, line in enumerate(self.text.split("\n")) if text in line)
        await self.pilot.click(offset=(line.index(text) + 1, y))


@pytest.fixture
def make_app(project, server):
    from workbench.ui.app import WorkbenchApp

    return lambda **options: WorkbenchApp(
        Launch(project.root, config.load(project.root), server.url, **options)
    )


@pytest.fixture
def screen(make_app):
    @asynccontextmanager
    async def opened(size=(140, 40), ready="ready", **options):
        async with make_app(**options).run_test(size=size) as pilot:
            made = Screen(pilot)
            await made.shows(ready)
            yield made

    return opened
