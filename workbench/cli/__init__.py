"""The `workbench` command. Imports wait until they are needed, so that it starts at once."""

import importlib
import io
import os
import sys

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
        return int(importlib.import_module(f"workbench.cli.{options.command}").run(options))
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except (Problem, OSError) as error:
        from workbench.visible import visible

        print(f"workbench: {visible(explain(error))}", file=sys.stderr)
        return WRONG_USAGE if isinstance(error, UsageProblem) else FAILED
