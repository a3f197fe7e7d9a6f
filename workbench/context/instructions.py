"""The user's standing instructions to the model: a personal AGENTS.md, and the project's."""

from collections.abc import Iterator
from pathlib import Path

from workbench import storage
from workbench.events import Notice
from workbench.problem import Problem, explain
from workbench.workspace import textfile
from workbench.workspace.paths import Workspace, is_secret

_NAMES = ("agents.md", "claude.md", ".clinerules")


def load(workspace: Workspace) -> tuple[list[tuple[str, str]], list[Notice]]:
    """Each file's name and text, and a warning for each that cannot be used."""
    found, warnings = [], []
    for path, in_project in _files(workspace):
        label = path.relative_to(workspace.root).as_posix() if in_project else str(path)
        try:
            # A repository's link must not hand the model a secret or a file from outside.
            if in_project and is_secret(workspace.admit(label)):
                raise Problem("it leads to a secret file.")
            if path.stat().st_size > textfile.MAX_BYTES:
                raise Problem("it is too large.")
            text = textfile.plain(path.read_text("utf-8")).strip()
        except UnicodeError:
            warnings.append(
                Notice(f"{label} is not used: it is not UTF-8. Save it as UTF-8.", "warning")
            )
        except (Problem, OSError) as error:
            warnings.append(Notice(f"{label} is not used: {explain(error)}", "warning"))
        else:
            found += [(label, text)] if text else []
    return found, warnings


def _files(workspace: Workspace) -> Iterator[tuple[Path, bool]]:
    for folder, names in ((storage.config_folder(), _NAMES[:1]), (workspace.root, _NAMES)):
        present = {path.name.lower(): path for path in sorted(folder.glob("*"), reverse=True)}
        if path := next((present[name] for name in names if name in present), None):
            files = sorted(path.glob("*.md")) if path.is_dir() else [path]
            yield from ((file, names is _NAMES) for file in files if file.is_file())
