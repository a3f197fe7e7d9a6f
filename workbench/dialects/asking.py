"""Asking for calls: each dialect's instructions and its way of writing a call, from the specs."""

import json
from typing import Any

from workbench.config import Dialect
from workbench.dialects.formats import source
from workbench.dialects.spec import Call, Parameter, ToolSpec
from workbench.edits.blocks import FORM

_JSON_TYPES = {"integer", "boolean", "object"}


def _listed(spec: ToolSpec) -> list[Parameter]:
    return [parameter for parameter in spec.parameters if parameter.listed]


def instructions(dialect: Dialect, specs: list[ToolSpec], brief: bool = False) -> str:
    if dialect == "native":
        return ""  # the server describes the tools from their schemas
    if brief:
        named = ([p for p in spec.parameters if p.required] or _listed(spec) for spec in specs)
        tools = (
            f"{spec.name}({', '.join(p.name for p in parameters)})"
            for spec, parameters in zip(specs, named, strict=True)
        )
        return f"Tools, written as tags: {' '.join(tools)}"
    lines = [
        "To use a tool, write its name as a tag, with one tag per parameter inside, as in "
        "<read_file><path>a.py</path></read_file>. Then wait for the result. Tools (? = optional):"
    ]
    for spec in specs:
        if dialect == "source" and spec.name == "write_to_file":
            lines.append(
                "source(filename, code): Create or replace a file, one block per file. "
                "Give its complete code, plain or in CDATA."
            )
        else:
            names = ", ".join(p.name + ("" if p.required else "?") for p in _listed(spec))
            lines.append(f"{spec.name}({names}): {spec.about}")
    meanings = {
        p.name: f"{p.name}: {spec.about_parameter(p.name)}"
        for spec in specs
        for p in _listed(spec)
        if not p.required
    }
    return "\n".join([*lines, f"Parameters: {'; '.join(meanings.values())}."])


def schema(spec: ToolSpec) -> dict[str, Any]:
    parameters = {
        "type": "object",
        "properties": {
            p.name: {
                "type": p.kind if p.kind in _JSON_TYPES else "string",
                "description": spec.about_parameter(p.name),
            }
            for p in _listed(spec)
        },
        "required": [p.name for p in _listed(spec) if p.required],
    }
    function = {"name": spec.name, "description": spec.about, "parameters": parameters}
    return {"type": "function", "function": function}


def json_arguments(spec: ToolSpec, call: Call) -> dict[str, Any]:
    arguments: dict[str, Any] = dict(call.arguments)
    for parameter in spec.parameters:
        if parameter.kind in _JSON_TYPES and parameter.name in arguments:
            try:
                arguments[parameter.name] = json.loads(arguments[parameter.name])
            except (ValueError, RecursionError):
                continue
    return arguments


def written(dialect: Dialect, call: Call) -> str:
    """A call as a text dialect asks for it."""
    arguments, tool = call.arguments, call.tool
    if dialect == "source" and tool == "write_to_file":
        path = arguments["path"]
        tool, arguments = (
            "source",
            {"filename": path, "code": source.encoded(arguments["content"], path)},
        )
    lines = [f"<{tool}>"]
    for name, value in arguments.items():
        is_block = name in ("content", "code", "diff")
        value = "\n" + value.removesuffix("\n") + "\n" if is_block else value
        lines.append(f"<{name}>{value}</{name}>")
    return "\n".join([*lines, f"</{tool}>"])


def form(dialect: Dialect, spec: ToolSpec) -> str:
    """The shape of a call, for a model that got it wrong."""
    arguments = {p.name: FORM if p.name == "diff" else "…" for p in _listed(spec) if p.required}
    if dialect == "native":
        return f"{spec.name} with {json.dumps(arguments, ensure_ascii=False)}"
    return written(dialect, Call("", spec.name, arguments))
