"""The checks that run none of the project's code, and so need no sandbox and no set-up."""

import json
import re
from collections.abc import Sequence

from workbench.code import syntax
from workbench.edits import diffs
from workbench.verify import broken_imports, undefined_names
from workbench.verify.findings import Finding, new_among
from workbench.verify.project_files import ProjectFiles, text_of
from workbench.verify.test_runs import Lines
from workbench.workspace.changes import Change, data_of

_CONFLICT = re.compile(r"(?m)^(<{7}|>{7})( .*)?$")
_TEMPLATE = re.compile(r"\{\{|\{%|<%")  # Such a file is YAML only once it has been filled in.
# The fields and parents under which a name in JavaScript is declared, and not used.
_DECLARING = re.compile(
    r"_pattern$|parameter|^(import|namespace_import|export_specifier|catch_clause|for_in_statement)"
)


def new_findings(
    changes: Sequence[Change], before: ProjectFiles, after: ProjectFiles
) -> list[Finding]:
    found = in_each_file(changes, after.workspace.encoding)
    unparsed = {finding.path for finding in found if finding.checker != "names"}
    paths = [change.path for change in changes if change.path not in unparsed]
    return found + broken_imports.newly_broken(before, after, paths)


def changed_lines(changes: Sequence[Change], encoding: str) -> Lines:
    return {
        change.path: {
            at + 1
            for hunk in diffs.compare(
                text_of(change.before, encoding), text_of(change.after, encoding)
            ).hunks
            for at in hunk.new
        }
        for change in changes
    }


def in_each_file(changes: Sequence[Change], encoding: str) -> list[Finding]:
    """What is newly wrong within the changed files themselves."""
    found, moved = [], {data_of(change.before) for change in changes}
    for change in changes:
        name, new = change.path, text_of(change.after, encoding)
        if not new.strip() or data_of(change.after) in moved:
            continue
        old = text_of(change.before, encoding)
        markers = list(_CONFLICT.finditer(new))
        is_prose = name.endswith((".md", ".rst", ".txt")) and "```" in new
        if len(markers) > len(_CONFLICT.findall(old)) and not is_prose:
            is_quoted = syntax.has_grammar(name) and not _fault(name, new)
            if not is_quoted:
                line = new.count("\n", 0, markers[0].start()) + 1
                found.append(Finding(name, line, "a conflict marker is left", "conflicts"))
                continue
        if fault := _fault(name, new):
            if not (old.strip() and _fault(name, old)):  # Else nothing can be called new.
                place = re.search(r"line (\d+)", fault)
                message = re.sub(r"^line \d+: ", "", fault)
                found.append(Finding(name, int(place[1]) if place else 1, message, "syntax"))
        elif name.endswith(syntax.SCRIPTS):
            found += _undeclared(name, old, new)
        elif after := _undefined_names(name, new):
            lines = changed_lines([change], encoding)
            is_comparable = not old.strip() or not _fault(name, old)
            found += new_among(after, _undefined_names(name, old), lines) if is_comparable else []
    return found


def _fault(name: str, text: str) -> str:
    if len(text) > syntax.MAX_CHARACTERS:
        return ""
    if name.endswith((".yaml", ".yml")):
        return _yaml_fault(text)
    if name.endswith(".ipynb"):
        return syntax.fault("notebook.json", text) or _notebook_fault(text)
    return syntax.fault(name, text)


def _yaml_fault(text: str) -> str:
    import yaml

    try:
        for _ in yaml.compose_all(text, yaml.SafeLoader):  # It builds nothing, so any tag will do.
            pass
    except yaml.MarkedYAMLError as error:
        if error.problem_mark and error.problem and not _TEMPLATE.search(text.replace("${{", "")):
            return f"line {error.problem_mark.line + 1}: {error.problem}"
    except (yaml.YAMLError, RecursionError):
        pass
    return ""


def _notebook_fault(text: str) -> str:
    try:
        notebook = json.loads(text.removeprefix("\ufeff"))
        cells = [(cell["cell_type"], "".join(cell["source"])) for cell in notebook["cells"]]
        language = notebook.get("metadata", {}).get("kernelspec", {}).get("language", "python")
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return "it is no notebook: it needs `cells`, each with a `cell_type` and a `source`"
    for number, (kind, source) in enumerate(cells, 1):
        has_magic = re.search(r"(?m)^\s*(\S+\s*=\s*)?[%!?]|\?\s*$", source)
        is_python = kind == "code" and language == "python" and not has_magic
        if is_python and (fault := syntax.fault("cell.py", source)):
            return f"cell {number}, {fault.replace('line', 'row', 1)}"
    return ""


def _undefined_names(name: str, text: str) -> list[Finding]:
    if not name.endswith(".py") or len(text) > syntax.MAX_CHARACTERS:
        return []
    return [Finding(name, *found, "names") for found in undefined_names.find(name, text)]


def _undeclared(name: str, old: str, new: str) -> list[Finding]:
    """In JavaScript any name may be a global, so only one that the file used to declare counts."""
    had, has = _declarations(name, old)[0], _declarations(name, new)
    is_module = re.search(r"(?m)^\s*(import|export)\b|\brequire\(|\bexports\b", new)
    return [
        Finding(name, line, f"undefined name '{word}'", "names")
        for word, line in has[1].items()
        if is_module and word in had and word not in has[0] and word not in _GLOBALS
    ]


_GLOBALS = {
    "fetch", "process", "crypto", "performance", "Buffer", "URL", "URLSearchParams", "Promise",
    "console", "module", "require", "__dirname", "__filename", "React", "test", "it", "describe",
    "expect", "jest", "vi", "beforeEach", "afterEach", "beforeAll", "afterAll", "event", "name",
    "AbortController", "FormData", "Blob", "Headers", "Request", "Response", "WebSocket", "window",
    "TextEncoder", "TextDecoder", "structuredClone", "setTimeout", "atob", "btoa", "document",
}  # fmt: skip


def _declarations(name: str, text: str) -> tuple[set[str], dict[str, int]]:
    """The names that a script declares anywhere, and the first line of each that it uses."""
    declared, used = set[str](), dict[str, int]()
    stack = [root] if (root := syntax.tree(name, text)) else []
    while stack:
        node = stack.pop()
        stack += reversed(node.named_children)
        if "identifier" not in node.type or node.type == "property_identifier" or not node.parent:
            continue
        word, parent = (node.text or b"").decode(), node.parent
        is_named = node in (parent.child_by_field_name(field) for field in ("name", "parameter"))
        is_declared = is_named and not parent.type.startswith(("jsx", "generic"))
        if is_declared or _DECLARING.search(parent.type) or node.type.endswith("_pattern"):
            declared.add(word)
        else:
            used.setdefault(word, node.start_point[0] + 1)
    return declared, used
