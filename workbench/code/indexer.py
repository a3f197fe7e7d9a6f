"""Filling the index in a process of its own, since parsing in a thread would slow the keys."""

import logging
import subprocess
import sys
from contextlib import suppress

from workbench.workspace.paths import Workspace


class Indexer:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = False

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        if self.running or self._stopped:
            return
        # -P, so that no module of the project is imported in place of one of ours.
        program = [sys.executable, "-P", "-m", "workbench.code.index"]
        quiet, workspace = subprocess.DEVNULL, self._workspace
        try:
            self._process = subprocess.Popen(
                [*program, str(workspace.root), workspace.encoding],
                stdin=quiet,
                stdout=quiet,
                stderr=quiet,
            )
        except OSError as error:  # each message then reads a little more of the project
            logging.getLogger(__name__).debug("No indexer: %r", error)

    def wait(self, seconds: float) -> None:
        if self._process:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(seconds)

    def stop(self) -> None:
        """For good. What it has read is kept."""
        self._stopped = True
        if self._process:
            self._process.kill()
            self._process.wait()
