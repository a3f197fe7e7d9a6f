"""What a checker finds, and which of it a change is to blame for."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct


class Place(Struct, frozen=True, order=True):
    path: str
    line: int  # counted from 1, in the file as it is after the change


class Opening(Struct, frozen=True):
    """Something that the seal hides and that the tests seem to need."""

    kind: Literal["path", "variable"]
    name: str


class Finding(Struct, frozen=True):
    path: str
    line: int
    message: str
    checker: str
    severity: str = ""  # for a model's finding: high, medium or low

    @property
    def rated(self) -> str:
        return f"[{self.severity}] {self.message}" if self.severity else self.message

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}: " if self.path else ""
        return f"{place}{self.message} ({self.checker})"


def new_among(
    after: list[Finding], before: list[Finding], changed_lines: Mapping[str, set[int]]
) -> list[Finding]:
    """Lines move, so findings are matched by their words. Of twins, the one in a change is new."""

    def key(finding: Finding) -> tuple[str, str]:
        return finding.path, re.sub(r"\b\d+\b", "", finding.message)

    old, new = Counter(map(key, before)), []
    for finding in sorted(after, key=lambda f: f.line in changed_lines.get(f.path, ())):
        old[key(finding)] -= 1
        if old[key(finding)] < 0:
            new.append(finding)
    return sorted(new, key=lambda finding: (finding.path, finding.line))
