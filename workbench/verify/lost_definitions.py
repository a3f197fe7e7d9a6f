"""The definitions that a rewrite loses."""

import re
from collections.abc import Iterable

from workbench.code import syntax
from workbench.code.syntax import Definition
from workbench.edits.snippets import nameless


def lost(
    name: str, old: str, new: str, elsewhere: Iterable[tuple[str, str]] = ()
) -> list[Definition]:
    """Those that are not kept, renamed, imported, or moved to a path and text in `elsewhere`."""
    had, has = syntax.definitions(name, old), syntax.definitions(name, new)
    kept = {d.name for d in has}
    if all(d.name in kept for d in had):
        return []
    for path, code in elsewhere:
        if path != name:
            kept |= {d.name for d in syntax.definitions(path, code)}
    imports = "\n".join(re.findall(r"(?m)^.*\b(?:import|require|use)\b.*$", new))
    kept |= set(re.findall(r"\w+", imports))
    old_lines, new_lines = old.split("\n"), new.split("\n")
    old_names = {d.name for d in had}
    added = {nameless(d, new_lines) for d in has if d.name not in old_names}
    return [d for d in had if d.name not in kept and nameless(d, old_lines) not in added]


def undecorated(name: str, old: str, new: str) -> list[str]:
    """The definitions that stay, and had a decorator or annotation where they now have none."""

    def decorated(text: str) -> dict[tuple[str, str], bool]:
        lines, found = text.split("\n"), dict[tuple[str, str], bool]()
        for d in syntax.definitions(name, text):
            has_one = lines[d.lines.start].lstrip().startswith("@")
            found[d.owner, d.name] = found.get((d.owner, d.name), False) or has_one
        return found

    if new.count("@") >= old.count("@"):
        return []
    has = decorated(new)
    return [key[1] for key, had in decorated(old).items() if had and has.get(key) is False]


def is_called(definition: Definition, text: str) -> bool:
    call = rf"(?<![.\w]){re.escape(definition.name)}\("
    return not definition.owner and re.search(call, text) is not None
