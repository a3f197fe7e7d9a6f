import asyncio
import re
import subprocess
import sys
import time

import pytest

from tests.sealing import each_seal  # noqa: F401
from tests.stand_in import MODEL, StandIn
from workbench import config, events
from workbench.review.permissions import Decision
from workbench.session.launch import Launch
from workbench.session.session import Session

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


@pytest.fixture
def small(server):
    """The model is one that gets worked examples."""
    server.models[MODEL].parameters = 10**9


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
    """A real session, with a scripted user."""

    def __init__(self, project, server):
        self._project, self.url = project, server.url
        self.events, self.reviews, self.answers = [], [], []
        self.session = None

    async def review(self, review):
        self.reviews.append(review)
        answer = self.answers.pop(0) if self.answers else Decision(True)
        answer = answer(review) if callable(answer) else answer
        return await answer if asyncio.iscoroutine(answer) else answer

    async def open(self, **settings):
        loaded = config.load(self._project.root)
        for name, value in settings.items():
            setattr(loaded.settings, name, value)
        launch = Launch(self._project.root, loaded, self.url)
        self.session = Session(launch, self.events.append, self.review)
        await self.session.open()
        await self.session.use()
        return self.session

    async def do(self, text="Do it.", **settings):
        return await (self.session or await self.open(**settings)).prompt(text)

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
    if made.session:
        await made.session.close()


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
        # The output of a project's failing test may hold a traceback, but never a frame of ours.
        assert not re.search(r'File ".*workbench[/\\]\w+[/\\.]', done.stderr), done.stderr
        return done

    return run


async def until(condition, describe=str, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, describe()
        await asyncio.sleep(0.02)
