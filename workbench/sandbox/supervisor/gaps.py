"""What Landlock leaves open or cannot grant: attributes, signals, terminals, shared memory."""

import errno
import fcntl
import os
import signal

from workbench.sandbox.supervisor import family, kernel
from workbench.sandbox.supervisor.calls import Handler, SystemCall
from workbench.sandbox.supervisor.orders import Orders
from workbench.sandbox.supervisor.seccomp import (
    ALLOW,
    ASK,
    EQUALS,
    HAS_A_BIT_OF,
    FilterRule,
    Test,
    fail,
)

_ABSENT = (
    "utime utimes futimesat fchmodat2 pidfd_send_signal shmget shmat shmctl semget semop "
    "semtimedop semctl msgget msgsnd msgrcv msgctl mq_open mq_unlink"
)
_EXTENDED = "setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr"
_ON_A_PROCESS = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo prlimit64"
# The argument that has the descriptor, that with the path, the first value, and the flags.
_ATTRIBUTES: dict[str, tuple[int | None, int | None, int, int | None]] = {
    "chmod": (None, 0, 1, None), "fchmod": (0, None, 1, None), "fchmodat": (0, 1, 2, None),
    "chown": (None, 0, 1, None), "lchown": (None, 0, 1, None), "fchown": (0, None, 1, None),
    "fchownat": (0, 1, 2, 4), "utimensat": (0, 1, 2, 3),
}  # fmt: skip
_OPEN_PEER = 0x5441  # TIOCGPTPEER
_SET_FILE_FLAGS = (0x40086602, 0x401C5820, 0x40806685)  # chattr's two requests, and fs-verity's
_SET_OWNER = (8, 15)  # By these, fcntl has a signal sent to any process.
_SHARED = "/dev/shm/"


def rules() -> list[FilterRule]:
    here, refuse = Test(0, EQUALS, kernel.HERE), fail(errno.EPERM)
    # The C library opens shared memory so, and few others do, which keeps other calls quick.
    shared = Test(2, HAS_A_BIT_OF, os.O_RDWR), Test(2, HAS_A_BIT_OF, os.O_EXCL | os.O_NOFOLLOW)
    return [
        FilterRule(_ABSENT, fail(errno.ENOSYS)),
        FilterRule(_EXTENDED, fail(errno.ENOTSUP)),
        FilterRule(" ".join(_ATTRIBUTES), ASK),
        FilterRule("prlimit64", ALLOW, (Test(0, EQUALS, 0),)),
        FilterRule(
            "tgkill", ALLOW, (Test(2, EQUALS, signal.SIGURG),)
        ),  # Go sends this all the time.
        FilterRule(_ON_A_PROCESS, ASK),
        *(FilterRule("fcntl", refuse, (Test(1, EQUALS, command),)) for command in _SET_OWNER),
        *(FilterRule("ioctl", refuse, (Test(1, EQUALS, request),)) for request in _SET_FILE_FLAGS),
        FilterRule("ioctl", ASK, (Test(1, EQUALS, _OPEN_PEER),)),
        FilterRule("openat", ASK, (here, *shared)),
        FilterRule("link unlink", ASK),
        FilterRule("linkat unlinkat", ASK, (here,)),
    ]


class Gaps:
    def __init__(self, orders: Orders) -> None:
        self._shared = os.path.join(orders.own, "shared")
        os.mkdir(self._shared)
        self._writable = tuple(f"{path}/" for path in (*orders.writable, self._shared))
        self._kept = tuple(f"{path}/" for path in (*orders.hidden, *orders.read_only))

    def handlers(self) -> dict[str, Handler]:
        found: dict[str, Handler] = {"ioctl": _open_terminal}
        found |= dict.fromkeys(_ATTRIBUTES, self._set_attribute)
        found |= dict.fromkeys(_ON_A_PROCESS.split(), _reach_process)
        return found | dict.fromkeys(
            ("openat", "link", "unlink", "linkat", "unlinkat"), self._share
        )

    def _set_attribute(self, call: SystemCall) -> int:
        folder, path, first, flags = _ATTRIBUTES[call.name]
        name = None if path is None or call.is_null(path) else call.text(path)
        options = 0 if flags is None else call.integers[flags]
        if name == "" and not options & kernel.EMPTY_PATH:
            raise kernel.refusal(errno.ENOENT)
        stays = name and (call.name == "lchown" or options & kernel.NO_FOLLOW)
        ours = call.as_ours(name or "", kernel.HERE if folder is None else call.integers[folder])
        place = os.open(ours, os.O_PATH | (os.O_NOFOLLOW if stays else 0))
        try:
            real = os.readlink(f"/proc/self/fd/{place}") + "/"
            has_a_name = real.startswith("/") and os.fstat(place).st_nlink
            if has_a_name and (not real.startswith(self._writable) or real.startswith(self._kept)):
                raise kernel.refusal(errno.EPERM)
            values = call.integers[first : first + 2]
            if "chmod" in call.name:
                return kernel.call("fchmodat", kernel.HERE, b"/proc/self/fd/%d" % place, values[0])
            if "chown" in call.name:
                return kernel.call("fchownat", place, b"", *values, kernel.EMPTY_PATH)
            times = None if call.is_null(first) else call.data(first, 32).ljust(32, b"\0")
            return kernel.call("utimensat", place, b"", times, kernel.EMPTY_PATH)
        finally:
            os.close(place)

    def _share(self, call: SystemCall) -> int | None:
        """Python's process pools need /dev/shm, where other programs keep their data too."""
        places = {"link": (0, 1), "unlink": (0,), "linkat": (1, 3)}.get(call.name, (1,))
        names = [call.text(argument) for argument in places]
        if any(name.rpartition("/")[0] + "/" != _SHARED for name in names):
            return None
        paths = [os.path.join(self._shared, name.removeprefix(_SHARED)) for name in names]
        if call.name == "openat":
            flags = call.integers[2]
            return call.give(os.open(paths[0], flags, 0o600), flags)
        if len(paths) == 2:
            os.link(paths[0], paths[1])
        else:
            os.unlink(paths[0])
        return 0


def _reach_process(call: SystemCall) -> None:
    """The command has a session of its own, so its own group is always safe."""
    target = call.integers[0]
    if target < 0:
        is_ours = any(family.group_of(one.pid) == -target for one in family.members())
    else:
        is_ours = not target or family.has(target)
    if not is_ours:
        raise kernel.refusal(errno.ESRCH)


def _open_terminal(call: SystemCall) -> int:
    """A rule for /dev/pts would open the user's terminals too."""
    master = call.descriptor(0)
    try:
        flags = call.integers[2]
        return call.give(fcntl.ioctl(master, _OPEN_PEER, flags | os.O_NOCTTY), flags)
    finally:
        os.close(master)
