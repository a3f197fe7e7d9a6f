"""What the tests want that the seal hides: a variable, a secret file or a path outside."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from workbench.sandbox.seal import Seal
from workbench.verify.findings import Opening
from workbench.verify.project_files import ProjectFiles, folders_above, within
from workbench.verify.test_runs import Case, TestRun

_PATH = re.compile(r"(?<![\w.~/])(?:~|\.\.)?/[\w./@+-]{2,300}")
_READ_VARIABLE = re.compile(r"""["']([A-Z][A-Z\d_]{2,})["']|env\.([A-Z][A-Z\d_]{2,})\b""")
_QUOTED_NAME = re.compile(r"""["']([\w.-]{2,80})["'/]""")
# Every shell, terminal or desktop sets these, so that a test reads one says nothing about the seal.
_ORDINARY = re.compile(
    r"_|(OLD)?PWD|SHELL|SHLVL|TMPDIR|VISUAL|COLUMNS|LINES|HOSTNAME|DEBUG|CI|(WAYLAND_)?DISPLAY"
    r"|(.*_)?(COLORS?|COLORTERM|CLICOLOR|TERM)(_.*)?|(TMUX|LESS|XDG_|SSH_|DBUS_|VTE_|WT_).*"
    r"|(PYTEST|PYTHON|WORKBENCH_).*|.*EDITOR"
)


def withheld_variables(seal: Seal) -> set[str]:
    return {name for name in seal.withheld_variables() if not _ORDINARY.fullmatch(name)}


def asked_for(seal: Seal, run: TestRun) -> Iterator[Opening]:
    """What the run was seen to ask for. Code that then takes a default may pass by that alone."""
    yield from (Opening("variable", name) for name in sorted(run.asked))
    root, hidden = seal.workspace.root, seal.hidden_names() if run.reads else ()
    for name, by in sorted({(read.name, read.by) for read in run.reads}):
        # Runners and their plugins load a .env for the tests, but other files for themselves.
        if (by or os.path.basename(name).startswith(".env")) and name in hidden:
            yield Opening("path", str(root / name))
        if (
            os.path.isabs(name)
            and os.path.isfile(name)
            and seal.hides(path := Path(name).resolve())
        ):
            yield Opening("path", str(_top(path, root)))


def needed(files: ProjectFiles, seal: Seal, said: str, case: Case | None) -> Opening | None:
    """`said` is a failure's text. The test's own source counts too, since a skip says little."""
    sources = list(_sources(case, files)) if case else []
    named = re.findall(r"\b[A-Z][A-Z\d_]{2,}\b", said)
    named += [a or b for name in sources for a, b in _READ_VARIABLE.findall(files.text(name))]
    withheld = withheld_variables(seal) if named else set()
    for name in named:
        if name in withheld:
            return Opening("variable", name)
    root = files.workspace.root
    paths = [root / os.path.expanduser(path) for path in _PATH.findall(said)[:200]]
    for name in sources:
        text = files.text(name)
        paths += [(root / name).parent / p for p in _PATH.findall(text)[:200] if p.startswith("..")]
        if re.search(r"dotenv|[\"'/]\.env\b", text):
            paths.append(root / ".env")
        if re.search(r"""["'/]\.\.["'/]|\.parents?\b|dirname""", text):
            paths += [root.parent / word for word in _QUOTED_NAME.findall(text)[:200]]
    for word in _QUOTED_NAME.findall(said)[:20]:  # It may be a module that lies in a sibling.
        paths += [root / "node_modules" / word, root.parent / word]
    for path in (Path(os.path.realpath(path)) for path in paths):
        if os.path.exists(path) and not root.is_relative_to(path) and seal.hides(path):
            return Opening("path", str(_top(path, root)))
    return None


def _sources(case: Case, files: ProjectFiles) -> Iterator[str]:
    yield from filter(None, (case.file, case.path))
    if case.file.endswith(".py"):
        yield from (within(folder, "conftest.py") for folder in folders_above(case.file))
    if not case.file and (function := re.match(r"\w+", case.name)):
        for name in files.matching(r".*(_test\.go|Tests?\.java|\.rs)")[:500]:
            if re.search(rf"\b{function[0]}\(", files.text(name)):
                yield name


def _top(path: Path, root: Path) -> Path:
    """For a file in a sibling of the project, that sibling."""
    is_beside = path.is_relative_to(root.parent) and not path.is_relative_to(root)
    if is_beside and root.parent != Path.home():
        return root.parent / path.relative_to(root.parent).parts[0]
    return path
