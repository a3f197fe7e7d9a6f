"""An MCP server's tools and results, as the model reads them."""

import json
from typing import TYPE_CHECKING, Any

from workbench.visible import one_line

if TYPE_CHECKING:
    from mcp import Tool
    from mcp.types import CallToolResult

_MAX_DESCRIBED = 60
_MAX_NAMED = 200


def of_tools(tools: list["Tool"]) -> list[str]:
    lines = [_signature(tool) for tool in tools[:_MAX_DESCRIBED]]
    if named := tools[_MAX_DESCRIBED:_MAX_NAMED]:
        lines.append("Also: " + ", ".join(tool.name for tool in named))
    if len(tools) > _MAX_NAMED:
        lines.append(f"({len(tools) - _MAX_NAMED} more are not listed.)")
    return lines


def _signature(tool: "Tool") -> str:
    needed = tool.input_schema.get("required", [])
    names = (n if n in needed else f"{n}?" for n in tool.input_schema.get("properties", {}))
    return f"{tool.name}({', '.join(names)}): {one_line(tool.description or '', 90)}"


def of_result(result: "CallToolResult") -> str:
    if text := of_contents(result.content):
        return text
    if result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return (
        "(The tool failed, and gave no reason.)" if result.is_error else "(Done, with no output.)"
    )


def of_contents(contents: list[Any]) -> str:
    return "\n".join(filter(None, (_part(getattr(c, "resource", c)) for c in contents)))


def _part(part: Any) -> str:
    if getattr(part, "type", "") == "resource_link":
        about = f": {part.description}" if part.description else ""
        return f"resource {part.uri} ({part.name}){about}"
    if hasattr(part, "text"):
        return str(part.text)
    where = f" at {part.uri}" if hasattr(part, "uri") else ""
    return f"({getattr(part, 'mime_type', None) or 'binary'} content{where}, not shown)"
