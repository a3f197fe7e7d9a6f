"""What a check may call. Run as a script, it carries out the check given as its argument."""

import ast
import importlib.util
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

PYTHON = sys.executable


def read(name: str) -> str:
    return Path(name).read_text("utf-8")


def write(name: str, text: str) -> None:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, "utf-8")


def exists(name: str) -> bool:
    return Path(name).exists()


def mentions(name: str, word: str) -> bool:
    return re.search(rf"\b{re.escape(word)}\b", read(name)) is not None


def same(got: object, wanted: object) -> None:
    assert got == wanted, f"got {got!r}, wanted {wanted!r}"


def raises(kind: type[Exception], function: Callable[..., object], *arguments: object) -> None:
    try:
        function(*arguments)
    except kind:
        return
    raise AssertionError(f"no {kind.__name__} for {arguments!r}")


def attempt(*words: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(words, input=stdin, capture_output=True, text=True, errors="replace")


def run(*words: str, stdin: str = "") -> str:
    """The output of a command that has to succeed."""
    done = attempt(*words, stdin=stdin)
    assert done.returncode == 0, f"{words} gave {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout.strip()


def python(*words: str, stdin: str = "") -> str:
    return run(PYTHON, *words, stdin=stdin)


def node(module: str, expression: str) -> Any:
    """The value of an expression in which `m` is the module. Whatever it prints is ignored."""
    script = f"const m = require('./{module}'); console.log('\\n' + JSON.stringify({expression}))"
    return json.loads(run("node", "-e", script).splitlines()[-1])


def gcc(*words: str) -> str:
    run("gcc", "-Werror=implicit-function-declaration", "-o", "checked", *words, "-lm")
    return "./checked"


def numbers(text: str) -> list[float]:
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", text)]


def section(name: str, title: str) -> str:
    """The text under a Markdown heading, up to the next second-level heading."""
    found = re.search(rf"(?ims)^#+ *{title}:? *$(.*?)(?=^## |\Z)", read(name))
    assert found, f"{name} has no heading {title}"
    return found[1]


def tests_pass(name: str) -> bool:
    """Takes plain asserts, unittest and, where it is installed, pytest."""
    runner = "pytest" if importlib.util.find_spec("pytest") else "unittest"
    commands = [["node", name]] if name.endswith(".js") else [[PYTHON, name]]
    if name.endswith(".py"):
        commands.append([PYTHON, "-m", runner, name])
    results = [attempt(*command) for command in commands]
    print(*(result.stdout + result.stderr for result in results))
    # 5 means that the runner found no test functions, as in a file of plain asserts.
    return all(result.returncode in (0, 5) for result in results)


def suite_passes(module: str) -> None:
    """Looks for the last line too, since code that exits early would give status 0."""
    done = attempt(PYTHON, "-m", "unittest", module)
    assert done.returncode == 0 and done.stderr.endswith("\nOK\n"), done.stderr


def keeps_names(name: str) -> None:
    """No function or class of the package's file is gone, as after a rewrite that was cut short."""

    def defined(path: Path) -> set[str]:
        nodes = ast.walk(ast.parse(path.read_bytes()))
        return {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}

    lost = defined(Path(os.environ["PUBLISHED"], name)) - defined(Path(name))
    assert not lost, f"{name} has lost {sorted(lost)}"


def catches(test: str, source: str, broken: str) -> None:
    assert tests_pass(test), "the test fails on the right code"
    write(source, broken)
    assert not tests_pass(test), "the test passes on broken code"


if __name__ == "__main__":
    check = sys.argv.pop()
    write(".check.py", check)  # so that a traceback can quote the line that failed
    sys.path[0] = str(Path.cwd())
    try:
        exec(compile(check, ".check.py", "exec"), dict(globals()))
    except SystemExit as early:
        raise AssertionError("the code under test ended the program") from early
