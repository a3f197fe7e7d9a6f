"""`[TOOL_CALLS] [{"name": …}]` and `[TOOL_CALLS]read_file[ARGS]{…}`"""

import re

from workbench.dialects.cursor import Cursor, Reading
from workbench.dialects.draft import CUT_OFF, Draft
from workbench.dialects.formats import json_call

_MARKER = "[TOOL_CALLS]"
_NAME = re.compile(r"([\w.-]+)\s*(?:\[CALL_ID\]\w*)?(?:\[ARGS\])?\s*\{")
_BRACE = re.compile(r"\{")


def read(cursor: Cursor, draft: Draft, alone: bool) -> Reading[bool]:
    if not (yield from cursor.starts(_MARKER)):
        return False
    at = yield from cursor.past_spaces(len(_MARKER))
    if (yield from cursor.peek(at)) in ("[", "{"):
        cursor.take(at)
        yield from json_call.read_calls(cursor, draft, certain=True)
    elif not (yield from read_named(cursor, draft, at)):
        rest = yield from cursor.ahead(re.compile(r"\s"), at)
        if rest != rest.rstrip() or cursor.ended_normally:
            return False
        cursor.take(at + len(rest))
        draft.finish(rest.partition("[")[0], {}, CUT_OFF)
    return True


def read_named(cursor: Cursor, draft: Draft, offset: int = 0) -> Reading[bool]:
    """A tool's name, then its arguments as JSON."""
    found = _NAME.fullmatch((yield from cursor.ahead(_BRACE, offset)))
    if found:
        cursor.take(offset + found.end() - 1)
        yield from json_call.read_arguments(cursor, draft, found[1])
    return found is not None
