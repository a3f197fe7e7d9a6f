"""The one place where foreign text is made harmless for a terminal."""

_UNSEEN = [
    *range(0x80, 0xA0),  # C1
    0xAD, 0x61C, 0x180E, 0x200B, 0x200E, 0x200F,  # soft hyphen, zero width, direction marks
    *range(0x2028, 0x202F),  # separators, bidi embeddings and overrides
    *range(0x2060, 0x206A),  # invisible operators, bidi isolates
    0xFEFF,
    *range(0xD800, 0xE000),  # lone surrogates cannot be encoded
    *range(0xE0000, 0xE0080),  # tag characters spell hidden text
]  # fmt: skip
_MARKS = (
    {code: chr(0x2400 + code) for code in range(0x20) if chr(code) not in "\n\t"}
    | {0x7F: "␡"}
    | {code: f"⟨U+{code:04X}⟩" for code in _UNSEEN}
)


def visible(text: str) -> str:
    """Swap controls for marks, character by character, so chunk boundaries cannot matter."""
    return text.translate(_MARKS)


def one_line(text: str, limit: int = 200) -> str:
    """A label: the start of the text, on one line."""
    line = " ".join(text[: limit * 4].split())
    return visible(line if len(line) <= limit else line[: limit - 1] + "…")


def encodable(text: str) -> str:
    """Replace lone surrogates, which JSON escapes and command lines can carry."""
    return text.encode(errors="replace").decode()


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def progress_bar(done: int, total: int) -> str:
    """For bytes, or for a small count of steps. Empty while the total is unknown."""
    if not total:
        return ""
    filled = min(24 * done // total, 24)
    amounts = f"{size(done)} of {size(total)}" if total > 10**6 else f"{100 * done // total}%"
    return f"{'█' * filled}{'░' * (24 - filled)} {amounts}"
