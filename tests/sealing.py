"""For the tests that need a seal. CI installs bubblewrap, so there they are never skipped."""

import os
import shutil
import subprocess
import sys

import pytest


def _can_seal():
    if sys.platform == "darwin":
        return True
    program = shutil.which("bwrap")
    usage = subprocess.run([program, "--help"], capture_output=True).stdout if program else b""
    return b"--overlay" in usage


needs_a_seal = pytest.mark.skipif(
    not os.environ.get("CI") and not _can_seal(), reason="needs bubblewrap 0.11 or later"
)

UNITTEST = f"{sys.executable} -m unittest"
BROKEN = "def add(a, b):\n    return a - b\n\n\ndef neg(a):\n    return -a\n"
FIXED, WRONG = BROKEN.replace("a - b", "a + b"), BROKEN.replace("a - b", "a * b")
TESTS = """import unittest
import calc


class T(unittest.TestCase):
    def test_sum(self):
        self.assertEqual(calc.add(2, 3), 5)

    def test_sign(self):
        self.assertEqual(calc.neg(2), -2)
"""


def lay_out(project):
    project["calc.py"], project["test_calc.py"] = BROKEN, TESTS
    return project.state()
