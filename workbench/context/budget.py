"""Counting tokens without a tokenizer: an estimate, corrected by the server's own counts."""

import msgspec

from workbench.models.chat import Message, Request

_PER_MESSAGE = 5
_PER_IMAGE = 800
_MAX_RESERVE = 8192


def room(window: int) -> int:
    """The tokens that a prompt may take. The rest is for the reply."""
    return window - min(window // 4, _MAX_RESERVE)


class Meter:
    """ASCII and other text have a rate each: a Japanese letter costs several English ones."""

    def __init__(self) -> None:
        self._narrow, self._wide = 0.3, 1.2

    def of_text(self, text: str) -> int:
        narrow, wide = _letters(text)
        return round(narrow * self._narrow + wide * self._wide)

    def of_messages(self, messages: list[Message]) -> int:
        return self.of_text(_text(messages)) + _overhead(messages)

    def of_request(self, request: Request) -> int:
        return self.of_messages(request.messages) + self.of_text(_schemas(request))

    def bytes_for(self, tokens: float) -> int:
        """How many bytes of any text surely fit in so many tokens."""
        return int(tokens / max(self._narrow, self._wide / 3, 1 / 3))

    def calibrate(self, request: Request, counted: int) -> None:
        narrow, wide = _letters(_text(request.messages) + _schemas(request))
        rest = counted - _overhead(request.messages)
        if rest <= 0:
            return
        if wide * self._wide > 0.1 * rest:
            self._wide = min(max((rest - narrow * self._narrow) / wide, 0.4), 4)
        # The bounds guard against a server that leaves cached tokens out of its count.
        self._narrow = min(max((rest - wide * self._wide) / narrow, 0.2), 1)

    def overflowed(self, request: Request) -> None:
        """The server refused the request as too long, so it is at least a whole window."""
        factor = max(1.1 * request.window / self.of_request(request), 1.15)
        self._narrow *= factor
        self._wide *= factor


def _letters(text: str) -> tuple[int, int]:
    narrow = len(text.encode("ascii", "ignore"))
    return narrow, len(text) - narrow


def _text(messages: list[Message]) -> str:
    return "".join(
        m.content + m.thinking + (msgspec.json.encode(m.calls).decode() if m.calls else "")
        for m in messages
    )


def _schemas(request: Request) -> str:
    return msgspec.json.encode(request.tools).decode()


def _overhead(messages: list[Message]) -> int:
    return sum(_PER_MESSAGE + _PER_IMAGE * len(message.images) for message in messages)
