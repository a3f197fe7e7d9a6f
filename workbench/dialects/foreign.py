"""Other agents' tools, which models were trained on, as calls of our own."""

import json
import posixpath
import re
from collections.abc import Callable
from functools import lru_cache

from msgspec.structs import replace

from workbench import system
from workbench.dialects.spec import Parameter, Toolset, ToolSpec, is_true
from workbench.edits import escapes, patches, search_replace
from workbench.problem import Problem

Arguments = dict[str, str]
Translation = list[tuple[str, Arguments]]


def _optional(*names: str) -> tuple[Parameter, ...]:
    return tuple(Parameter(name, "value", required=False) for name in names)


_TOOLS = (
    ToolSpec(
        "apply_patch",
        "",
        (Parameter("diff", "text"), Parameter("path", required=False)),
        synonyms="patch patch_file",
    ),
    ToolSpec(
        "str_replace_editor",
        "",
        (
            Parameter("command"),
            Parameter("path"),
            Parameter("content", "file", required=False),
            Parameter("old_string", "text", required=False),
            Parameter("new_string", "text", required=False),
            *_optional("insert_line", "view_range", "replace_all"),
        ),
        synonyms="str_replace_based_edit_tool file_editor text_editor",
    ),
)
# For a tool of ours: more names, and more parameters, which its translation takes away again.
_ADDITIONS = {
    "read_file": ("", _optional("view_range", "offset", "limit")),
    "list_files": ("print_tree", ()),
    "search_files": ("repo_browser.search search_file_content", ()),
    "write_to_file": ("", _optional("append", "mode")),
    "replace_in_file": ("", _optional("dry_run")),
    "replace_definition": ("", (Parameter("diff", "text", required=False),)),
    "delete_file": ("", (Parameter("content", "file", required=False), *_optional("diff", "to"))),
    "execute_command": (
        "exec_command shell_command local_shell run_in_terminal",
        _optional("workdir"),
    ),
}
# By the tool that was called and the one that it became, what the review must say of that.
REPAIRS = {
    ("delete_file", "replace_in_file"): "delete_file came with some text, so only that is removed.",
}
_EDITOR_COMMANDS = {
    "view": "read_file",
    "create": "write_to_file",
    "str_replace": "replace_in_file",
    "insert": "replace_in_file",
}
_SHELL = re.compile(r"(\S*/)?(ba|z|da)?sh -l?c")
_PATCH_COMMAND = re.compile(
    r"""(?sx) \s* (?:cd\ +(?P<folder>[\w./-]+)\ *&&\ *)? apply_?patch \s*
    (?: <<-?\ *['"]?(?P<mark>\w+)['"]?\ *\n (?P<document>.*) \n(?P=mark)
      | (?P<quote>['"]) (?P<quoted>\*\*\*.*) (?P=quote) )"""
)


@lru_cache(4)
def widened(tools: Toolset) -> Toolset:
    """Our tools, with all that is understood besides."""
    specs = []
    for spec in tools.specs:
        names, parameters = _ADDITIONS.get(spec.name, ("", ()))
        more = tuple(p for p in parameters if not spec.parameter(p.name))
        specs.append(
            replace(spec, synonyms=f"{spec.synonyms} {names}", parameters=spec.parameters + more)
        )
    return Toolset([*_TOOLS, *specs])


def translate(tool: str, arguments: Arguments) -> Translation:
    """The calls that one call stands for. Raises a Problem if it stands for none."""
    translator = _TRANSLATORS.get(tool)
    return translator(dict(arguments)) if translator else [(tool, arguments)]


def _editor(arguments: Arguments) -> Translation:
    command = arguments.pop("command", "")
    if command not in _EDITOR_COMMANDS:
        raise Problem(f"The editor has no command {command[:40]!r}.")
    if command == "view" and posixpath.basename(arguments.get("path", "x")) in ("", "."):
        return [("list_files", {"path": arguments["path"]})]
    if command == "insert":
        arguments.pop("old_string", None)
    return translate(_EDITOR_COMMANDS[command], arguments)


def _read(arguments: Arguments) -> Translation:
    span = re.findall(r"-?\d{1,9}", arguments.pop("view_range", ""))
    offset, limit = (re.match(r"\d{1,9}", arguments.pop(key, "")) for key in ("offset", "limit"))
    if offset or limit:
        first = max(int(offset[0]), 1) if offset else 1
        span = [str(first), str(first + int(limit[0]) - 1)] if limit else [str(first)]
    return [("read_file", dict(zip(("start_line", "end_line"), span, strict=False)) | arguments)]


def _write(arguments: Arguments) -> Translation:
    if is_true(arguments, "append") or arguments.get("mode") in ("a", "append"):
        raise Problem("write_to_file cannot append: it takes the file's whole content.")
    arguments.pop("append", None)
    return [("write_to_file", arguments)]


