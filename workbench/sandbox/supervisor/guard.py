"""Keeping a confined command from `.git` and the secrets, where Landlock opens all the project.

Unlike the supervisor's other answers, these let the kernel read the path again. They stop any
ordinary program, but not one that is written to change the path in between.
"""

import errno
import os

from workbench.sandbox.supervisor import kernel
from workbench.sandbox.supervisor.calls import Handler, SystemCall
from workbench.sandbox.supervisor.orders import Orders
from workbench.sandbox.supervisor.seccomp import ASK, FilterRule, fail

# The arguments that are paths. In a call whose name has `at`, a folder comes before each.
_PATHS = {
    "open": (0,), "creat": (0,), "openat": (1,), "truncate": (0,), "link": (0, 1),
    "linkat": (1, 3), "unlink": (0,), "unlinkat": (1,), "rename": (0, 1), "renameat": (1, 3),
    "renameat2": (1, 3), "rmdir": (0,), "mkdir": (0,), "mkdirat": (1,), "symlink": (1,),
    "symlinkat": (2,), "mknod": (0,), "mknodat": (1,),
}  # fmt: skip
_FOLLOWING = ("open", "creat", "openat", "truncate", "linkat")
_CHANGING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

RULES = [FilterRule("openat2", fail(errno.ENOSYS)), FilterRule(" ".join(_PATHS), ASK)]


class Guard:
    def __init__(self, orders: Orders, others: dict[str, Handler]) -> None:
        self._others, self._stand_in = others, orders.stand_in
        self._hidden = tuple(f"{path}/" for path in orders.hidden)
        self._kept = (*self._hidden, *(f"{path}/" for path in orders.read_only))

    def handlers(self) -> dict[str, Handler]:
        return dict.fromkeys(_PATHS, self._check)

    def _check(self, call: SystemCall) -> int | None:
        flags = {"open": call.integers[1], "openat": call.integers[2]}.get(call.name, _CHANGING)
        for argument in _PATHS[call.name]:
            real = _real(call, argument) + "/"
            if call.name.startswith("rename") and any(p.startswith(real) for p in self._kept):
                raise kernel.refusal(errno.EBUSY)
            if flags & _CHANGING and real.startswith(self._kept):
                raise kernel.refusal(errno.EROFS)
            if real.startswith(self._hidden):
                return call.give(self._in_place_of(real[:-1], flags), flags)
        return self._others[call.name](call) if call.name in self._others else None

    def _in_place_of(self, real: str, flags: int) -> int:
        if f"{real}/" not in self._hidden:
            raise kernel.refusal(errno.ENOENT)
        if os.path.isdir(real):
            os.makedirs(empty := f"{self._stand_in}-folder", exist_ok=True)
            return os.open(empty, os.O_RDONLY)
        return os.open(self._stand_in, os.O_RDONLY | flags & os.O_DIRECTORY)


def _real(call: SystemCall, argument: int) -> str:
    has_folder = call.name.endswith(("at", "at2")) and call.name != "creat"
    folder = call.integers[argument - 1] if has_folder else kernel.HERE
    path = call.as_ours(call.text(argument), folder)
    above, name = os.path.split(path.rstrip("/"))
    if call.name in _FOLLOWING or name in (".", ".."):
        return os.path.realpath(path)
    return os.path.join(os.path.realpath(above), name)
