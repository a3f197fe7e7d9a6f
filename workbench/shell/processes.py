"""Running commands in the user's environment, and keeping track of those that stay running."""

import asyncio
import base64
import codecs
import hashlib
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import platformdirs

from workbench import storage, system
from workbench.shell.guardian import Guardian, variable
from workbench.shell.output import Output
from workbench.shell.secrets import Masker, Secrets

_DRAIN_SECONDS = 0.2  # how long a child that inherited the pipe can delay the result
_EXIT_SECONDS = 2  # how long to wait for a killed process, which may be stuck in the kernel


def own_environment(project: Path) -> Path | None:
    folders = [project / ".venv", project / "venv", *_poetry_environments(project)]
    return next((folder for folder in folders if (folder / system.VENV_PROGRAMS).is_dir()), None)


def _poetry_environments(project: Path) -> list[Path]:
    """The newest first. Poetry is not asked, since it would load the repository's own plugins."""
    if not (project / "poetry.lock").exists():
        return []
    cache = os.environ.get("POETRY_CACHE_DIR") or platformdirs.user_cache_dir("pypoetry")
    folder = Path(os.environ.get("POETRY_VIRTUALENVS_PATH") or Path(cache, "virtualenvs"))
    mark = base64.urlsafe_b64encode(hashlib.sha256(bytes(project.resolve())).digest())[:8].decode()
    return sorted(folder.glob(f"*-{mark}-py*"), key=os.path.getmtime, reverse=True)


