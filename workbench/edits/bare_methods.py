"""Putting methods that came without their class into one of a file's classes."""

from contextlib import suppress

from workbench.code import syntax
from workbench.code.syntax import Definition
from workbench.edits import definitions, snippets
from workbench.problem import Problem


def classes(name: str, old: str, new: str, shown: list[range]) -> list[Definition]:
    """The classes that were shown with a method of `new`, or else those shown at all."""
    sent, found = {d.name for d in snippets.split(name, new)[1]}, syntax.definitions(name, old)
    methods = [d for d in found if d.in_class and any(d.lines.start in lines for lines in shown)]
    methods = [d for d in methods if d.name in sent] or methods
    return [d for d in found if any(m.owner == d.name and m.lines[0] in d.lines for m in methods)]


def put(name: str, old: str, new: str, holder: Definition) -> str:
    """`old` with the methods of `new` in that class. Empty if they do not fit there."""
    lines, at = old.split("\n"), slice(holder.lines.start, holder.lines.stop)
    imports = [line for line in new.split("\n") if snippets.is_import(line)]
    members = "\n".join(line for line in new.split("\n") if line not in imports)
    with suppress(Problem):
        lines[at] = [definitions.graft(name, "\n".join(lines[at]), members)]
        missing = [line for line in imports if line not in lines]
        return snippets.with_imports(name, "\n".join(lines), missing)
    return ""
