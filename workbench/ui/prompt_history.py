"""What was typed in this workspace, kept from one start to the next."""

from pathlib import Path

from workbench import storage
from workbench.problem import Problem

KEPT = 200
_MAX_CHARACTERS = 10_000


class _Typed(storage.Stored):
    messages: list[str] = []


class PromptHistory:
    def __init__(self, root: Path) -> None:
        self._file = storage.project_folder(root) / "typed.json"

    def load(self) -> list[str]:
        try:
            return storage.load(self._file, _Typed).messages
        except Problem:  # a convenience must not stop the app
            return []

    def add(self, text: str) -> None:
        if len(text) <= _MAX_CHARACTERS:
            messages = [message for message in self.load() if message != text]
            storage.save(self._file, _Typed(messages=[*messages, text][-KEPT:]))
