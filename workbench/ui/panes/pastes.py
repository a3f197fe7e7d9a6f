"""Long pastes, which stand in the prompt as a label until the message is sent."""

import re

from workbench.visible import counted

_LINES = 10
_CHARACTERS = 1000
_LABEL = re.compile(r"⟨paste \d+: [\d,]+ \w+⟩")


class Pastes:
    def __init__(self) -> None:
        self._texts: dict[str, str] = {}  # kept after sending, since undo can bring a label back

    def folded(self, text: str) -> str:
        lines = text.strip().count("\n") + 1
        if lines <= _LINES and len(text) <= _CHARACTERS:
            return text
        size = counted(lines, "line") if lines > 1 else counted(len(text), "character")
        known = (label for label, pasted in self._texts.items() if pasted == text)
        label = next(known, f"⟨paste {len(self._texts) + 1}: {size}⟩")
        self._texts[label] = text
        return label

    def unfolded(self, text: str) -> str:
        return _LABEL.sub(lambda label: self._texts.get(label[0], label[0]), text)

    def around(self, line: str, column: int) -> tuple[int, int]:
        """The span of the label that a place is strictly inside, or else that place alone."""
        for label in _LABEL.finditer(line):
            if label.start() < column < label.end() and label[0] in self._texts:
                return label.span()
        return column, column
