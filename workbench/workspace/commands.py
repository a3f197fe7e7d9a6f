"""Running commands in the user's environment, and keeping track of those that stay running."""

import asyncio
import codecs
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from workbench import system
from workbench.workspace.output import Output

_DRAIN_SECONDS = 0.2  # how long a child that inherited the pipe can delay the result


def environment(root: Path) -> dict[str, str]:
    """The user's variables, with the project's virtual environment in place of ours."""
    env = dict(os.environ)
    path = env.get("PATH", os.defpath).split(os.pathsep)
    if sys.prefix != sys.base_prefix:
        ours = os.path.realpath(Path(sys.prefix, system.VENV_PROGRAMS))
        path = [folder for folder in path if os.path.realpath(folder) != ours]
        if os.path.realpath(env.get("VIRTUAL_ENV", "")) == os.path.realpath(sys.prefix):
            env.pop("VIRTUAL_ENV", None)
    if (programs := root / ".venv" / system.VENV_PROGRAMS).is_dir():
        path.insert(0, str(programs))
        env["VIRTUAL_ENV"] = str(programs.parent)
    # Output goes to a pipe: no pager can be answered, and Python would hold its lines back.
    quiet = {
        "PAGER": "cat",
        "GIT_PAGER": "cat",
        "GIT_TERMINAL_PROMPT": "0",
        "PYTHONUNBUFFERED": "1",
    }
    return env | quiet | {"PATH": os.pathsep.join(path)}


class Job(asyncio.SubprocessProtocol):
    """One command and whatever it starts."""

    def __init__(self, number: int, command: str, encoding: str) -> None:
        self.number, self.command = number, command
        self.output = Output()
        self.on_output: Callable[[str], None] | None = None
        self._decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
        self._released = asyncio.Event()  # it exited, or the user sent it to the background
        self._drained = asyncio.Event()
        self._gone = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._transport = transport

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        text = self._decoder.decode(data)
        self.output.add(text)
        if self.on_output:
            self.on_output(text)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._drained.set()

    def process_exited(self) -> None:
        self._released.set()

    @property
    def exit_code(self) -> int | None:
        return self._transport.get_returncode()

    @property
    def running(self) -> bool:
        # Once it is gone we never look again, since the system may reuse the id.
        if not self._gone and self.exit_code is not None:
            self._gone = not system.group_is_alive(self._transport.get_pid())
        return not self._gone

    async def wait(self, seconds: float) -> Literal["exited", "background", "timed out"]:
        """Cancelling the wait kills the job."""
        try:
            if not await _happens(self._released, seconds):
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

    def to_background(self) -> None:
        self._released.set()

    async def stop(self) -> None:
        if self.running:
            system.kill_tree(self._transport.get_pid())
            self._gone = True
            await _happens(self._drained, _DRAIN_SECONDS)
        self._transport.close()


async def _happens(event: asyncio.Event, seconds: float) -> bool:
    try:
        await asyncio.wait_for(event.wait(), seconds)
    except TimeoutError:
        return False
    return True


class Jobs:
    def __init__(self, root: Path, encoding: str) -> None:
        self._root, self._encoding = root, encoding
        self.foreground: Job | None = None
        self.background: dict[int, Job] = {}

    async def run(
        self, command: str, seconds: float, on_output: Callable[[str], None]
    ) -> tuple[Job, str]:
        """Run a command until it exits, runs out of time or is sent to the background."""
        job = Job(len(self.background) + 1, command, self._encoding)
        job.on_output = on_output
        start = asyncio.get_running_loop().subprocess_shell(
            lambda: job,
            command,
            executable=system.shell(),
            cwd=self._root,
            env=environment(self._root),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            **system.own_group(),
        )
        starting = asyncio.create_task(start)
        try:
            await asyncio.shield(starting)
        except asyncio.CancelledError:  # asyncio would kill the shell alone, and wait for the rest
            await starting
            await job.stop()
            raise
        self.foreground = job
        try:
            ending = await job.wait(seconds)
        finally:
            self.foreground = None
        if job.running:
            self.background[job.number] = job
        else:
            await job.stop()
        return job, ending

    async def stop_all(self) -> None:
        await asyncio.gather(*(job.stop() for job in self.background.values()))
