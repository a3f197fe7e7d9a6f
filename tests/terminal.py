"""A program in a real pseudo-terminal."""

import fcntl
import os
import pty
import re
import signal
import subprocess
import termios
import threading
import time
from contextlib import suppress

ESCAPES = re.compile(rb"\x1b\[[0-9;?<>=]*[ $]?[a-zA-Z]")


class Terminal:
    def __init__(self, words, folder, environment=None, size=(160, 48)):
        self.output = bytearray()
        self.last_output_at = 0.0
        self._arrived = threading.Condition()
        self._master, slave = pty.openpty()
        modes = termios.tcgetattr(slave)
        modes[3] &= ~termios.ECHO  # so that only the program can show a key
        termios.tcsetattr(slave, termios.TCSANOW, modes)
        termios.tcsetwinsize(slave, size[::-1])
        kind = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LANG": "C.UTF-8"}
        environment = {**(environment or os.environ), **kind}
        self.started_at = time.monotonic()
        self.process = subprocess.Popen(
            words,
            cwd=folder,
            env={
                key: value for key, value in environment.items() if key not in ("COLUMNS", "LINES")
            },
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for how in (signal.SIGTERM, signal.SIGKILL):
            with suppress(subprocess.TimeoutExpired):
                self.process.send_signal(how)
                self.process.wait(5)
        self._reader.join(2)
        os.close(self._master)

    def _read(self):
        with suppress(OSError):
            while data := os.read(self._master, 65536):
                if b"\x1b[6n" in data:  # a question for the cursor's place
                    os.write(self._master, b"\x1b[1;1R")
                with self._arrived:
                    self.output += data
                    self.last_output_at = time.monotonic()
                    self._arrived.notify_all()

    def type(self, text):
        """Returns the place in the output from which to look for the effect."""
        mark = len(self.output)
        os.write(self._master, text.encode())
        return mark

    def resize(self, columns, rows):
        termios.tcsetwinsize(self._master, (rows, columns))

    def wait_for(self, text, since=0, seconds=60):
        """Returns the time at which the text was written."""
        deadline = time.monotonic() + seconds
        with self._arrived:
            while text.encode() not in ESCAPES.sub(b"", self.output[since:]):
                since = max(since, len(self.output) - 2000)
                if not self._arrived.wait(deadline - time.monotonic()):
                    tail = ESCAPES.sub(b"", self.output[-20_000:]).decode(errors="replace")
                    raise TimeoutError(f"no {text!r} in\n{tail}")
            return self.last_output_at

    def settle(self, seconds=0.4):
        """Returns the time of the last output before a silence."""
        time.sleep(seconds)
        while time.monotonic() - self.last_output_at < seconds:
            time.sleep(0.02)
        return self.last_output_at
