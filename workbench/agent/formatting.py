"""Running a formatter on a proposed edit, so that what is reviewed is what lands."""

import asyncio
import shlex
import tempfile
from fnmatch import fnmatch
from pathlib import Path

from workbench.agent.approvals import Approvals
from workbench.config import Config
from workbench.problem import Problem
from workbench.review.proposals import Edit, Trust
from workbench.sandbox.seal import NoSeal, Seal
from workbench.shell.processes import Processes
from workbench.verify import project_tools
from workbench.verify.test_runs import gist
from workbench.workspace import notebooks, textfile
from workbench.workspace.paths import is_secret

_SECONDS, _REMEMBERED = 20, 200
_GIVEN, _PRINTED = ".workbench-given", ".workbench-formatted"


class Formatting:
    def __init__(self, config: Config, seal: Seal, approvals: Approvals) -> None:
        self._config, self._seal, self._approvals = config, seal, approvals
        self._known: dict[tuple[str, str], str] = {}  # A proposal is planned more than once.

    async def formatted(self, edit: Edit, original: str | None) -> Edit:
        """`original` is the file before this reply. If that was not clean, nothing is formatted."""
        if is_secret(edit.path) or notebooks.is_notebook(edit.path) or not edit.after.strip():
            return edit
        name, command = await asyncio.to_thread(self._choose, edit.path)
        if not command:
            return edit
        new, old = textfile.plain(edit.after), textfile.plain(original or "")
        try:
            text = await self._format(name, command, edit.path, new)
            if text == new or (old and await self._format(name, command, edit.path, old) != old):
                return edit
        except Problem as problem:
            is_named = name in self._config.settings.formatters
            return (
                edit.repaired(edit.after, f"{name} did not format it: {problem}")
                if is_named
                else edit
            )
        after = textfile.styled_like(edit.after, text)
        return edit.repaired(after, f"Formatted with {name}.")

    def _choose(self, path: str) -> tuple[str, str]:
        own = self._config.settings.formatters
        found = project_tools.formatters(self._seal.workspace, path)
        for name, one in (own | {n: f for n, f in found.items() if n not in own}).items():
            if one.command and any(fnmatch(path, pattern) for pattern in one.files):
                return name, one.command
        return "", ""

    async def _format(self, name: str, command: str, path: str, text: str) -> str:
        file = shlex.quote(f"./{path}" if path.startswith("-") else path)
        line = command.replace("'{file}'", file).replace('"{file}"', file).replace("{file}", file)
        if (line, text) not in self._known:
            config = self._config
            is_the_users = name in config.settings.formatters.keys() - config.project_formatters
            try:
                printed = await (self._plain if is_the_users else self._sealed)(line, text)
            except NoSeal:
                is_trusted = await self._approvals.trusts(Trust(f"formatter {name}", command))
                printed = await self._plain(line, text) if is_trusted else text
            self._known = dict([*self._known.items(), ((line, text), printed)][-_REMEMBERED:])
        return self._known[line, text]

    async def _sealed(self, line: str, text: str) -> str:
        self._seal.show_program_of(line)
        async with self._seal.scratch() as view:
            await asyncio.to_thread((view.files / _GIVEN).write_bytes, text.encode())
            ran = await self._seal.run(view, f"({line}\n) <{_GIVEN} >{_PRINTED}", seconds=_SECONDS)
            return await asyncio.to_thread(_read, view.files, ran.code, ran.output.digest())

    async def _plain(self, line: str, text: str) -> str:
        processes = Processes(self._seal.workspace.root, "utf-8")
        with tempfile.TemporaryDirectory() as name:
            given, printed = (shlex.quote(f"{name}/{file}") for file in (_GIVEN, _PRINTED))
            await asyncio.to_thread(Path(name, _GIVEN).write_bytes, text.encode())
            try:
                ran, _ = await processes.run(
                    f"({line}\n) <{given} >{printed}", _SECONDS, lambda _: None
                )
            finally:
                await processes.stop_all()
            return await asyncio.to_thread(_read, Path(name), ran.exit_code, ran.output.digest())


def _read(folder: Path, code: int | None, said: str) -> str:
    """A link is not followed, since sealed code may have aimed it at a private file."""
    file = folder / _PRINTED
    if code is None or code < 0:
        raise Problem(f"it was stopped, and has {_SECONDS} s at most.")
    if code or file.is_symlink() or not file.is_file() or file.stat().st_size > textfile.MAX_BYTES:
        raise Problem(f"{gist(said, code)}.")
    if not (text := textfile.decode(file.read_bytes(), "Its output", "utf-8")).strip():
        raise Problem("it printed nothing. It must print the formatted text.")
    return textfile.plain(text)
