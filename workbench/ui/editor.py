"""Handing text to the user's own editor."""

import asyncio
import os
import re
import subprocess
import tempfile
from pathlib import Path

from textual.app import App, SuspendNotSupported

from workbench import system
from workbench.problem import Problem, explain


def configured() -> str:
    return os.environ.get("VISUAL") or os.environ.get("EDITOR") or ""


def _command(editor: str, path: Path, line: int) -> list[str]:
    """An editor that we do not know gets only the path."""
    words = system.split(editor)
    program = Path(words[0]).stem if words and line > 1 else ""
    if re.fullmatch(r"[gmn]?vim?|nano|pico|emacs(client)?|micro|kak|joe|mg|gedit", program):
        return [*words, f"+{line}", str(path)]
    if re.fullmatch(r"code(-insiders)?|codium|cursor", program):
        return [*words, "--goto", f"{path}:{line}"]
    return [*words, f"{path}:{line}" if program in ("subl", "hx", "zed") else str(path)]


async def edit(app: App[None], text: str, name: str, line: int = 1) -> str | None:
    """The edited text, or None if the editor exits with an error, as vim's :cq does."""
    editor, failure = configured() or system.DEFAULT_EDITOR, ""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(text.encode())
        try:
            # Jobs and the queue go on meanwhile, but nothing may be drawn over the editor.
            with app.batch_update(), app.suspend():
                # An exception that leaves this block would strand the terminal.
                try:
                    code = await asyncio.to_thread(subprocess.call, _command(editor, path, line))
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
