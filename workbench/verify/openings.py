"""Whether the seal is why tests fail or skip: they name a variable or a path that it hides."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from workbench.sandbox.seal import Seal
from workbench.verify.findings import Opening
from workbench.verify.project_files import ProjectFiles, folders_above, within
from workbench.verify.test_runs import Case

_PATH = re.compile(r"(?<![\w.~/])(?:~|\.\.)?/[\w./@+-]{2,300}")
_READ_VARIABLE = re.compile(r"""["']([A-Z][A-Z\d_]{2,})["']|env\.([A-Z][A-Z\d_]{2,})\b""")
_QUOTED_NAME = re.compile(r"""["']([\w.-]{2,80})["'/]""")
# Every shell sets these, so that a test names one says nothing about the seal.
_ORDINARY = {"PWD", "OLDPWD", "SHELL", "SHLVL", "TMPDIR", "EDITOR", "COLUMNS", "HOSTNAME", "DEBUG"}


def needed(files: ProjectFiles, seal: Seal, said: str, case: Case | None) -> Opening | None:
    """`said` is a failure's text. The test's own source counts too, since a skip says little."""
    sources = list(_sources(case, files)) if case else []
    named = re.findall(r"\b[A-Z][A-Z\d_]{2,}\b", said)
    named += [a or b for name in sources for a, b in _READ_VARIABLE.findall(files.text(name))]
    withheld = seal.withheld_variables() if named else set()
    for name in named:
        if name in withheld and name not in _ORDINARY:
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
