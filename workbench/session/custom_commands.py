"""Commands that a Markdown file adds: `review.md` in a commands folder becomes `/review`."""

import re
from pathlib import Path

from workbench import config, skills, storage
from workbench.context import mentions
from workbench.problem import Problem
from workbench.workspace import textfile
from workbench.workspace.paths import Workspace, is_secret


def available(workspace: Workspace) -> dict[str, Path]:
    """The user's own file wins over a repository's of the same name."""
    folders = (
        workspace.root / ".claude/commands",
        workspace.root / config.PROJECT_FOLDER / "commands",
        storage.config_folder() / "commands",
    )
    return {
        path.stem.lower(): path
        for folder in folders
        for path in sorted([*folder.glob("*/*"), *folder.glob("*")], key=lambda p: -len(p.parts))
        if re.fullmatch(r"[\w-]+\.md", path.name, re.IGNORECASE)
    }


def expand(workspace: Workspace, name: str, arguments: str) -> str:
    path = available(workspace)[name]
    is_own = path.is_relative_to(storage.config_folder())
    if not is_own and is_secret(workspace.admit(str(path))):
        raise Problem(f"{path} leads to a secret file, so it is not sent.")
    try:
        _, text = skills.front_matter(textfile.plain(path.read_text("utf-8")))
    except UnicodeError:
        raise Problem(f"{path} is not UTF-8. Save it as UTF-8.") from None
    if not text:
        raise Problem(f"{path} is empty. Write the message to send in it.")
    text = _filled(path, text, arguments)
    return text if is_own else mentions.confined(text, arguments)


def _filled(path: Path, text: str, arguments: str) -> str:
    words = arguments.split()
    if "$ARGUMENTS" in text:
        return text.replace("$ARGUMENTS", arguments)
    # In our own folders a $1 has always been plain text.
    numbers = re.findall(r"\$([1-9])\b", text) if ".claude" in path.parts else []
    if numbers and int(max(numbers)) == len(words):
        return re.sub(r"\$([1-9])\b", lambda found: words[int(found[1]) - 1], text)
    return f"{text}\n\n{arguments}".strip()
