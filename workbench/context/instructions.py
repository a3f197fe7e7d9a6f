"""The user's standing instructions to the model: a personal AGENTS.md, and the project's."""

from collections.abc import Iterator
from pathlib import Path

from workbench import storage
from workbench.context.budget import Meter
from workbench.events import Notice
from workbench.problem import Problem, explain
from workbench.workspace import textfile
from workbench.workspace.paths import Workspace, is_secret

_NAMES = ("agents.md", "claude.md", ".clinerules")


def fitting(workspace: Workspace, meter: Meter, room: int) -> tuple[str, list[Notice]]:
    """The instructions that fit in `room` tokens, and what the user should be told of them."""
    found, notices = _load(workspace)
    used = {}
    for label, text in found:
        if (needed := meter.of_text(text)) > room:
            why = f"it takes about {needed:,} tokens, and there is room for {room:,}"
            notices.append(Notice(f"{label} is not used: {why}. Shorten it.", "warning"))
        else:
            room -= needed
            used[label] = f"The user's instructions:\n{text}"
    if used:
        notices.append(Notice(f"Using {' and '.join(used)}."))
    return "\n\n".join(used.values()), notices


def _load(workspace: Workspace) -> tuple[list[tuple[str, str]], list[Notice]]:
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
