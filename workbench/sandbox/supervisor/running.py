"""The supervisor's own course: start the command, count what it takes, and leave nothing behind."""

import os
import select
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from workbench.sandbox.supervisor import family
from workbench.sandbox.supervisor.orders import STOPPED, Orders, take

_COUNT_SECONDS = 0.15
_COUNTING_SHARE = 0.03  # of one core, on a machine with many processes


def main(path: str) -> NoReturn:
    """Exits as the command did. After a stop at a limit, it says why and dies by a signal."""
    orders = take(path)
    if orders.is_filtered:
        from workbench.sandbox.supervisor.linux import Confinement

        confinement = Confinement(orders)
        command = os.fork() or _become(orders, confinement.enter)
        confinement.watch()
    else:
        command = os.fork() or _become(orders, lambda: None)
    code, excess = _wait(command, orders)
    if excess or not orders.is_filtered or _reap() is not None:
        family.end(command)
        with suppress(ChildProcessError):
            while True:
                os.wait()
    if excess:
        print(f"\n{STOPPED}{excess}.", file=sys.stderr, flush=True)
        os.kill(os.getpid(), signal.SIGKILL)
    os._exit(code if code >= 0 else 128 - code)


def _become(orders: Orders, enter: Callable[[], None]) -> NoReturn:
    try:
        os.setsid()
        os.chdir(orders.folder)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        family.restrain(orders)
        # Workbench marks its commands by a variable. These two are the supervisor's own.
        marks = {k: v for k, v in os.environ.items() if k not in ("LC_CTYPE", "LD_LIBRARY_PATH")}
        enter()
        os.execve(orders.words[0], orders.words, marks | orders.variables)
    except OSError as error:
        print(f"the command could not be sealed: {error}", file=sys.stderr, flush=True)
    finally:
        os._exit(126)


def _wait(command: int, orders: Orders) -> tuple[int, str]:
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    due = time.monotonic() + _COUNT_SECONDS
    while command not in (ended := _reap() or {}):
        if select.select([woken], [], [], max(due - time.monotonic(), 0))[0]:
            os.read(woken, 4096)
        if time.monotonic() >= due:
            began = time.thread_time()
            if excess := family.excess(orders, command):
                return 0, excess
            pause = (time.thread_time() - began) / _COUNTING_SHARE
            due = time.monotonic() + min(max(pause, _COUNT_SECONDS), 3 * _COUNT_SECONDS)
    return ended[command], ""


def _reap() -> dict[int, int] | None:
    """The exit codes of the children that have ended, or None if there was no child."""
    ended = {}
    try:
        while (found := os.waitpid(-1, os.WNOHANG))[0]:
            ended[found[0]] = os.waitstatus_to_exitcode(found[1])
    except ChildProcessError:
        return ended or None
    return ended
