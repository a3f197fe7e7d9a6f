"""What the supervisor is told."""

import marshal
import os
from typing import NamedTuple

STOPPED = "Stopped: "  # This starts its last line, when it has ended a command at a limit.


class Orders(NamedTuple):
    words: list[str]
    variables: dict[str, str]
    folder: str  # in which the command starts
    own: str  # a private folder for this command
    max_memory: int
    max_processes: int
    network: bool = False
    is_filtered: bool = False  # The rest is for Linux, where the supervisor filters system calls.
    has_namespaces: bool = False  # Bubblewrap gives it processes and a loopback of its own.
    overlay: str = ""  # where one is mounted
    # The rest is for Landlock.
    readable: list[str] = []
    listable: list[str] = []
    writable: list[str] = []
    hidden: list[str] = []  # within what is writable, where Landlock can make no exception
    read_only: list[str] = []  # the same
    stand_in: str = ""  # the file that is read in place of a hidden one

    def save(self) -> str:
        with open(path := os.path.join(self.own, "orders"), "wb") as file:
            marshal.dump(tuple(self), file)
        return path


def take(path: str) -> Orders:
    with open(path, "rb") as file:
        os.unlink(path)
        return Orders(*marshal.load(file))
