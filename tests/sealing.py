"""For the tests that need a seal. CI installs bubblewrap, so there they are never skipped."""

import os
import sys

import pytest

from workbench.sandbox import bubblewrap


def _seals():
    if sys.platform != "linux":
        return ["seatbelt"] if sys.platform == "darwin" else []
    from workbench.sandbox.supervisor import landlock

    has = {
        "bubblewrap": bubblewrap.installed(),
        "landlock": landlock.version() >= landlock.NEEDED_VERSION,
    }
    return [name for name in has if has[name] and os.environ.get("WORKBENCH_SEAL", name) == name]


SEALS = _seals()
needs_a_seal = pytest.mark.skipif(not os.environ.get("CI") and not SEALS, reason="needs a seal")


@pytest.fixture(params=SEALS or [""])
def each_seal(request, monkeypatch):
    monkeypatch.setenv("WORKBENCH_SEAL", request.param)
    return request.param


on_each_seal = [needs_a_seal, pytest.mark.usefixtures("each_seal")]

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
