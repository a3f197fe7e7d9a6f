"""Handing text to the user's own editor."""

import os
import subprocess
import tempfile
from pathlib import Path

from textual.app import App, SuspendNotSupported

from workbench import system
from workbench.problem import Problem, explain


def configured() -> str:
    return os.environ.get("VISUAL") or os.environ.get("EDITOR") or ""


def edit(app: App[None], text: str, name: str) -> str | None:
    """The edited text, or None if the editor exits with an error, as vim's :cq does."""
    editor, failure = configured() or system.DEFAULT_EDITOR, ""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(text.encode())
        try:
            with app.suspend():
                # An exception that leaves this block would strand the terminal.
                try:
                    code = subprocess.call([*system.split(editor), str(path)])
                except (OSError, ValueError) as error:
                    failure = explain(error)
        except SuspendNotSupported:
            failure = "this terminal cannot be lent out"
        if failure:
            raise Problem(f"Could not start the editor ({failure}). Set $VISUAL or $EDITOR.")
        try:
            return None if code else path.read_text("utf-8-sig")
        except UnicodeError:
            raise Problem("The editor did not save UTF-8, so the edit was not taken.") from None
