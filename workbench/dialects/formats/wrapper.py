"""`<tool_call>…</tool_call>` and its like, round JSON or another format."""

import re

from workbench.dialects import markers
from workbench.dialects.cursor import ANGLE, Cursor, Reading, discard
from workbench.dialects.draft import CUT_OFF, Draft
from workbench.dialects.formats import json_call, mistral

_JSON_FENCE = re.compile(r"`{3}\w*\s")


def read(cursor: Cursor, draft: Draft, alone: bool) -> Reading[bool]:
    tag = yield from cursor.tag()
    if not tag or tag.closing or tag.name not in markers.WRAPPERS:
        return False
    at = yield from cursor.past_spaces(len(tag.text))
    if (yield from cursor.peek(at)) == "`" and (
        fence := _JSON_FENCE.fullmatch((yield from cursor.ahead(re.compile(r"\s"), at)))
    ):
        at = yield from cursor.past_spaces(at + fence.end())
    first, inner = (yield from cursor.peek(at)), (yield from cursor.tag(at))
    if (
        inner
        and not inner.closing
        and (
            inner.name in ("function", "invoke", "source", *markers.WRAPPERS)
            or draft.tools.find(inner.name)
        )
    ):
        cursor.take(at)
        cursor.line_start = True  # the format inside reads the call
        return True
    if tag.name == "tools" and first != "{":  # other XML has this tag too
        return False
    if first in ("{", "["):
        cursor.take(at)
        yield from json_call.read_calls(cursor, draft, certain=True)
        if (yield from cursor.skip_spaces()) == "`" and (yield from cursor.starts("```")):
            cursor.take(3)
        return True
    if not alone or (yield from cursor.peek(len(tag.text))) == " ":
        return False
    cursor.take(at)
    if not (yield from mistral.read_named(cursor, draft)):
        while (yield from cursor.until(ANGLE, discard)) and not (
            yield from cursor.starts(f"</{tag.name}>")
        ):
            cursor.take(1)
        closed = yield from cursor.peek()
        draft.finish("", {}, "The call could not be read." if closed else CUT_OFF)
    return True
