"""An overlay that needs no privileges cannot rename a folder that it has from the real project.

It can rename files, and folders of its own. So such a folder is first made anew, in its place.
"""

import errno
import os
import stat
from contextlib import suppress

from workbench.sandbox.supervisor import kernel
from workbench.sandbox.supervisor.calls import Handler, SystemCall
from workbench.sandbox.supervisor.orders import Orders
from workbench.sandbox.supervisor.seccomp import ASK, FilterRule

_CALLS = "rename renameat renameat2"
_FOLDER = os.O_RDONLY | os.O_DIRECTORY

RULES = [FilterRule(_CALLS, ASK)]


def handlers(orders: Orders) -> dict[str, Handler]:
    def prepare(call: SystemCall) -> None:
        is_plain = call.name == "rename"
        folder = kernel.HERE if is_plain else call.integers[0]
        with suppress(OSError):  # The kernel then gives its own answer.
            above, name = os.path.split(
                call.as_ours(call.text(0 if is_plain else 1), folder).rstrip("/")
            )
            if stat.S_ISDIR(os.lstat(f"{above}/{name}").st_mode):
                parent = os.open(above, _FOLDER)
                try:
                    if os.fstat(parent).st_dev == os.stat(call.as_ours(orders.overlay)).st_dev:
                        _renew(parent, name, orders)
                finally:
                    os.close(parent)

    return dict.fromkeys(_CALLS.split(), prepare)


def _renew(parent: int, name: str, orders: Orders) -> None:
    real = os.path.join(os.readlink(f"/proc/self/fd/{parent}"), name, "")
    # What is hidden is mounted over, and we could move it from under its mount.
    if os.path.isdir(real) and not any(f"{path}/".startswith(real) for path in orders.hidden):
        spare = f".renamed-{os.urandom(6).hex()}"
        _move(parent, name, parent, spare)
        os.rename(spare, name, src_dir_fd=parent, dst_dir_fd=parent)


def _move(source: int, name: str, target: int, new_name: str) -> None:
    """It goes by descriptors, so that no link that sealed code makes can lead it outside."""
    try:
        os.rename(name, new_name, src_dir_fd=source, dst_dir_fd=target)
        return
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
    old = os.open(name, _FOLDER | os.O_NOFOLLOW, dir_fd=source)
    os.mkdir(new_name, dir_fd=target)
    new = os.open(new_name, _FOLDER | os.O_NOFOLLOW, dir_fd=target)
    try:
        os.chmod(new, stat.S_IMODE(os.fstat(old).st_mode))
        for inner in os.listdir(old):
            _move(old, inner, new, inner)
        os.rmdir(name, dir_fd=source)
    except OSError:
        for inner in os.listdir(new):
            os.rename(inner, inner, src_dir_fd=new, dst_dir_fd=old)
        os.rmdir(new_name, dir_fd=target)
        raise
    finally:
        os.close(old)
        os.close(new)
