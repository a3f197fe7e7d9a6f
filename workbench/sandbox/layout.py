"""All that one sealed command is given, and the mechanisms that can put that into force."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from workbench.sandbox.reach import Reach
from workbench.sandbox.supervisor.orders import Orders
from workbench.sandbox.views import ScratchView


@dataclass(frozen=True, slots=True)
class SealLayout:
    reach: Reach
    view: ScratchView | None  # None for a command that is confined to the real project
    copy: Path | None  # that holds the view's files, unless an overlay does
    stand_ins: dict[Path, Path]  # for each `.git`, the folder to show in its place
    caches: list[Path]  # to be written
    own: Path  # a private folder for this command
    max_bytes: int  # of its temporary files

    @property
    def stand_in(self) -> Path:
        """The file that is shown in place of a secret one."""
        return self.own / "hidden"


class Mechanism(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def uses_a_copy(self) -> bool: ...

    @property
    def can_mount(self) -> bool:
        """Whether a view appears at the project's own path."""

    def orders(self, layout: SealLayout, plain: Orders) -> Orders:
        """`plain` would run the command with its limits, but unsealed."""


def texts(paths: Iterable[Path]) -> list[str]:
    return sorted(map(str, paths))
