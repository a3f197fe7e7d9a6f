"""All that differs between Linux, macOS and Windows."""

import errno
import os
import shlex
import shutil
import signal
import struct
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

WINDOWS = sys.platform == "win32"
NAME = {"win32": "Windows", "darwin": "macOS"}.get(sys.platform, "Linux")
VENV_PROGRAMS = "Scripts" if WINDOWS else "bin"
CONDA_PROGRAMS = "Library/bin" if WINDOWS else "bin"
TERMINAL = "CON" if WINDOWS else "/dev/tty"
DEFAULT_EDITOR = "notepad" if WINDOWS else "vi"


def shell() -> str:
    """Models write POSIX shell, so a login shell such as fish is of no use here."""
    if WINDOWS:
        return os.environ.get("COMSPEC", "cmd.exe")
    return shutil.which("bash") or "/bin/sh"


def quote(words: list[str]) -> str:
    """One command line in which each word stays a word."""
    return subprocess.list2cmdline(words) if WINDOWS else shlex.join(words)


def split(command: str) -> list[str]:
    words = shlex.split(command, posix=not WINDOWS)
    return [word.strip('"') for word in words] if WINDOWS else words


def own_group() -> dict[str, Any]:
    """Popen options that detach a child from our terminal and let `kill_tree` reach all of it."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


def group_is_alive(leader: int) -> bool:
    if sys.platform == "win32":
        return False
    try:
        os.killpg(leader, 0)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def kill_tree(leader: int) -> None:
    """Kill a process started with `own_group`, its group, and children that left the group."""
    import psutil

    family = []
    with suppress(psutil.Error):
        process = psutil.Process(leader)
        family = [process, *process.children(recursive=True)]
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)
    for process in family:
        with suppress(psutil.Error):
            process.kill()


def kill_marked(variable: str, value: str | None = None) -> None:
    """Kill each process that was started with this variable, however it has detached since."""
    import psutil

    # A process can fork while we look, and shows no variables while it changes its program.
    looked_at, quiet_rounds = {os.getpid()}, 0
    while quiet_rounds < 2:
        quiet_rounds += 1
        for pid in set(psutil.pids()) - looked_at:
            with suppress(psutil.Error, OSError):
                variables = psutil.Process(pid).environ()
                if variables:
                    looked_at.add(pid)
                if variable in variables and value in (None, variables[variable]):
                    quiet_rounds = 0
                    kill_tree(pid)


def stop_signals() -> list[signal.Signals]:
    """The signals, besides an interrupt, on which we clean up and leave."""
    return [] if sys.platform == "win32" else [signal.SIGTERM, signal.SIGHUP]


def memory() -> int:
    """Bytes of installed memory. Free memory would give another answer on each start."""
    if sys.platform != "win32":  # each start asks, and psutil is slow to import
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    import psutil

    return psutil.virtual_memory().total


def try_lock(descriptor: int) -> bool:
    """Claim an open file until it is closed or we die. False if another process has it."""
    try:
        if sys.platform == "win32":
            import msvcrt

            # Windows locks also bar reading, so claim a byte far past the content.
            os.lseek(descriptor, 2**31 - 2, os.SEEK_SET)
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def wait_for_lock(descriptor: int) -> None:
    while not try_lock(descriptor):
        time.sleep(0.01)


def exchange(one: Path, other: Path) -> bool:
    """Swap two paths in one step. False where the system or the disk cannot."""
    return _rename(one, other, 2)


def rename_to_free(source: Path, target: Path) -> None:
    """Rename, but raise FileExistsError rather than replace anything."""
    if not _rename(source, target, 4 if sys.platform == "darwin" else 1):
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target))
        source.rename(target)


def _rename(source: Path, target: Path, flag: int) -> bool:
    """The flag is one of renameat2(2) on Linux, or of renameatx_np(2) on macOS."""
    import ctypes

    if not (call := _rename_call()):
        return False
    here = -2 if sys.platform == "darwin" else -100  # AT_FDCWD
    if call(here, os.fsencode(source), here, os.fsencode(target), flag) == 0:
        return True
    code = ctypes.get_errno()
    if code in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
        return False
    raise OSError(code, os.strerror(code), str(target))


@cache
def _rename_call() -> Any:
    import ctypes

    if WINDOWS:
        return None
    name = "renameatx_np" if sys.platform == "darwin" else "renameat2"
    return getattr(ctypes.CDLL(None, use_errno=True), name, None)


def clone(source: str, target: str) -> None:
    """Copy a file's content. Where the disk can, the two share their blocks."""
    if sys.platform == "darwin":
        import ctypes

        if not ctypes.CDLL(None).clonefile(os.fsencode(source), os.fsencode(target), 0):
            return
    elif hasattr(os, "copy_file_range"):  # The Pythons of conda and uv are built without it.
        with suppress(OSError), open(source, "rb", 0) as old, open(target, "xb", 0) as new:
            while os.copy_file_range(old.fileno(), new.fileno(), 2**30):
                pass
            return
    shutil.copyfile(source, target)


def open_files() -> set[str]:
    """The paths that other processes have open, as far as we may look."""
    import psutil

    others = (p for p in psutil.process_iter(["open_files"]) if p.pid != os.getpid())
    return {file.path for process in others for file in process.info["open_files"] or ()}


def birth_time(path: Path) -> int:
    """In nanoseconds, or 0 where the system or the disk does not keep it."""
    if sys.platform != "linux":
        return int(getattr(path.stat(), "st_birthtime", 0) * 10**9)
    import ctypes

    # Python has no statx(2). The mask of what it filled in is first, and the time is at byte 80.
    statx, found = getattr(ctypes.CDLL(None), "statx", None), ctypes.create_string_buffer(256)
    here, wanted = -100, 0x800  # AT_FDCWD, STATX_BTIME
    if not statx or statx(here, os.fsencode(path), 0, wanted, found):
        return 0
    mask, seconds, nanoseconds = struct.unpack_from("=I76xqI", found)
    return int(seconds * 10**9 + nanoseconds) if mask & wanted else 0


def forget_typing(terminal: int) -> None:
    """Drop keys that were typed before a question, so that they cannot answer it."""
    if sys.platform != "win32":
        import termios

        with suppress(termios.error):
            termios.tcflush(terminal, termios.TCIFLUSH)


def has_input(descriptor: int, seconds: float) -> bool:
    """Whether a read would get data, or the end, within the time."""
    import select

    return WINDOWS or bool(select.select([descriptor], [], [], seconds)[0])
