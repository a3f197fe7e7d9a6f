"""Putting the filter and Landlock on the command, and answering what the filter holds."""

import _socket
import _thread
import errno
import os
import struct

from workbench.sandbox.supervisor import (
    calls,
    gaps,
    guard,
    kernel,
    landlock,
    renaming,
    seccomp,
    sockets,
)
from workbench.sandbox.supervisor.orders import Orders
from workbench.sandbox.supervisor.seccomp import FilterRule

# These would reach the user's keyring, or do a socket's work where the filter cannot see it.
_ALWAYS = FilterRule(
    "add_key request_key keyctl bpf perf_event_open io_uring_setup", seccomp.fail(errno.ENOSYS)
)


class Confinement:
    """It is made before the fork. The command then calls `enter`, and the supervisor `watch`."""

    def __init__(self, orders: Orders) -> None:
        self._orders = orders
        self._ours, self._theirs = _socket.socketpair()
        self._handlers = sockets.Sockets(orders).handlers()
        self._rules = [_ALWAYS]
        if orders.overlay:
            self._rules += renaming.RULES
            self._handlers |= renaming.handlers(orders)
        if not orders.has_namespaces:
            kernel.adopt_orphans()
            kernel.drop_capabilities()  # The supervisor makes some calls on the command's behalf.
            self._handlers |= gaps.Gaps(orders).handlers()
            if orders.hidden or orders.read_only:
                self._rules += guard.RULES
                self._handlers |= guard.Guard(orders, dict(self._handlers)).handlers()
            self._rules += gaps.rules()

    def enter(self) -> None:
        orders = self._orders
        kernel.die_with_parent()
        kernel.gain_no_privileges()
        if not orders.has_namespaces:
            landlock.restrict(orders)
        try:
            listener = seccomp.install(
                self._rules + sockets.rules(orders, sockets.can_be_watched())
            )
        except OSError as error:  # A process has at most one watcher, and WSL may be it.
            if error.errno != errno.EBUSY or not orders.has_namespaces:
                raise
            listener = seccomp.install([_ALWAYS, *sockets.rules(orders, is_watched=False)])
        if listener:
            rights = _socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", listener)
            self._theirs.sendmsg([b"."], [rights])

    def watch(self) -> None:
        self._theirs.close()
        for _, _, rights in self._ours.recvmsg(1, _socket.CMSG_SPACE(4))[1]:
            os.umask(0o077)
            _thread.start_new_thread(calls.serve, (struct.unpack("i", rights)[0], self._handlers))
