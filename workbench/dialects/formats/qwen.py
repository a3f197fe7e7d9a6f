"""`<function=read_file><parameter=path>a.py</parameter></function>`"""

import re

from workbench.dialects import bodies
from workbench.dialects.cursor import ANGLE, Cursor, Reading, Tag, discard
from workbench.dialects.draft import CUT_OFF, Draft
from workbench.dialects.formats import json_call
from workbench.dialects.spec import Parameter

_NAME = re.compile(r"""(?:=|\s+name=)\s*["']?([\w.-]+)["']?\s*""")


def _named(tag: Tag | None, *kinds: str) -> str:
    found = tag and tag.name in kinds and not tag.closing and _NAME.fullmatch(tag.attributes)
    return found[1] if found else ""


def _ends_call(tag: Tag | None) -> bool:
    return bool(tag and tag.closing and tag.name in ("function", "invoke", "tool_call"))


def read(cursor: Cursor, draft: Draft, alone: bool) -> Reading[bool]:
    opener = yield from cursor.tag()
    name = _named(opener, "function", "invoke")
    if not opener or not name:
        return False
    at = yield from cursor.past_spaces(len(opener.text))
    if (yield from cursor.peek(at)) == "{":  # Llama's variant
        cursor.take(at)
        yield from json_call.read_arguments(cursor, draft, name)
        return True
    first = yield from cursor.tag(at)
    if not alone and not _named(first, "parameter") and not _ends_call(first):
        return False
    cursor.take(at)
    spec = draft.tools.find(name)
    draft.begin(spec.name if spec else name)
    written: dict[str, str] = {}
    while (yield from cursor.until(ANGLE, discard)):
        tag = yield from cursor.tag()
        if whole := _ends_call(tag) or bool(_named(tag, "function", "invoke")):
            break
        cursor.take(len(tag.text) if tag else 1)
        if key := _named(tag, "parameter"):
            parameter = spec.parameter(key) if spec else None
            value = yield from _value(cursor, draft, parameter or Parameter(key))
            if value is None:
                break
            if parameter:
                written[parameter.name] = value
    else:
        whole = cursor.ended_normally
    draft.finish(name, bodies.values(spec, written) if spec else {}, "" if whole else CUT_OFF)
    return True


def _value(cursor: Cursor, draft: Draft, parameter: Parameter) -> Reading[str | None]:
    """Up to the `</parameter>` after which the call goes on; None if the text ends first."""
    pieces: list[str] = []
    is_long, depth = parameter.kind in ("file", "text"), 0

    def add(text: str) -> None:
        pieces.append(text)
        draft.grow(parameter.name, text)

    while (yield from cursor.until(ANGLE, add)):
        tag = yield from cursor.tag()
        if tag and tag.closing and tag.name == "parameter":
            at = yield from cursor.past_spaces(len(tag.text))
            following = yield from cursor.tag(at)
            goes_on = _ends_call(following) or _named(following, "parameter", "function")
            if not is_long or (not depth and (goes_on or not (yield from cursor.peek(at)))):
                return "".join(pieces)
            depth = max(depth - 1, 0)
        elif not is_long and (_ends_call(tag) or _named(tag, "parameter")):
            return "".join(pieces)
        elif _named(tag, "parameter") and cursor.previous not in "\"'`":
            depth += 1
        add(cursor.take(1))
    return None
