"""The processes that the supervisor's command has started, and the limits on them."""

import os
import resource
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from workbench.sandbox.supervisor.orders import Orders

if TYPE_CHECKING:
    from psutil import Process

_THREADS_EACH = 16


def members(session: int = 0) -> list["Process"]:
    """On Linux the supervisor adopts orphans. Elsewhere they are known by their session."""
    import psutil

    found = set(psutil.Process().children(recursive=True))
    for pid in psutil.pids() if session and sys.platform != "linux" else ():
        with suppress(psutil.Error, OSError):
            found |= {psutil.Process(pid)} if os.getsid(pid) == session else set()
    return list(found)


def has(pid: int) -> bool:
    """Whether a process or thread descends from the supervisor. Only for Linux."""
    with suppress(OSError):
        while pid > 1:
            with open(f"/proc/{pid}/stat", "rb") as status:
                pid = int(status.read().rpartition(b")")[2].split()[1])
            if pid == os.getpid():
                return True
    return False


def group_of(pid: int) -> int:
    try:
        return os.getpgid(pid)
    except OSError:
        return 0


def restrain(orders: Orders) -> None:
    """The kernel's own help, for what happens between two counts. The command calls it."""
    if sys.platform != "linux":  # macOS has a low limit on a user's processes already.
        return
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")  # Should memory run out, this ends before the model's server does.
    with suppress(OSError, ValueError), open("/proc/loadavg") as load:
        threads = int(load.read().split()[3].partition("/")[2])  # The limit counts threads.
        most = threads + _THREADS_EACH * max(orders.max_processes, 64)
        if not 0 <= resource.getrlimit(resource.RLIMIT_NPROC)[0] <= most:
            resource.setrlimit(resource.RLIMIT_NPROC, (most, most))


def excess(orders: Orders, session: int) -> str:
    """Which limit they are over, if any."""
    found = members(session)
    if len(found) > orders.max_processes:
        return f"it started over {orders.max_processes} processes (the `sandbox_processes` setting)"
    # The first figure is cheap, but counts a shared page once for each process.
    if _memory(found, exact=False) > orders.max_memory < _memory(found, exact=True):
        megabytes = orders.max_memory // 10**6
        return f"it took over {megabytes} MB of memory (the `sandbox_memory` setting)"
    return ""


def _memory(processes: list["Process"], exact: bool) -> int:
    import psutil

    total = 0
    for process in processes:
        with suppress(psutil.Error, OSError):
            size = process.memory_info().rss
            with suppress(psutil.AccessDenied):
                size = getattr(process.memory_full_info(), "pss", size) if exact else size
            total += size
    return total


def end(session: int) -> None:
    """Kill them all. Each is stopped first, so that none can fork faster than we look."""
    import psutil

    stopped: set[Process] = set()
    while new := set(members(session)) - stopped:
        stopped |= new
        for process in new:
            with suppress(psutil.Error):
                process.suspend()
    for process in stopped:
        with suppress(psutil.Error):
            process.kill()
