"""The two files that explain a failure afterwards: debug.log and fault.log."""

import logging
import platform
import time
import traceback
from contextlib import suppress
from pathlib import Path

from workbench import __version__, storage
from workbench.visible import visible


class _VisibleFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return visible(super().format(record))


def start_log() -> Path:
    """Append all that our modules log, and our libraries' warnings, to debug.log."""
    path = storage.data_folder() / "debug.log"
    _make_private(path)
    handler = logging.FileHandler(path, encoding="utf-8")
    handler.setFormatter(_VisibleFormatter("%(asctime)s %(process)d %(name)s: %(message)s"))
    logging.getLogger().addHandler(handler)
    logging.getLogger("workbench").setLevel(logging.DEBUG)
    logging.getLogger(__name__).info(_versions())
    return path


def record_fault(error: BaseException) -> Path:
    """Append a crash to fault.log. A full disk must not turn one crash into two."""
    path = storage.data_folder() / "fault.log"
    trace = visible("".join(traceback.format_exception(error)))
    with suppress(OSError):
        _make_private(path)
        with path.open("a", encoding="utf-8") as file:
            file.write(f"{time.strftime('%F %T')} {_versions()}\n{trace}\n")
    return path


def _make_private(path: Path) -> None:
    """Both files can quote the user's code."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o600)


def _versions() -> str:
    return f"workbench {__version__}, Python {platform.python_version()}, {platform.platform()}"
