"""A system call that the filter holds, and the loop that answers such calls.

Another thread of the caller can change its memory after we have looked. So where an answer rests
on a path or an address, the supervisor makes the call itself, with what it saw.
"""

import _thread
import errno
import fcntl
import os
import struct
from collections.abc import Callable
from contextlib import suppress

from workbench.sandbox.supervisor import kernel

_RECEIVE, _SEND, _IS_WAITING, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40082102, 0x40182103
_GO_ON = 1
_MAX_PATH = 4096


class SystemCall:
    def __init__(self, listener: int, message: bytes, names: dict[int, str]) -> None:
        self._listener = listener
        self._id, self.thread, number, *self._raw = struct.unpack("QI4xi12x6Q", message)
        self.name = names[number]
        self.integers = [(one + 2**31) % 2**32 - 2**31 for one in self._raw]

    def is_null(self, argument: int) -> bool:
        return not self._raw[argument]

    def data(self, argument: int, length: int) -> bytes:
        """What an argument points at. It is cut short where the caller's memory ends."""
        memory = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)
        try:
            self._confirm()
            return os.pread(memory, length, self._raw[argument])
        except (OSError, OverflowError):
            raise kernel.refusal(errno.EFAULT) from None
        finally:
            os.close(memory)

    def text(self, argument: int) -> str:
        return os.fsdecode(self.data(argument, _MAX_PATH).partition(b"\0")[0])

    def as_ours(self, path: str, folder: int = kernel.HERE) -> str:
        """A path that leads us where the caller's leads it."""
        own = f"/proc/{self.thread}"
        for alias, meant in (
            ("/proc/self/", "/"),
            ("/proc/thread-self/", "/"),
            ("/dev/fd/", "/fd/"),
        ):
            if path.startswith(alias):
                return own + meant + path.removeprefix(alias)
        if path.startswith("/"):
            return f"{own}/root{path}"
        start = f"{own}/cwd" if folder == kernel.HERE else f"{own}/fd/{folder}"
        return f"{start}/{path}" if path else start

    def descriptor(self, argument: int) -> int:
        """Our copy of one of the caller's."""
        with open(f"/proc/{self.thread}/status", "rb") as status:
            process = next(int(row.split()[1]) for row in status if row.startswith(b"Tgid:"))
        handle = kernel.call("pidfd_open", process, 0)
        try:
            self._confirm()
            return kernel.call("pidfd_getfd", handle, self.integers[argument], 0)
        finally:
            os.close(handle)

    def give(self, descriptor: int, flags: int) -> int:
        """Hand one of ours over, and return the number that the caller has it under."""
        try:
            request = struct.pack("QIIII", self._id, 0, descriptor, 0, flags & os.O_CLOEXEC)
            return int(fcntl.ioctl(self._listener, _ADD_DESCRIPTOR, bytearray(request)))
        finally:
            os.close(descriptor)

    def _confirm(self) -> None:
        """The caller may have died, and another process have its id."""
        fcntl.ioctl(self._listener, _IS_WAITING, struct.pack("Q", self._id))

    def answer(self, handler: "Handler") -> None:
        try:
            result = handler(self)
            reply = (0, 0, _GO_ON) if result is None else (result, 0, 0)
        except Exception as error:  # Whatever went wrong, the caller must not be left waiting.
            reply = 0, -(getattr(error, "errno", 0) or errno.EINVAL), 0
        with suppress(OSError):
            fcntl.ioctl(self._listener, _SEND, struct.pack("QqiI", self._id, *reply))


Handler = Callable[[SystemCall], int | None]
"""Gives the call's result, or None to let the kernel carry it out. An OSError makes it fail."""


def serve(listener: int, handlers: dict[str, Handler]) -> None:
    """Answer calls until no sealed process is left."""
    import select

    names = {number: name for name, number in kernel.numbers().items()}
    waiting = select.poll()
    waiting.register(listener, select.POLLIN)
    while waiting.poll()[0][1] & select.POLLIN:
        message = bytearray(80)
        try:
            fcntl.ioctl(listener, _RECEIVE, message)
        except OSError:  # The caller has died.
            continue
        call = SystemCall(listener, bytes(message), names)
        if call.name == "connect":  # It can take long.
            _thread.start_new_thread(call.answer, (handlers[call.name],))
        else:
            call.answer(handlers[call.name])
