"""Moves the benchmark into a network namespace that has only loopback."""

import os
import shutil
import subprocess
import sys

MARK = "BENCHMARK_ISOLATED"


def sandbox_fault() -> str:
    """Why Workbench could not run checks. A fresh home has no bubblewrap of its own."""
    if sys.platform != "linux":
        return ""
    if not (program := shutil.which("bwrap")):
        return "bwrap is not on the PATH. Add the folder that holds it."
    words = [program, "--unshare-all", "--unshare-user", "--ro-bind", "/", "/", "true"]
    done = subprocess.run(words, capture_output=True, text=True)
    return f"{program} does not work here. {done.stderr.strip()}" if done.returncode else ""


def isolate() -> None:
    """Starts the program again under `unshare`, and returns only in there."""
    search = os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"])
    unshare, ip = shutil.which("unshare", path=search), shutil.which("ip", path=search)
    if not unshare or not ip:
        raise SystemExit("--isolate needs Linux, with `unshare` and `ip`.")
    # The mark names the process, which exec keeps, so an inherited one counts for nothing.
    if os.environ.get(MARK) != str(os.getpid()):
        user = ["--map-root-user"] if os.geteuid() else []
        words = [unshare, "--net", *user, sys.executable, *sys.orig_argv[1:]]
        os.execve(unshare, words, os.environ | {MARK: str(os.getpid())})
    subprocess.run([ip, "link", "set", "lo", "up"], check=True)
