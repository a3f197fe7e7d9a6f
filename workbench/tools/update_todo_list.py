import json
import re
from collections.abc import Iterable
from contextlib import suppress

from workbench.dialects.spec import Parameter, ToolSpec
from workbench.problem import Problem
from workbench.tools.tool import Arguments, Result, Status, Todo, Tool, ToolAccess
from workbench.visible import encodable, one_line

MAX_ITEMS = 50
_ITEM = re.compile(r"\s*(?:[-*+]\s+|\d+[.)]\s+|-(?=\[))?(?:\[(.?)\]\s*)?(.*)")
_MARKS: dict[Status, str] = {"pending": " ", "in_progress": "-", "completed": "x"}
_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("x", "✓", "✔", "completed", "complete", "done"), "completed"),
    **dict.fromkeys(("-", "~", ">", "/", "in_progress", "in-progress", "doing"), "in_progress"),
}


def plan(arguments: Arguments, access: ToolAccess) -> Result:
    items = tuple(item for item in _items(arguments["todos"]) if item.text)
    if len(items) > MAX_ITEMS:
        raise Problem(f"A to-do list can have {MAX_ITEMS} items. Send fewer, larger ones.")
    done = sum(item.status == "completed" for item in items)
    left = [item for item in items if item.status != "completed"]
    now = next((item for item in left if item.status == "in_progress"), left[0] if left else None)
    following = f" Now: {now.text}" if now else ""
    return Result(f"The user sees the list: {done} of {len(items)} done.{following}", todo=items)


def written(items: Iterable[Todo]) -> str:
    return "\n".join(f"- [{_MARKS[item.status]}] {item.text}" for item in items)


def _items(text: str) -> list[Todo]:
    """A checklist, or the JSON list that models learnt from other agents."""
    listed: list[object] = [line for line in text.splitlines() if not line.startswith(("#", "```"))]
    with suppress(ValueError, RecursionError):
        if isinstance(decoded := json.loads(text), list):
            listed = decoded
    return [_item(item) for item in listed]


def _item(item: object) -> Todo:
    if isinstance(item, dict):
        keys = ("content", "text", "step", "task", "title", "description")
        mark, text = item.get("status"), next((item[key] for key in keys if key in item), "")
    else:
        found = _ITEM.match(str(item))
        mark, text = found.groups() if found else ("", "")
    return Todo(one_line(encodable(str(text)), 200), _STATUSES.get(str(mark).lower(), "pending"))


TOOL = Tool(
    ToolSpec(
        "update_todo_list",
        "For a long task: [ ] open, [-] doing, [x] done.",
        (Parameter("todos", "text"),),
        synonyms="todo_write write_todos update_todos",
        advanced=True,
    ),
    plan,
    "read",
)
