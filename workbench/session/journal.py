"""A conversation on disk: a versioned header, then one event a line, only ever appended."""

import os
import time
from dataclasses import dataclass
from datetime import datetime
from io import FileIO
from pathlib import Path

import msgspec

from workbench import storage, system
from workbench.events import Journalled, UserMessage, new_id
from workbench.problem import Problem, nearest
from workbench.visible import one_line

FORMAT = 1
_decoder: msgspec.json.Decoder[Journalled] = msgspec.json.Decoder(Journalled)


class Header(msgspec.Struct, tag="journal", tag_field="type"):
    version: int
    title: str


@dataclass(frozen=True, slots=True)
class Listing:
    id: str
    changed: datetime
    title: str

    def __str__(self) -> str:
        return f"{self.id}  {self.changed:%Y-%m-%d %H:%M}  {self.title}"


def _folder(root: Path) -> Path:
    return storage.project_folder(root) / "conversations"


def listings(root: Path) -> list[Listing]:
    """This workspace's conversations, the latest first."""
    found = []
    for path in _folder(root).glob("*.jsonl"):
        with path.open("rb") as file:
            try:
                header = msgspec.json.decode(file.readline(), type=Header)
            except (msgspec.DecodeError, UnicodeError):
                continue
        found.append(Listing(path.stem, datetime.fromtimestamp(path.stat().st_mtime), header.title))
    return sorted(found, key=lambda listing: listing.changed, reverse=True)


class Journal:
    """Nothing reaches the disk until the user has said something."""

    def __init__(self, root: Path) -> None:
        self.path = _folder(root) / f"{time.strftime('%Y%m%d')}-{new_id()}.jsonl"
        self._root = root
        self._file: FileIO | None = None
        self._unwritten = bytearray()
        self._has_header = False

    def resume(self, name: str) -> tuple[list[Journalled], int]:
        """Go on with an earlier conversation. Returns its events and the count of damaged lines."""
        known = [listing.id for listing in listings(self._root)]
        if name not in known:
            raise Problem(f"There is no conversation {name} here. {nearest(name, known[:5])}")
        path = _folder(self._root) / f"{name}.jsonl"
        file = FileIO(path, "a")
        ours = system.try_lock(file.fileno())
        data = path.read_bytes()
        header, *lines, torn = data.split(b"\n") if b"\n" in data else (data, b"")
        try:
            storage.check_version(path, msgspec.json.decode(header, type=Header).version, FORMAT)
        except Problem:
            file.close()
            raise
        events = []
        for line in lines:
            try:
                events.append(_decoder.decode(line))
            except (msgspec.DecodeError, UnicodeError):
                continue
        self._has_header = True
        if ours:
            file.truncate(len(data) - len(torn))
            self.path, self._file = path, file
        else:  # another instance is writing it, so this one goes on in a copy
            file.close()
            self._unwritten += data.removesuffix(torn)
        return events, sum(map(bool, lines)) - len(events)

    def append(self, event: Journalled) -> None:
        """After an OSError the event is still held, and is written with the next one."""
        self._unwritten += msgspec.json.encode(event) + b"\n"
        if isinstance(event, UserMessage) and not self._has_header:
            self._unwritten[:0] = (
                msgspec.json.encode(Header(FORMAT, one_line(event.text, 80))) + b"\n"
            )
            self._has_header = True
        if not self._has_header:
            return
        if not self._file:
            self.path.parent.mkdir(exist_ok=True)
            self._file = FileIO(self.path, "a")
            system.try_lock(self._file.fileno())
        while self._unwritten:
            del self._unwritten[: os.write(self._file.fileno(), self._unwritten)]

    def close(self) -> None:
        if self._file:
            self._file.close()