def environment(root: Path) -> dict[str, str]:
    """The user's variables, with the project's virtual environment in place of ours."""
    env = dict(os.environ)
    path = env.get("PATH", os.defpath).split(os.pathsep)
    if sys.prefix != sys.base_prefix:
        ours = os.path.realpath(Path(sys.prefix, system.VENV_PROGRAMS))
        path = [folder for folder in path if os.path.realpath(folder) != ours]
        if os.path.realpath(env.get("VIRTUAL_ENV", "")) == os.path.realpath(sys.prefix):
            env.pop("VIRTUAL_ENV", None)
    if own := own_environment(root):
        path.insert(0, str(own / system.VENV_PROGRAMS))
        env["VIRTUAL_ENV"] = str(own)
    # Nobody can answer a pager or an editor, and Python would hold its lines back from a pipe.
    quiet = {
        **dict.fromkeys(("GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), ":"),  # Git keeps the text as it is.
        **dict.fromkeys(("EDITOR", "VISUAL", "HGEDITOR", "SVN_EDITOR", "JJ_EDITOR"), "false"),
        "PAGER": "cat",
        "GIT_PAGER": "cat",
        "GIT_TERMINAL_PROMPT": "0",
        "PYTHONUNBUFFERED": "1",
    }
    return env | quiet | {"PATH": os.pathsep.join(path)}


def output_encoding(encoding: str) -> str:
    """Files may be in UTF-16, but no shell prints an encoding in which ASCII is not itself."""
    return encoding if "ok\n".encode(encoding).endswith(b"ok\n") else "utf-8"


@dataclass(frozen=True, slots=True)
class Start:
    """How to start a command, in place of the user's shell in the workspace."""

    words: list[str]
    env: dict[str, str]
    cwd: Path
    replacements: Mapping[str, str] = field(default_factory=dict)  # to make in its output


class Process(asyncio.SubprocessProtocol):
    """One command and whatever it starts."""

    def __init__(
        self, number: int, command: str, encoding: str, guardian: Guardian, masker: Masker
    ) -> None:
        self.number, self.command, self._guardian = number, command, guardian
        self.mark = variable(guardian.token), os.urandom(4).hex()
        self.output = Output(keeps_whole=True)
        self._masker = masker
        self.by_model = self.was_stopped = False
        self.is_known_to_have_ended = False  # by the model
        self.started = time.monotonic()
        self._timer: asyncio.Task[None] | None = None
        self.on_output: Callable[[str], None] | None = None
        self._decoder = codecs.getincrementaldecoder(output_encoding(encoding))(errors="replace")
        self._released = asyncio.Event()  # it exited, or the user sent it to the background
        self._drained, self._exited = asyncio.Event(), asyncio.Event()
        self._gone = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._transport = transport
        self._guardian.watch(transport.get_pid())

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._take(self._masker.feed(self._decoder.decode(data)))

    def _take(self, text: str) -> None:
        self.output.add(text)
        if text and self.on_output:
            self.on_output(text)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._take(self._masker.feed("", final=True))
        self._drained.set()
        self._look()

    def process_exited(self) -> None:
        self._released.set()
        self._exited.set()
        self._look()

    @property
    def exit_code(self) -> int | None:
        return self._transport.get_returncode()

    @property
    def running(self) -> bool:
        self._look()
        return not self._gone

    def _look(self) -> None:
        # Once it is gone we never look again, since the system may reuse the id.
        leader = self._transport.get_pid()
        if not self._gone and self.exit_code is not None and not system.group_is_alive(leader):
            self._gone = True
            self._guardian.release(leader)

    async def wait(
        self, seconds: float, leave: bool = False
    ) -> Literal["exited", "background", "timed out"]:
        """Cancelling the wait kills the process. So does running out of time, unless `leave`."""
        try:
            if not await _happens(self._released, seconds) and not leave:
                await self.stop()
                return "timed out"
            if self.exit_code is None:
                return "background"
            await _happens(self._drained, _DRAIN_SECONDS)
            return "exited"
        except asyncio.CancelledError:
            await self.stop()
            raise
        finally:
            self.on_output = None

    async def until(self, text: str, seconds: float) -> bool:
        """Wait, and leave it running, until it ends or has printed a text. False on a time-out."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self.running and not (text and text in self.output.whole()):
                    await asyncio.sleep(_DRAIN_SECONDS)
                return True
        return False

    def to_background(self) -> None:
        self._released.set()

    def stop_in(self, seconds: float) -> None:
        async def later() -> None:
            await asyncio.sleep(seconds)
            self._timer = None
            if self.running:
                self.output.add("\n[Killed: its time was up.]\n")
            await self.stop()

        self._timer = asyncio.create_task(later())

    async def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self.running:
            self.was_stopped = True
            system.kill_tree(self._transport.get_pid())
            self._gone = True
            self._guardian.release(self._transport.get_pid())
            await asyncio.to_thread(system.kill_marked, *self.mark)
            await _happens(self._drained, _DRAIN_SECONDS)
        # Closing the transport reaps the child, and asyncio's child watcher then logs a warning.
        if self.exit_code is None:
            await _happens(self._exited, _EXIT_SECONDS)
        self._transport.close()


async def _happens(event: asyncio.Event, seconds: float) -> bool:
    try:
        await asyncio.wait_for(event.wait(), seconds)
    except TimeoutError:
        return False
    return True


class Processes:
    def __init__(self, root: Path, encoding: str) -> None:
        self._root, self._encoding = root, encoding
        self.foreground: Process | None = None
        self.background: dict[int, Process] = {}
        self.on_end: Callable[[Process], None] = lambda _: None  # of a job that nobody stopped
        self._watches: list[asyncio.Task[None]] = []
        self.secrets = Secrets(root)
        self.guardian = Guardian(storage.running_folder(root))

    async def run(
        self,
        command: str,
        seconds: float,
        on_output: Callable[[str], None],
        start: Start | None = None,
        leave: bool = False,
        variables: Mapping[str, str] = {},
    ) -> tuple[Process, str]:
        """Run a command until it exits, runs out of time or is sent to the background."""
        self.guardian.start()
        await asyncio.to_thread(self.secrets.refresh)
        masker = Masker({**self.secrets.known, **(start.replacements if start else {})})
        process = Process(len(self.background) + 1, command, self._encoding, self.guardian, masker)
        process.on_output = on_output
        starting = asyncio.create_task(self._start(process, start, variables))
        try:
            await asyncio.shield(starting)
        except asyncio.CancelledError:  # asyncio would kill the shell alone, and wait for the rest
            await starting
            await process.stop()
            raise
        self.foreground = process
        try:
            ending = await process.wait(seconds, leave)
        finally:
            self.foreground = None
        if process.running:
            self.background[process.number] = process
            self._watches.append(asyncio.create_task(self._watch(process)))
        else:
            await process.stop()
        return process, ending

    async def _watch(self, job: Process) -> None:
        while job.running:
            await asyncio.sleep(_DRAIN_SECONDS)
        await asyncio.sleep(_DRAIN_SECONDS)
        if not job.was_stopped:
            self.on_end(job)

    async def _start(
        self, process: Process, start: Start | None, variables: Mapping[str, str]
    ) -> None:
        loop = asyncio.get_running_loop()
        options: dict[str, Any] = {
            "cwd": start.cwd if start else self._root,
            "env": (start.env if start else environment(self._root))
            | dict([*variables.items(), process.mark]),
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
        } | system.own_group()
        if start:
            await loop.subprocess_exec(lambda: process, *start.words, **options)
        else:
            shell = system.shell()
            await loop.subprocess_shell(
                lambda: process, process.command, executable=shell, **options
            )

    def to_background(self) -> None:
        if self.foreground:
            self.foreground.to_background()

    async def stop_all(self) -> None:
        for watch in self._watches:
            watch.cancel()
        await asyncio.gather(*(process.stop() for process in self.background.values()))
        await asyncio.to_thread(self.guardian.stop)
