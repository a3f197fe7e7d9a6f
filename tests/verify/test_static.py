"""The checks that run none of the project's code."""

import json

import pytest


def notebook(source):
    return json.dumps({"cells": [{"cell_type": "code", "source": [source]}], "metadata": {}})


PYTHON = {
    "shop/__init__.py": "",
    "shop/tax.py": "RATE = 1\n",
    "main.py": "from shop.tax import RATE\n",
}
SCRIPTS = {"tax.js": "export const rate = 1;\n", "main.js": "import { rate } from './tax.js';\n"}
LONG = "".join(f"def step_{n}(größe):\n    return größe + {n}\n\n\n" for n in range(1500))
FAULTS = [
    ({}, {"a.py": f"{LONG}step_1(höhe)\n"}, "a.py:6001: undefined name 'höhe'"),
    (
        PYTHON,
        {"main.py": f"from shop import tax\n\n\n{LONG}tax.RATE + tax.FEE\n"},
        "main.py:6004: shop/tax.py has no FEE",
    ),
    (
        {"a.py": "print(old)\n"},
        {"a.py": "x = 1\nprint(old, new)\n"},
        "a.py:2: undefined name 'new'",
    ),
    ({}, {"a.py": "def f(:\n"}, "a.py:1: "),
    ({}, {"a.json": "{\n,}\n"}, "a.json:2: "),
    ({}, {"a.toml": "a = 1\nb = \n"}, "a.toml:2: "),
    ({}, {"a.yml": "a: 1\n b: 2\n"}, "a.yml:2: "),
    ({}, {"a.ipynb": notebook("def f(:")}, "a.ipynb:1: cell 1"),
    ({}, {"a.txt": "x\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> b\n"}, "a.txt:2: a conflict marker"),
    (
        PYTHON,
        {"shop/tax.py": "TAX = 1\n"},
        "main.py:1: it still uses RATE, which is no longer in shop/tax.py",
    ),
    (PYTHON, {"shop/tax.py": None}, "main.py:1: it imports shop/tax.py, which is gone"),
    (
        SCRIPTS,
        {"tax.js": "export const tax = 1;\n"},
        "main.js:1: it still uses rate, which is no longer in tax.js",
    ),
    (
        {"a.js": "const fs = require('fs');\nexports.a = fs;\n"},
        {"a.js": "exports.a = fs;\n"},
        "a.js:1: undefined name 'fs'",
    ),
]
SOUND = [
    ({"a.py": "def (\n"}, {"a.py": "def (\nx\n"}),
    ({}, {"a.yml": "a: !Ref b\n---\nc: ${{ d }}\n"}),
    ({}, {"chart.yaml": "{{- if .Values.a }}\na: 1\n{{- end }}\n"}),
    ({}, {"tsconfig.json": '{\n// why\n"a": 1,\n}\n'}),
    ({}, {"a.ipynb": notebook("%pip install a")}),
    ({}, {"a.py": 'SAMPLE = """\n<<<<<<< HEAD\n>>>>>>> b\n"""\n'}),
    (PYTHON, {"shop/tax.py": "TAX = 1\n", "main.py": "from shop.tax import TAX\n"}),
    (PYTHON, {"shop/tax.py": "from rates import *\n"}),
    (SCRIPTS, {"tax.js": "export * from 'rates';\n"}),
]


@pytest.mark.parametrize(("files", "change", "start"), FAULTS)
async def test_a_new_fault_is_found_with_no_set_up(bench, files, change, start):
    verdict = await bench.open(files).verifier.static(bench.changes(change))
    assert [str(found)[: len(start)] for found in verdict.findings] == [start]


@pytest.mark.parametrize(("files", "change"), SOUND)
async def test_a_sound_change_is_left_alone(bench, files, change):
    assert not (await bench.open(files).verifier.static(bench.changes(change))).findings
