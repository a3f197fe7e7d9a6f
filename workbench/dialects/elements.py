"""Reading a call that has one XML-like element per parameter. It is not XML: bodies are literal."""

import re
from dataclasses import dataclass

from workbench.dialects import bodies, markers
from workbench.dialects.cursor import ANGLE, Cursor, Reading, Tag, discard
from workbench.dialects.parsed_reply import CUT_OFF, ParsedReply
from workbench.dialects.spec import Parameter, ToolSpec

SOURCE_TAG = "source"
_ATTRIBUTE = re.compile(r"""(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_LABEL_END = re.compile(r"[^\w]")
_LINE_OR_TAG = re.compile(r"[<\n]")
_SOLID_OR_NEWLINE = re.compile(r"[\S\n]")
_HELD_LIMIT = 100


def spec_for(tag: Tag, parsed: ParsedReply) -> ToolSpec | None:
    return parsed.tools.find("write_to_file" if tag.name == SOURCE_TAG else tag.name)


def opens_call(cursor: Cursor, parsed: ParsedReply, tag: Tag) -> Reading[bool]:
    """A tool's tag is a call only when a parameter follows. Alone, it is a mention."""
    spec = None if tag.closing else spec_for(tag, parsed)
    if not spec:
        return False
    # HTML has a <source src=…> of its own.
    if any(spec.parameter(key) and key != "src" for key, *_ in _ATTRIBUTE.findall(tag.attributes)):
        return True
    at = yield from cursor.past_spaces(len(tag.text))
    if following := (yield from cursor.tag(at)):
        plain_word = "_" not in tag.name  # such as <source> or <edit>, which other XML has too
        if following.closing:
            return following.name == tag.name and not plain_word
        return not plain_word or spec.parameter(following.name) is not None
    return (yield from _label(cursor, spec, at)) is not None


def _label(cursor: Cursor, spec: ToolSpec, offset: int = 0) -> Reading[str | None]:
    """A weak model writes `path:` where it was shown `<path>`."""
    word = yield from cursor.ahead(_LABEL_END, offset)
    return word[:-1] if word.endswith(":") and spec.parameter(word[:-1]) else None


@dataclass(slots=True)
class _End:
    """A place where a body may end, as a count of pieces."""

    at: int
    free: bool  # it closes no opening tag within the body
    inline: bool


class _Body:
    """A long value as it arrives, and the places where it could end."""

    def __init__(self, parsed: ParsedReply, parameter: Parameter, block: bool) -> None:
        self.parameter = parameter
        self.block = block  # it starts on a line of its own, so its closing tag should too
        self.pieces: list[str] = []
        self.depth = 0
        self.nested_calls = 0
        self.thinking_tags: list[bool] = []
        self.fallback: _End | None = None  # for when the call's closing tag never comes
        self._last: _End | None = None
        self._draft = parsed
        self._shown = 0

    def add(self, text: str) -> None:
        self.pieces.append(text)
        # What follows a closing tag is shown only once it proves to be text.
        if not self._last or len(self.pieces) - self._shown > _HELD_LIMIT:
            self._draft.grow(self.parameter.name, "".join(self.pieces[self._shown :]))
            self._shown = len(self.pieces)

    def close_parameter(self, line_start: bool, ends_line: bool) -> None:
        self._last = _End(len(self.pieces), self.depth == 0, self.block and not line_start)
        self.depth = max(self.depth - 1, 0)
        if self._last.free and ends_line:
            self.fallback = self._last

    def close_call(self, line_start: bool, ends_line: bool) -> _End | None:
        """Where the body ends, if this closing tag is the call's own."""
        last, self._last = self._last, None
        plausible = last and (last.free or not self.nested_calls) and (ends_line or not last.inline)
        if last and plausible:
            _, left_over = bodies.elements("".join(self.pieces[last.at + 1 :]))
            if not left_over.strip():
                return last
        if (
            not (self.fallback or self.nested_calls)
            and ends_line
            and (line_start or not self.block)
        ):
            self.fallback = _End(len(self.pieces), False, False)
        self.nested_calls = max(self.nested_calls - 1, 0)
        return None


class ElementCall:
    def __init__(self, cursor: Cursor, parsed: ParsedReply, spec: ToolSpec, opener: Tag) -> None:
        self._cursor, self._draft, self._spec, self._opener = cursor, parsed, spec, opener
        self.written: dict[str, str] = {}
        self._ignored: list[str] = []
        self._whole = False
        self._was_thinking = False
        self._left_over = ""  # prose that was read while looking for the end

    def read(self, bare: Parameter | None = None) -> Reading[None]:
        """Read from the opening tag on. With `bare`, the call's whole text is that parameter."""
        cursor = self._cursor
        cursor.take(len(self._opener.text))
        self._draft.begin(self._spec.name)
        # `<write_to_file for 'a.py'>` copies the heading that we put on a result.
        attributes = re.sub(r"^ for (?=['\"])", " path=", self._opener.attributes)
        for key, double, single in _ATTRIBUTE.findall(attributes):
            self._set(key, double or single)
        if self._opener.empty:
            self._whole = True
        elif bare:
            yield from self._body(bare, self._opener.name)
        else:
            yield from self._parameters()

    def finish(self, arguments: dict[str, str], warning: str = "") -> None:
        if self._was_thinking:
            self._draft.rethink()
            return
        fault = "" if self._whole else CUT_OFF
        self._draft.finish(self._spec.name, arguments, fault, warning, self._ignored)
        if self._left_over.strip():
            self._draft.say(self._left_over)

    def _parameters(self) -> Reading[None]:
        cursor = self._cursor
        while (yield from cursor.skip_spaces()):
            tag = yield from cursor.tag()
            if tag and tag.closing and tag.name in markers.THINKING_TAGS:
                return
            if tag and self._closes_call(tag):
                cursor.take(len(tag.text))
                self._whole = True
                return
            if tag and not self._spec.parameter(tag.name):
                self._whole = yield from opens_call(cursor, self._draft, tag)
                if self._whole:
                    return
            name = tag.name if tag else (yield from _label(cursor, self._spec))
            missing = self._spec.missing(self.written)
            if name is None and not missing and (yield from cursor.peek()) != "<":
                self._whole = True  # the closing tag was forgotten, and prose follows
                return
            if name is None and self._opener.attributes and missing and missing[0].kind != "line":
                yield from self._body(missing[0], self._opener.name)
                return
            if name is None:
                cursor.take(1)
                yield from cursor.until(ANGLE, discard)
                continue
            cursor.take(len(tag.text) if tag else len(name) + 1)
            parameter = self._spec.parameter(name)
            if tag and (tag.closing or tag.empty):
                if tag.empty:
                    self._set(name, "")
            elif parameter and parameter.kind in ("text", "file", "object"):
                yield from self._body(parameter, name.lower())
                return
            elif not (yield from self._short_value(name, labelled=not tag)):
                return
        self._whole = cursor.ended_normally

    def _closes_call(self, tag: Tag) -> bool:
        return tag.closing and spec_for(tag, self._draft) is self._spec

    def _set(self, name: str, text: str) -> None:
        if parameter := self._spec.parameter(name):
            self.written.setdefault(parameter.name, text)
        else:
            self._ignored.append(name)

    def _short_value(self, name: str, labelled: bool) -> Reading[bool]:
        cursor, parameter = self._cursor, self._spec.parameter(name)
        pieces: list[str] = []

        def add(text: str) -> None:
            pieces.append(text)
            if parameter:
                self._draft.grow(parameter.name, text)

        while stop := (yield from cursor.until(_LINE_OR_TAG if labelled else ANGLE, add)):
            tag = yield from cursor.tag()
            if stop == "\n" or (tag and (tag.closing or self._spec.parameter(tag.name))):
                self._set(name, "".join(pieces))
                return True
            add(cursor.take(1))
        return False

    def _body(self, parameter: Parameter, name: str) -> Reading[None]:
        """Read a long value, which may hold look-alikes of its tags, and the rest of the call."""
        cursor, parsed = self._cursor, self._draft
        body = _Body(parsed, parameter, block=(yield from cursor.peek()) in ("\n", "\r"))
        while (yield from cursor.until(ANGLE, body.add)):
            tag, line_start = (yield from cursor.tag()), cursor.line_start
            end = None
            if tag and tag.closing and (tag.name == name or self._closes_call(tag)):
                following = yield from cursor.ahead(_SOLID_OR_NEWLINE, len(tag.text))
                ends_line = following.strip() in ("", "<")
                if tag.name == name:
                    body.close_parameter(line_start, ends_line)
                if self._closes_call(tag) and (end := body.close_call(line_start, ends_line)):
                    cursor.take(len(tag.text))
            elif tag and tag.name in markers.THINKING_TAGS:
                body.thinking_tags.append(tag.closing and line_start)
            elif tag and tag.name == name:
                body.depth += 1
            elif tag and (yield from opens_call(cursor, parsed, tag)):
                if body.thinking_tags == [True] and line_start and not parsed.has_thought:
                    self._was_thinking = True  # a parsed, in thinking that the template opened
                    return
                end = body.fallback if line_start or not body.block else None
                body.nested_calls += spec_for(tag, parsed) is self._spec
            if end:
                self._end(body, end)
                return
            body.add(cursor.take(len(tag.text) if tag else 1))
        if body.fallback and cursor.ended_normally:
            self._end(body, body.fallback)

    def _end(self, body: _Body, end: _End) -> None:
        text = "".join(body.pieces[: end.at])
        if not end.free:  # the parameter may have been closed under another of its names
            start, _, line = text.rstrip().rpartition("\n")
            wrong = bodies.ELEMENT.fullmatch(line)
            if wrong and self._spec.parameter(wrong[2]) and f"<{wrong[2]}" not in start:
                text = start + "\n"
        self._set(body.parameter.name, text)
        found, self._left_over = bodies.elements("".join(body.pieces[end.at + 1 :]))
        for name, value in found:
            self._set(name, value)
        unclosed = bodies.ELEMENT.match(self._left_over)
        self._whole = not (unclosed and self._spec.parameter(unclosed[2]))
