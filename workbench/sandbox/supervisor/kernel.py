"""The Linux system calls that Python lacks. Numbers are from the kernel's own headers."""

import ctypes
import os
import struct

_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7), "riscv64": (1, 0xC00000F3)}
# On x86-64, and on the machines that share the generic table, which lacks the older calls.
_NUMBERS: dict[str, tuple[int, ...]] = {
    "socket": (41, 198), "socketpair": (53, 199), "connect": (42, 203), "listen": (50, 201),
    "sendto": (44, 206), "sendmsg": (46, 211), "sendmmsg": (307, 269), "ioctl": (16, 29),
    "fcntl": (72, 25), "kill": (62, 129), "tkill": (200, 130), "tgkill": (234, 131),
    "rt_sigqueueinfo": (129, 138), "rt_tgsigqueueinfo": (297, 240), "prlimit64": (302, 261),
    "chmod": (90,), "fchmod": (91, 52), "fchmodat": (268, 53), "chown": (92,), "lchown": (94,),
    "fchown": (93, 55), "fchownat": (260, 54), "utimensat": (280, 88), "utime": (132,),
    "utimes": (235,), "futimesat": (261,), "setxattr": (188, 5), "lsetxattr": (189, 6),
    "fsetxattr": (190, 7), "removexattr": (197, 14), "lremovexattr": (198, 15),
    "fremovexattr": (199, 16), "open": (2,), "creat": (85,), "openat": (257, 56),
    "truncate": (76, 45), "link": (86,), "linkat": (265, 37), "unlink": (87,),
    "unlinkat": (263, 35), "rename": (82,), "renameat": (264, 38), "renameat2": (316, 276),
    "rmdir": (84,), "mkdir": (83,), "mkdirat": (258, 34), "symlink": (88,), "symlinkat": (266, 36),
    "mknod": (133,), "mknodat": (259, 33), "add_key": (248, 217), "request_key": (249, 218),
    "keyctl": (250, 219), "bpf": (321, 280), "perf_event_open": (298, 241), "shmget": (29, 194),
    "shmat": (30, 196), "shmctl": (31, 195), "semget": (64, 190), "semop": (65, 193),
    "semtimedop": (220, 192), "semctl": (66, 191), "msgget": (68, 186), "msgsnd": (69, 189),
    "msgrcv": (70, 188), "msgctl": (71, 187), "mq_open": (240, 180), "mq_unlink": (241, 181),
    "seccomp": (317, 277), "capset": (126, 91), "prctl": (157, 167),
}  # fmt: skip
_EVERYWHERE = {
    "pidfd_send_signal": 424, "io_uring_setup": 425, "pidfd_open": 434, "openat2": 437,
    "pidfd_getfd": 438, "landlock_create_ruleset": 444, "landlock_add_rule": 445,
    "landlock_restrict_self": 446, "fchmodat2": 452,
}  # fmt: skip
NEWEST_KNOWN = 462  # Later calls include new ways to change a file's attributes.
HERE, NO_FOLLOW, EMPTY_PATH = -100, 0x100, 0x1000  # AT_FDCWD and two flags of the same family
_libc = ctypes.CDLL(None, use_errno=True)
_libc.syscall.restype = ctypes.c_long


def _machine() -> tuple[int, int]:
    if (name := os.uname().machine) not in _MACHINES or struct.calcsize("P") != 8:
        raise OSError(f"system calls cannot be filtered on {name}")
    return _MACHINES[name]


def architecture() -> int:
    return _machine()[1]


def numbers() -> dict[str, int]:
    column = _machine()[0]
    return {name: row[column] for name, row in _NUMBERS.items() if row[column:]} | _EVERYWHERE


def call(name: str, *arguments: object) -> int:
    number = _EVERYWHERE.get(name) or _NUMBERS[name][_machine()[0]]
    given = [ctypes.c_long(one) if isinstance(one, int) else one for one in (number, *arguments)]
    if (result := _libc.syscall(*given)) < 0:
        raise refusal(ctypes.get_errno())
    return int(result)


def refusal(code: int) -> OSError:
    return OSError(code, os.strerror(code))


def adopt_orphans() -> None:
    call("prctl", 36, 1, 0, 0, 0)


def die_with_parent() -> None:
    call("prctl", 1, 9, 0, 0, 0)


def gain_no_privileges() -> None:
    call("prctl", 38, 1, 0, 0, 0)


def drop_capabilities() -> None:
    """Root then has only the rights of its files' owner."""
    call("capset", ctypes.create_string_buffer(struct.pack("Ii", 0x20080522, 0)), bytes(24))
