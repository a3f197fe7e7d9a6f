"""Worked examples, shown as real turns. Their names are odd, so that no task can share them."""

from workbench.agent.events import Attachment, Reply, ToolResult, UserMessage
from workbench.agent.history import Entry
from workbench.dialects.spec import Call

_BEFORE = 'def zorp():\n    return "moon"\n'
_AFTER = 'def zorp():\n    return "moon"\n\n\ndef blip(n):\n    return zorp() * n\n'


def turns() -> list[Entry]:
    call = Call("example01", "write_to_file", {"path": "zorp_demo.py", "content": _AFTER})
    return [
        UserMessage(
            "",
            "",
            "Add blip(n), which repeats zorp() n times, to zorp_demo.py.",
            (Attachment("zorp_demo.py", _BEFORE),),
        ),
        Reply("", (call,)),
        ToolResult(call.id, call.tool, True, "Saved zorp_demo.py.", "done", "zorp_demo.py"),
        Reply("", ("I added `blip`.",)),
    ]
