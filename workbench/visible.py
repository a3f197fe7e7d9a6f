"""The one place where foreign text is made harmless for a terminal."""

import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

# Controls, lone surrogates, and all that Unicode lets a display ignore.
_UNSEEN = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f"
    r"\u200b-\u200f\u2028-\u202e\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0"
    r"\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_JOINING_SCRIPTS = "Arab Syrc Nkoo Mong Deva Beng Guru Gujr Orya Taml Telu Knda Mlym Sinh Mymr Khmr"
_FLAGS = ("gbeng", "gbsct", "gbwls")


@cache
def _spelling() -> "regex.Pattern[str]":
    """The places where an unseen character is a part of ordinary writing."""
    import regex

    scripts = "".join(rf"\p{{scx={script}}}" for script in _JOINING_SCRIPTS.split())
    letter = rf"[[{scripts}]&&[\p{{L}}\p{{M}}]&&\P{{DI}}]"
    tags = ("".join(chr(0xE0000 + ord(c)) for c in f"{flag}\x7f") for flag in _FLAGS)
    places = [
        r"(?<=\p{Extended_Pictographic}[\ufe0f\p{Emoji_Modifier}]?)\u200d"
        r"(?=\p{Extended_Pictographic})",
        r"(?<=\p{Extended_Pictographic})[\ufe0e\ufe0f]",
        r"(?<=[0-9#*])\ufe0f(?=\u20e3)",
        rf"(?<=\U0001f3f4)(?:{'|'.join(tags)})",
        rf"(?<={letter})[\u200c\u200d](?![\w--{letter}])",
        rf"(?<=[\p{{L}}\p{{N}})»])\u200c(?={letter})",  # a Persian ending on a foreign word
        r"(?<=\p{Han})[\ufe00-\ufe02\U000e0100-\U000e011f]",
        r"(?<=[\p{Mongolian}&&\p{L}])[\u180b-\u180f]",
    ]
    return regex.compile("|".join(places), regex.VERSION1)


def unseen(text: str) -> list[int]:
    """Where the text has a character that acts on a terminal, or shows as nothing."""
    found = [match.start() for match in _UNSEEN.finditer(text)]
    if all(text[at] < "\u180b" for at in found):
        return found
    ordinary = {at for match in _spelling().finditer(text) for at in range(*match.span())}
    return [at for at in found if at not in ordinary]


def mark(character: str) -> str:
    code = ord(character)
    return chr(0x2400 + code) if code < 0x20 else "␡" if code == 0x7F else f"⟨U+{code:04X}⟩"


def visible(text: str) -> str:
    """Swap what is unseen for marks. Text that comes in chunks can only get more of them."""
    pieces, done = [], 0
    for at in unseen(text):
        pieces += [text[done:at], mark(text[at])]
        done = at + 1
    return "".join([*pieces, text[done:]])


def one_line(text: str, limit: int = 200) -> str:
    """A label: the start of the text, on one line."""
    line = " ".join(text[: limit * 4].split())
    return visible(line if len(line) <= limit else line[: limit - 1] + "…")


def encodable(text: str) -> str:
    """Replace lone surrogates, which JSON escapes and command lines can carry."""
    return text.encode(errors="replace").decode()


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int = 20) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def size(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def progress_bar(done: int, total: int) -> str:
    """For bytes, or for a small count of steps. Empty while the total is unknown."""
    if not total:
        return ""
    filled = min(24 * done // total, 24)
    amounts = f"{size(done)} of {size(total)}" if total > 10**6 else f"{100 * done // total}%"
    return f"{'█' * filled}{'░' * (24 - filled)} {amounts}"


def table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
