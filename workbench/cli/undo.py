"""`workbench undo` and `workbench redo`."""

import os
from argparse import Namespace

from workbench import cli
from workbench.cli import terminal
from workbench.cli.options import workspace_root
from workbench.undo import reverting, writes
from workbench.undo.checkpoints import Checkpoints
from workbench.undo.reverting import Reversal
from workbench.visible import one_line, table
from workbench.workspace.paths import Workspace

_QUESTION = "Take back the ticked files? [Y/n, or the numbers to tick or untick]"


def run(options: Namespace) -> int:
    if options.command == "redo" and options.paths and os.path.isdir(options.paths[0]):
        options.folder = options.paths.pop(0)
    workspace = Workspace(workspace_root(options))
    notes = writes.tidy(workspace)
    if options.command == "redo":
        reversal = reverting.redo(workspace, paths=options.paths)
    elif options.rest:
        reversal = reverting.undo_the_rest(workspace)
    else:
        reversal = undo(workspace, None, options.yes)
    for note in notes + Checkpoints(workspace.root).take_notes():
        terminal.note(note)
    terminal.say(reversal.report() if reversal else f"There is nothing to {options.command} here.")
    return cli.FAILED if reversal and reversal.failed else cli.FINISHED


def undo(workspace: Workspace, calls: set[str] | None, yes: bool) -> Reversal | None:
    """At a terminal it shows the list first."""
    asks = terminal.attended() and not yes
    planned = reverting.undo(workspace, calls, only_look=True) if asks else None
    rows = planned.listing() if planned else []
    if (choices := _pick_files(rows) if rows else {}) is None:
        return Reversal(failed="The undo was cancelled.")
    return reverting.undo(workspace, calls, choices=choices)


def _pick_files(rows: list[tuple[str, str, bool]]) -> dict[str, bool] | None:
    numbered = {str(at): row for at, row in enumerate(rows, 1)}
    changed: dict[str, bool] = {}
    while True:
        cells = [
            [number, "[x]" if changed.get(name, on) else "[ ]", about, one_line(name)]
            for number, (name, about, on) in numbered.items()
        ]
        terminal.note(table(cells))
        answer = terminal.run_async(terminal.ask(_QUESTION))
        if answer is None or answer.lower() in ("n", "no"):
            return None
        if answer.lower() in ("", "y", "yes"):
            return changed
        for number in answer.replace(",", " ").split():
            if number not in numbered:
                terminal.note(f"{number} is not a number in the list.")
            elif changed.pop(name := numbered[number][0], None) is None:
                changed[name] = not numbered[number][2]