def _delete(arguments: Arguments) -> Translation:
    """A call that also gives some text deletes that text alone, or the rest would be lost."""
    part, diff, to = (arguments.pop(name, "") for name in ("content", "diff", "to"))
    if diff.strip() or to.strip():
        raise Problem(
            "Nothing was deleted. delete_file removes a whole file, and takes only its path. "
            "To remove a part, edit the file. To rename it, use move_file."
        )
    if part.strip():
        return [("replace_in_file", arguments | {"old_string": part, "new_string": ""})]
    return [("delete_file", arguments)]


def _definition(arguments: Arguments) -> Translation:
    is_a_diff = "diff" in arguments and "content" not in arguments
    return _edit(arguments) if is_a_diff else [("replace_definition", arguments)]


def _edit(arguments: Arguments) -> Translation:
    if is_true(arguments, "dry_run"):
        raise Problem("There is no dry run: the user reviews each edit before it is made.")
    arguments.pop("dry_run", None)
    diff = arguments.get("diff", "")
    if search_replace.is_patch(diff) and not escapes.is_one_line(diff):
        return _patch(diff, arguments.get("path", ""))
    return _by_file(arguments) or [("replace_in_file", arguments)]


def _by_file(arguments: Arguments) -> Translation:
    """A list of edits whose entries name their own files."""
    entries, spec = _json_list(arguments.get("diff", "")), _TOOLS[0]
    files: dict[str, list[object]] = {}
    for entry in entries:
        named = spec.bind(entry)[0].get("path") if isinstance(entry, dict) else ""
        files.setdefault(named or arguments.get("path", ""), []).append(entry)
    if "" in files:
        return []
    return [
        ("replace_in_file", arguments | {"path": path, "diff": json.dumps(own, ensure_ascii=False)})
        for path, own in files.items()
    ]


def _apply_patch(arguments: Arguments) -> Translation:
    if escapes.is_one_line(arguments.get("diff", "")) and "path" not in arguments:
        raise Problem("The patch is one line, with \\n where its lines should end.")
    return _edit(arguments)


def _patch(text: str, path: str = "", folder: str = "") -> Translation:
    files, calls = patches.parse(text), Translation()
    if path and len(files) == 1:
        if files[0].path and posixpath.basename(files[0].path) != posixpath.basename(path):
            raise Problem(f"The call is for {path}, but its patch is for {files[0].path}.")
        files[0].path = path
    for file in files:
        if not file.path:
            raise Problem("The patch does not name its file.")
        name = {"path": posixpath.join(folder, file.path)}
        if file.action == "add":
            if calls[-1:] == [("delete_file", name)]:
                calls.pop()  # the two are a rewrite, and are reviewed as one
            calls.append(("write_to_file", name | {"content": file.added}))
        elif file.action == "delete":
            calls.append(("delete_file", name))
        elif file.hunks() or not file.to:
            calls.append(("replace_in_file", name | {"diff": file.text}))
        if file.to and file.to != file.path:
            calls.append(("move_file", name | {"to": posixpath.join(folder, file.to)}))
    return calls


def _command(arguments: Arguments) -> Translation:
    command, folder = arguments.get("command", ""), arguments.pop("workdir", "")
    listed = _json_list(command)
    if words := [str(word) for word in listed]:
        if words[0] in ("apply_patch", "applypatch") and len(words) == 2:
            return _patch(words[1], folder=folder)
        is_script = len(words) == 1 or (len(words) == 3 and _SHELL.fullmatch(" ".join(words[:2])))
        command = words[-1] if is_script else system.quote(words)
    if found := _PATCH_COMMAND.fullmatch(command.rstrip()):
        folder = posixpath.join(folder, found["folder"] or "")
        return _patch(found["document"] or found["quoted"] or "", folder=folder)
    if command and folder not in ("", ".", "./"):
        # `&&` would guard only the first part of a longer script.
        guard = " || exit\n" if re.search(r"[;\n&|]", command) else " && "
        command = f"cd {system.quote([folder])}{guard}{command}"
    return [("execute_command", arguments | {"command": command} if command else arguments)]


def _json_list(text: str) -> list[object]:
    try:
        value = json.loads(text, strict=False) if text.lstrip().startswith("[") else []
    except (ValueError, RecursionError):
        return []
    return list(value)


_TRANSLATORS: dict[str, Callable[[Arguments], Translation]] = {
    "str_replace_editor": _editor,
    "apply_patch": _apply_patch,
    "read_file": _read,
    "write_to_file": _write,
    "replace_in_file": _edit,
    "replace_definition": _definition,
    "delete_file": _delete,
    "execute_command": _command,
}
