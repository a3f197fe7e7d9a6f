"""The seal on macOS."""

import errno
import re
import socket
import subprocess
from dataclasses import dataclass

from workbench.sandbox import surroundings
from workbench.sandbox.layout import SealLayout
from workbench.sandbox.supervisor.orders import Orders

# Of two rules that match, the later holds. The default does not deny `process-info*`, which gives
# away another process's variables. The two fcntl commands change a file that is open for reading.
_START = """(version 1)
(deny default)
(allow process-exec process-fork file-read-metadata file-map-executable)
(deny process-info*)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw." "machdep." "vm." "sysctl." "net.routetable."
  "kern.os" "kern.max" "kern.usrstack" "kern.ipc." "kern.proc.pid." "kern.proc.pgrp.")
  (sysctl-name "kern.argmax" "kern.boottime" "kern.hostname" "kern.ngroups" "kern.secure_kernel"
  "kern.version"))
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
(deny system-fcntl (fcntl-command 80 110))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow ipc-posix-sem pseudo-tty)
(allow ipc-posix-shm* (ipc-posix-name-prefix "/psm_"))
(allow system-socket (socket-domain AF_UNIX))
(allow file-read* (literal "/" "/dev/random" "/dev/urandom" "/dev/zero"))
(allow file-read* file-write-data file-ioctl (literal "/dev/null" "/dev/ptmx") (subpath "/dev/fd"))
(allow file-read* file-write* file-ioctl
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))"""
_LOOPBACK = """(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))"""
_NETWORK = """(allow network* (local ip) (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.SystemConfiguration.configd"
  "com.apple.SystemConfiguration.DNSConfiguration"))"""
_HIDE = "(deny file-read-data file-read-xattr file-write* (subpath {0}))"
_SHOW = "(allow file-read-data file-read-xattr (subpath {0})) (deny file-write* (subpath {0}))"
_OPEN = (
    "(allow file-read-data file-read-xattr file-write* (subpath {0}))"
    " (deny file-write-unlink (literal {0}))"
)
_KEEP_IN_PLACE = "(deny file-write-unlink (literal {0}))"
_SOCKETS = (
    "(allow network-bind network-inbound (local unix-socket (subpath {0})))"
    " (allow network-outbound (remote unix-socket (subpath {0})))"
)


@dataclass(frozen=True, slots=True)
class Seatbelt:
    has_loopback: bool  # It shares the host's, less each port that is in use at its start.
    program: str = "/usr/bin/sandbox-exec"
    uses_a_copy, can_mount = True, False

    @property
    def name(self) -> str:
        return self.program if self.has_loopback else f"{self.program}, with no loopback"

    def orders(self, layout: SealLayout, plain: Orders) -> Orders:
        reach, root = layout.reach, layout.reach.root
        given = surroundings.make(layout, plain)
        rules = [(path, _SHOW) for path in (*reach.shown, *given.readable)]
        rules += [(path, _HIDE) for path in (*reach.hidden, root)]
        rules += [(path, _OPEN) for path in given.writable]
        rules += [(path, _SHOW) for path in given.listable]
        rules.sort(key=lambda rule: len(rule[0].parts))
        # No socket of the host's is in a copy. The real project may hold one.
        own = [layout.own, *([layout.copy] if layout.copy else [])]
        rules += [(path, _SOCKETS) for path in own]
        if not layout.copy:  # A rule goes by the path, so a secret must not move with its folder.
            above = {up for path in reach.hidden for up in path.parents if root in up.parents}
            rules += [(path, _KEEP_IN_PLACE) for path in above]
        profile = [_START]
        if reach.network:
            profile.append(_NETWORK)
        elif self.has_loopback:
            profile.append(_LOOPBACK)
            taken = [f'(remote ip "localhost:{port}")' for port in sorted(_ports_in_use())]
            profile += [f"(deny network-outbound {' '.join(taken)})"] if taken else []
        # Paths go in as parameters, so that none can be read as part of the profile.
        words = [self.program]
        for number, (path, rule) in enumerate(rules):
            words += ["-D", f"P{number}={path}"]
            profile.append(rule.format(f'(param "P{number}")'))
        variables = dict(given.orders.variables)
        # Java would connect to ::ffff:127.0.0.1, which `localhost` in a profile does not cover.
        variables["JAVA_TOOL_OPTIONS"] += " -Djava.net.preferIPv4Stack=true"
        words += ["-p", "\n".join(profile), *given.orders.words]
        return given.orders._replace(words=words, variables=variables)


def _ports_in_use() -> set[int]:
    command = ["/usr/sbin/netstat", "-an"]
    table = subprocess.run(command, capture_output=True, check=True, timeout=10).stdout
    rows = rb"(?m)^(?:tcp\S* .* LISTEN|udp.*)"
    addresses = (row.split()[3] for row in re.findall(rows, table))
    ports = {int(port) for one in addresses if (port := one.rpartition(b".")[2]).isdigit()}
    return ports or set(filter(_is_taken, range(1, 2**16)))  # Some releases list nothing.


def _is_taken(port: int) -> bool:
    """Binding sends nothing, and fails where a listener has the port."""
    for family, address in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
        try:
            with socket.socket(family) as trial:
                trial.bind((address, port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                return True
    return False
