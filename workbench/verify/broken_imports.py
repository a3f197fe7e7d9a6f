"""What a change across files has left half done: imports of what is not there."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from workbench.code import python_names, syntax
from workbench.verify.findings import Finding
from workbench.verify.project_files import ProjectFiles, folders_above, module_name, within, words

_SCRIPT_IMPORT = re.compile(
    r"""(?mx) ^[ \t]*(?:import|export)\b (?P<names>[^;'"`()=]{0,2000}?) ['"](?P<path>\.[^'"\n]*)['"]
    | ^[ \t]*(?:const|let|var)\b (?P<bound>[^;='"]{0,2000})
      =\s*require\(['"](?P<file>\.[^'"\n]*)['"]\)(?!\.)"""
)
_DYNAMIC_PYTHON = re.compile(
    r"import \*|def __getattr__|globals\(\)|locals\(\)|sys\.modules|\bexec\("
)
_DYNAMIC_SCRIPT = re.compile(
    r"export\s+\*|export\s*=|\.\.\.\w|exports\s*=\s*[^{\s]|exports\[|assign\("
)
_MOST_READ = 5000


@dataclass(frozen=True, slots=True)
class _Import:
    line: int
    source: str  # the file that it leads to, or "" if the project has none
    written: str  # the module, as the import names it
    name: str = ""


@dataclass(frozen=True, slots=True)
class _Files:
    names: Collection[str]
    text: Callable[[str], str]

    def imports(self, importer: str) -> Iterator[_Import]:
        if importer.endswith(".py"):
            return _python_imports(self, importer)
        return _script_imports(self, importer) if importer.endswith(syntax.SCRIPTS) else iter(())

    def lacks(self, one: _Import) -> bool:
        if not one.source or not one.name:
            return False
        text = self.text(one.source)
        if one.source.endswith(".py"):
            is_package = one.source.endswith("__init__.py")
            inner = one.source.replace("__init__.py", one.name)
            if is_package and any(
                name.startswith((f"{inner}.", f"{inner}/")) for name in self.names
            ):
                return False
            given = _python_names(text)
            return given is not None and one.name not in given and not one.name.startswith("__")
        return one.source.endswith(syntax.SCRIPTS) and not _exports(one.source, text, one.name)


def newly_broken(before: ProjectFiles, after: ProjectFiles, changed: list[str]) -> list[Finding]:
    """The imports, in any file, that a change to these files breaks."""
    old, new = _Files(before.names, before.text), _Files(after.names, after.text)
    sources = [name for name in changed if name.endswith((".py", *syntax.SCRIPTS))]
    # Other files are read only if a changed one may have lost something that they import.
    shrunk = [n for n in sources if n not in after.names or _may_have_lost(n, before, after)]
    importers = dict.fromkeys(name for name in sources if name in after.names)
    if shrunk:
        mention = re.compile("|".join(re.escape(module_name(name)) for name in shrunk))
        others = [name for name in after.names if name.endswith((".py", *syntax.SCRIPTS))][
            :_MOST_READ
        ]
        homes = {folders_above(name)[0] for name in shrunk}
        for name in others:
            if folders_above(name)[0] in homes or mention.search(after.text(name)):
                importers[name] = None
    found = []
    for importer in importers:
        had = {(one.written, one.name): one for one in old.imports(importer)}
        sources_before = {one.written: one.source for one in had.values()}
        for one in dict.fromkeys(new.imports(importer)):
            was, gone = had.get((one.written, one.name)), sources_before.get(one.written)
            if gone and not one.source and gone not in after.names:
                found.append(
                    Finding(importer, one.line, f"it imports {gone}, which is gone", "imports")
                )
            elif (
                {importer, one.source} & {*changed}
                and new.lacks(one)
                and not (was and old.lacks(was))
            ):
                fault = f"{one.source} has no {one.name}"
                if was:  # Told only that the name is missing, a model takes its rename back.
                    fault = f"it still uses {one.name}, which is no longer in {one.source}"
                found.append(Finding(importer, one.line, fault, "imports"))
    return list(dict.fromkeys(found))


def _may_have_lost(name: str, before: ProjectFiles, after: ProjectFiles) -> bool:
    old, new = before.text(name), after.text(name)
    if name.endswith(".py"):
        return bool((_python_names(old) or set()) - (_python_names(new) or set()))
    return not set(old.split("\n")) <= set(new.split("\n"))


def _python_names(text: str) -> set[str] | None:
    """All that a module binds at its top. None if that cannot be told."""
    names = None if _DYNAMIC_PYTHON.search(text) else python_names.read(text)
    return names.top if names else None


def _python_imports(files: _Files, importer: str) -> Iterator[_Import]:
    if not (names := python_names.read(files.text(importer))):
        return
    above = folders_above(importer)
    tops = [up for up in above if within(up, "__init__.py") not in files.names or up == "."]

    def locate(module: str) -> str:
        level = len(module) - len(module.lstrip("."))
        for folder in above[level - 1 : level] if level else [*tops, "src"]:
            stem = posixpath.normpath(f"{folder}/{module.lstrip('.').replace('.', '/')}")
            for name in (within(stem, "__init__.py"), f"{stem}.py"):
                if name in files.names and name != importer:
                    return name
        return ""

    for one in names.imports:
        yield _Import(one.line, locate(one.module), one.module, one.name)
    sources = {name: source for name, module in names.modules.items() if (source := locate(module))}
    # In a package, a function often takes the name of the module that defines it.
    modules = {n for n in sources if n not in (_python_names(files.text(sources[n])) or ())}
    for line, owner, attribute in names.attributes:
        if owner in modules and names.assigned.isdisjoint((owner, attribute)):
            yield _Import(line, sources[owner], names.modules[owner], attribute)


def _script_imports(files: _Files, importer: str) -> Iterator[_Import]:
    text = files.text(importer)
    for found in _SCRIPT_IMPORT.finditer(text):
        written, line = found["path"] or found["file"], text.count("\n", 0, found.start()) + 1
        path = posixpath.normpath(f"{folders_above(importer)[0]}/{written}")
        stems = (path, re.sub(r"\.[cm]?jsx?$", "", path), within(path, "index"))
        places = (stem + end for stem in stems for end in ("", *syntax.SCRIPTS, ".json", ".d.ts"))
        source = next((place for place in places if place in files.names), "")
        yield _Import(line, source, written)
        bound = re.sub(r"//.*|/\*.*?\*/", "", found["names"] or found["bound"] or "")
        for part in bound.partition("{")[2].partition("}")[0].split(","):
            if (name := re.match(r"\s*(?:type\s+)?(\w+)(?![\w$])", part)) and name[1] != "default":
                yield _Import(line, source, written, name[1])


def _exports(path: str, text: str, name: str) -> bool:
    """True also where that cannot be told."""
    root = syntax.tree(path, text)
    if not root or root.has_error:
        return True
    statements = [node for node in root.named_children if node.type == "export_statement"]
    if not statements:
        return bool(_DYNAMIC_SCRIPT.search(text)) or name in words(text)
    for statement in statements:
        declared = statement.child_by_field_name("declaration") or statement
        parts = [declared] if declared.child_by_field_name("name") else declared.named_children
        named = [part.child_by_field_name("name") or part for part in parts]
        if any(name in words((node.text or b"").decode()) for node in named):
            return True
    return re.search(r"export\s+(type\s+)?\*|export\s*=", text) is not None
