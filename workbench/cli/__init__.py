"""The `workbench` command. Imports wait until they are needed, so that it starts at once."""

import gc
import importlib
import io
import os
import sys
from argparse import Namespace
from types import ModuleType

from workbench.cli import arguments
from workbench.problem import Problem, UsageProblem, explain

FINISHED, FAILED, WRONG_USAGE, NEEDS_A_PERSON, INTERRUPTED = 0, 1, 2, 3, 130


def main(argv: list[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    options = arguments.parse(sys.argv[1:] if argv is None else argv)
    # httpx imports its own command line if it can, with click and Rich: a sixth of our start.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    try:
        _set_up_logging(options.debug)
        return int(_load(options.command).run(options))
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except Exception as error:
        # The screen shows the file errors that it expects, so one that gets here has crashed it.
        expected = Problem if options.command == "screen" else (Problem, OSError)
        _tell(explain(error) if isinstance(error, expected) else _crash_report(error, options))
        return WRONG_USAGE if isinstance(error, UsageProblem) else FAILED


def _load(command: str) -> ModuleType:
    """Imports make only lasting objects, so looking for garbage among them is time lost."""
    gc.disable()
    try:
        return importlib.import_module(f"workbench.cli.{command}")
    finally:
        gc.freeze()
        gc.enable()


def _set_up_logging(debug: bool) -> None:
    import logging

    # With no handler at all, `logging` prints warnings on standard error.
    logging.getLogger("workbench").addHandler(logging.NullHandler())
    if debug:
        from workbench import diagnostics

        _tell(f"the debug log is {diagnostics.start_log()}")


def _crash_report(error: Exception, options: Namespace) -> str:
    import shlex

    from workbench import diagnostics
    from workbench.visible import one_line

    cause = one_line(f"{type(error).__name__}: {explain(error)}")
    report = f"stopped by an unexpected error ({cause}).\n"
    report += f"The details are in {diagnostics.record_fault(error)}"
    if options.command in ("screen", "run"):
        folder = [] if options.folder == "." else [options.folder]
        report += f"\nTo resume: {shlex.join(['workbench', '--continue', *folder])}"
    return report


def _tell(text: str) -> None:
    from workbench.visible import visible

    print(f"workbench: {visible(text)}", file=sys.stderr)
