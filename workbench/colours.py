"""The colours in a command's output, which are the only escapes that keep their effect."""

import re

from workbench.visible import visible

RESET = "\x1b[0m"
# Programs send "erase to the line's end" and "use ASCII" with their colours. Those two are dropped.
_ESCAPE = re.compile(r"\x1b(?:\[([0-9;]{0,60})m|\[0?K|\(B)")
_UNFINISHED = re.compile(r"\x1b(?:\[[0-9;]{0,60}|\()?\Z")
_CODE = re.compile(r"[34]8;5;\d{1,3}|[34]8;2(?:;\d{1,3}){3}|\d+")
_HIDING = ("5", "6", "8", "38", "48")  # blink, conceal, and a colour that is not whole


def coloured(text: str) -> str:
    """As `visible`, but for the colours."""
    pieces, done = [], 0
    for escape in _ESCAPE.finditer(text):
        pieces.append(visible(text[done : escape.start()]))
        done = escape.end()
        if escape[1] is not None:
            codes = _CODE.findall(escape[1]) or ["0"]
            pieces += [f"\x1b[{code}m" for code in codes if code.lstrip("0") not in _HIDING]
    return "".join([*pieces, visible(text[done:])])


def uncoloured(text: str) -> str:
    return visible(_ESCAPE.sub("", text))


def finished(text: str) -> tuple[str, str]:
    """A chunk of output, and the start of an escape at its end that must wait for the next."""
    found = _UNFINISHED.search(text)
    at = found.start() if found else len(text)
    return text[:at], text[at:]
