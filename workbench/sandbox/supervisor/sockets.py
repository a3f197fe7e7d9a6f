"""Sealed code may connect only to listeners of its own, wherever those of the host lie."""

import _socket
import errno
import os
import stat
import struct
from collections.abc import Iterator
from contextlib import closing, suppress

from workbench.sandbox.supervisor import kernel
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
from workbench.workspace import snapshot

_UNIX, _NETLINK, _INTERNET = _socket.AF_UNIX, 16, (_socket.AF_INET, _socket.AF_INET6)
_FAST_OPEN = 0x20000000  # This flag makes a send connect too.
_MAX_ADDRESS = 128


def can_be_watched() -> bool:
    """A container may forbid taking a copy of a descriptor."""
    try:
        handle = kernel.call("pidfd_open", os.getpid(), 0)
        os.close(kernel.call("pidfd_getfd", handle, handle, 0))
    except OSError:
        return False
    return True


def rules(orders: Orders, is_watched: bool) -> list[FilterRule]:
    """Unwatched, it gets no socket that could reach the host."""
    is_open = orders.network or orders.has_namespaces
    unix, stream = Test(0, EQUALS, _UNIX), Test(1, HAS_A_BIT_OF, 1)
    refuse = fail(errno.EACCES)
    # A datagram can be sent to any address with no connection. Raw counts as datagram.
    found = [FilterRule("socket socketpair", refuse, (unix, Test(1, HAS_A_BIT_OF, 2)))]
    found.append(
        FilterRule("socketpair socket" if is_watched else "socketpair", ALLOW, (unix, stream))
    )
    found.append(FilterRule("socket", ALLOW, (Test(0, EQUALS, _NETLINK), Test(2, EQUALS, 0))))
    for family in _INTERNET:
        action = ALLOW if is_open else ASK if is_watched else fail(errno.ENETUNREACH)
        found.append(FilterRule("socket", action, (Test(0, EQUALS, family),)))
    found.append(FilterRule("socket socketpair", refuse))
    for calls, flags in (("sendto sendmmsg", 3), ("sendmsg", 2)):
        found.append(
            FilterRule(calls, fail(errno.EOPNOTSUPP), (Test(flags, HAS_A_BIT_OF, _FAST_OPEN),))
        )
    return [*found, FilterRule("connect listen", ASK)] if is_watched else found


class Sockets:
    def __init__(self, orders: Orders) -> None:
        self._is_open = orders.network or orders.has_namespaces
        self._began = snapshot.settled_before()
        self._listeners: set[object] = set()  # inodes of sockets, socket files, and abstract names

    def handlers(self) -> dict[str, Handler]:
        return {"socket": self._make, "listen": self._listen, "connect": self._connect}

    def _make(self, call: SystemCall) -> int | None:
        family, kind, protocol, *_ = call.integers
        if kind & 0xF == _socket.SOCK_STREAM and protocol in (0, _socket.IPPROTO_TCP):
            return None
        if kind & 0xF != _socket.SOCK_DGRAM or protocol not in (0, _socket.IPPROTO_UDP):
            raise kernel.refusal(errno.EACCES)
        # Java needs one just to list the interfaces, so it gets one that cannot send.
        with closing(_socket.socket(family, kind)) as mute:
            _keep_to_loopback(mute)
            with suppress(OSError):  # It takes effect though the socket is not connected.
                mute.shutdown(_socket.SHUT_WR)
            return call.give(mute.detach(), kind)

    def _listen(self, call: SystemCall) -> int:
        with closing(_socket.socket(fileno=call.descriptor(0))) as listener:
            if listener.family in _INTERNET and not self._is_open:
                _keep_to_loopback(listener)
            listener.listen(call.integers[1] if call.integers[1] >= 0 else _socket.SOMAXCONN)
            name = listener.getsockname()
            if listener.family != _UNIX:
                self._listeners.add(os.fstat(listener.fileno()).st_ino)
            elif isinstance(name, bytes):
                self._listeners.add(name)
            else:
                with suppress(OSError):
                    file = os.stat(call.as_ours(name))
                    if file.st_ctime_ns > self._began:
                        self._listeners.add((file.st_dev, file.st_ino))
        return 0

    def _connect(self, call: SystemCall) -> int:
        address = call.data(1, min(max(call.integers[2], 2), _MAX_ADDRESS))
        with closing(_socket.socket(fileno=call.descriptor(0))) as client:
            if client.family == _UNIX and address[2:3] != b"\0":
                return self._connect_to_file(client.fileno(), address, call)
            if client.family == _UNIX:
                self._require(address[2:] in self._listeners)
            elif not self._is_open and (family := struct.unpack_from("H", address)[0]):
                if client.type != _socket.SOCK_STREAM or not _is_loopback(family, address):
                    raise kernel.refusal(errno.ENETUNREACH)
                found = set(_listening_on(int.from_bytes(address[2:4], "big")))
                self._require(bool(found) and found <= self._listeners)
            return kernel.call("connect", client.fileno(), address, len(address))

    def _connect_to_file(self, client: int, address: bytes, call: SystemCall) -> int:
        place = os.open(call.as_ours(os.fsdecode(address[2:].partition(b"\0")[0])), os.O_PATH)
        try:
            file = os.fstat(place)
            self._require(stat.S_ISSOCK(file.st_mode))
            self._require((file.st_dev, file.st_ino) in self._listeners)
            checked = address[:2] + b"/proc/self/fd/%d" % place
            return kernel.call("connect", client, checked, len(checked))
        finally:
            os.close(place)

    def _require(self, is_ours: bool) -> None:
        if not is_ours:
            raise kernel.refusal(errno.ECONNREFUSED)


def _keep_to_loopback(socket: _socket.socket) -> None:
    """Once this is set, only an administrator can change it."""
    with suppress(PermissionError):
        socket.setsockopt(_socket.SOL_SOCKET, _socket.SO_BINDTODEVICE, b"lo")
    if socket.getsockopt(_socket.SOL_SOCKET, _socket.SO_BINDTODEVICE, 16) != b"lo\0":
        raise kernel.refusal(errno.EACCES)


def _is_loopback(family: int, address: bytes) -> bool:
    host = address[4:8] if family == _socket.AF_INET else address[8:24]
    host = host.removeprefix(bytes(10) + b"\xff\xff")
    is_local = host[0] == 127 if len(host) == 4 else host == bytes(15) + b"\1"
    return family in _INTERNET and (is_local or not any(host))


def _listening_on(port: int) -> Iterator[int]:
    for table in ("tcp", "tcp6"):
        with suppress(FileNotFoundError), open(f"/proc/net/{table}", "rb") as rows:
            for fields in map(bytes.split, rows):
                if fields[3] == b"0A" and fields[1].endswith(b":%04X" % port):
                    yield int(fields[9])
