"""Landlock, by which a process limits the files that it and its children can open."""

import os
import stat
import struct

from workbench.sandbox.supervisor import kernel
from workbench.sandbox.supervisor.orders import Orders

# The first version that guards against truncating, from Linux 6.2. Nothing newer is used, so the
# seal is the same on every kernel that has it.
NEEDED_VERSION = 3
_EXECUTE, _WRITE, _READ, _LIST, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_MAKE_DEVICES = 1 << 6 | 1 << 11
_ALL = (1 << 15) - 1
_OF_FILES = _EXECUTE | _WRITE | _READ | _TRUNCATE
_DEVICES = ("null", "zero", "full", "random", "urandom", "ptmx", "tty")


def version() -> int:
    try:
        return kernel.call("landlock_create_ruleset", 0, 0, 1)
    except OSError:
        return 0


def restrict(orders: Orders) -> None:
    rules = kernel.call("landlock_create_ruleset", struct.pack("Q", _ALL), 8, 0)
    for paths, rights in (
        (orders.readable, _EXECUTE | _READ | _LIST),
        (orders.listable, _LIST),
        (orders.writable, _ALL & ~_MAKE_DEVICES),
        ([f"/dev/{name}" for name in _DEVICES], _READ | _WRITE | _TRUNCATE),
    ):
        for path in paths:
            _allow(rules, path, rights)
    kernel.call("landlock_restrict_self", rules, 0)


def _allow(rules: int, path: str, rights: int) -> None:
    try:
        place = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except OSError:  # It has gone since, or is closed to us too.
        return
    mode = os.fstat(place).st_mode
    if rights := rights if stat.S_ISDIR(mode) else rights & _OF_FILES:
        kernel.call("landlock_add_rule", rules, 1, struct.pack("=Qi", rights, place), 0)
    os.close(place)
