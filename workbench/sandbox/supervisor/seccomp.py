"""The seccomp filter, which refuses a system call or holds it until the supervisor has answered."""

import ctypes
import errno
import struct
from typing import NamedTuple

from workbench.sandbox.supervisor import kernel

ALLOW, ASK = 0x7FFF0000, 0x7FC00000
EQUALS, HAS_A_BIT_OF = 0x15, 0x45
_LOAD, _ABOVE, _RETURN = 0x20, 0x25, 0x06
_NEW_LISTENER, _ONLY_A_KILL_INTERRUPTS = 8, 32


class Test(NamedTuple):
    argument: int
    how: int
    value: int  # Only the lower 32 bits are compared.


class FilterRule(NamedTuple):
    calls: str  # their names, with spaces between
    action: int
    tests: tuple[Test, ...] = ()


def fail(code: int) -> int:
    return 0x50000 | code


def install(rules: list[FilterRule]) -> int:
    """The first rule that fits a call holds. Returns the descriptor to ask on, if a rule asks."""
    code = _compiled(rules)
    buffer = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(buffer))
    if not any(rule.action == ASK for rule in rules):
        return kernel.call("seccomp", 1, 0, program)
    try:
        return kernel.call("seccomp", 1, _NEW_LISTENER | _ONLY_A_KILL_INTERRUPTS, program)
    except OSError as error:
        if error.errno != errno.EINVAL:  # as before Linux 5.19
            raise
        return kernel.call("seccomp", 1, _NEW_LISTENER, program)


def _compiled(rules: list[FilterRule]) -> bytes:
    """Each step is an operation, how many steps to skip if true and if false, and an operand."""
    absent, numbers = (_RETURN, 0, 0, fail(errno.ENOSYS)), kernel.numbers()
    steps = [(_LOAD, 0, 0, 4), (EQUALS, 1, 0, kernel.architecture()), absent]
    steps += [(_LOAD, 0, 0, 0), (_ABOVE, 0, 1, kernel.NEWEST_KNOWN), absent]
    for rule in rules:
        for name in filter(numbers.__contains__, rule.calls.split()):
            tests = [(0, EQUALS, numbers[name])]
            tests += [(16 + 8 * test.argument, test.how, test.value) for test in rule.tests]
            for at, (offset, how, value) in enumerate(tests):
                rest = 2 * (len(tests) - at) - 1
                steps += [(_LOAD, 0, 0, offset), (how, 0, rest, value & 0xFFFFFFFF)]
            steps.append((_RETURN, 0, 0, rule.action))
    steps.append((_RETURN, 0, 0, ALLOW))
    return b"".join(struct.pack("HBBI", *step) for step in steps)
