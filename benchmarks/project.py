"""Whole projects, each in one conversation: made from nothing, started, and then changed."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil

from .tasks.__main__ import locate
from .tasks.agents import Agent
from .tasks.isolation import isolate
from .tasks.processes import clean_environment, run_for, started
from .tasks.proxy import LOOPBACK
from .tasks.server import serving

CONTEXT = 8192
STEP_SECONDS = 1200
START_SECONDS = 10
TYPO = "documnet"

Ask = Callable[[str], None]
Steps = Iterator[tuple[str, str]]  # Each step's name, and its fault if it has one.


def texts(folder: Path) -> dict[str, str]:
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {str(path.relative_to(folder)): path.read_text("utf-8", "replace") for path in files}


def page_fault(folder: Path) -> str:
    """Why the start script does not serve a page with all that the page loads."""
    names = texts(folder)
    scripts = [name for name in names if name.endswith(".sh")]
    if not scripts:
        return "no start script"
    environment = clean_environment(folder.with_name("user"))
    with started(["bash", scripts[0]], folder, environment, folder.with_name("start.log")) as app:
        deadline = time.monotonic() + START_SECONDS
        while not (ports := _ports(app.pid)):
            if app.poll() is not None or time.monotonic() > deadline:
                return f"{scripts[0]} serves nothing"
            time.sleep(0.2)
        with httpx.Client(base_url=f"http://{LOOPBACK}:{ports[0]}", trust_env=False) as browser:
            page = browser.get("/")
            if "<input" not in page.text:
                return "the page has no field to type in"
            for link in re.findall(r"""(?:src|href)=["']([\w./-]+\.(?:js|css))""", page.text):
                loaded = browser.get(link)
                if not loaded.is_success or (link.endswith(".js") and not _parses(loaded.text)):
                    return f"{link} does not load"
    return ""


def _ports(pid: int) -> list[int]:
    try:
        family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
        sockets = [each for process in family for each in process.net_connections()]
    except psutil.Error:
        return []
    return [each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN]


def _parses(script: str) -> bool:
    done = subprocess.run(["node", "--check"], input=script, text=True, capture_output=True)
    return done.returncode == 0


def readme_fault(folder: Path) -> str:
    return "" if any(name.lower().startswith("readme") for name in texts(folder)) else "no readme"


def output_fault(folder: Path, wanted: str) -> str:
    """Why the project's scripts, and the programs that they build, do not print this text."""
    copy = folder.with_name("built")
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(folder, copy)
    names, log = texts(copy), folder.with_name("start.log")
    scripts = [["make"]] * ("Makefile" in names) + [["bash", n] for n in names if n.endswith(".sh")]
    if not scripts:
        return "no build script"

    def run(words: list[str]) -> tuple[int | None, str]:
        environment = clean_environment(folder.with_name("user"))
        status, _ = run_for(START_SECONDS, words, copy, environment, log)
        return status, log.read_text("utf-8", "replace")

    runs = [run(words) for words in scripts]
    built = [copy / name for name in texts(copy) if name not in names]
    runs += [run([str(path)]) for path in built if os.access(path, os.X_OK)]
    output = "".join(printed for _, printed in runs)
    if any(status != 0 for status, _ in runs):
        return "a script or a program fails"
    return "" if wanted in " ".join(re.findall(r"\d+", output)) else f"it does not print {wanted}"


def sql_fault(before: dict[str, str], after: dict[str, str]) -> str:
    if changed := [name for name in before if after.get(name) != before[name]]:
        return f"it changed {', '.join(changed)}"
    added = [text for name, text in after.items() if name.endswith(".sql") and name not in before]
    return "" if "create table" in "".join(added).lower() else "no table is defined"


def break_script(folder: Path) -> str:
    """Misspells a name, and returns what a browser's console would say."""
    for name, text in texts(folder).items():
        if name.endswith((".js", ".html")) and (at := text.rfind("document.")) >= 0:
            (folder / name).write_text(text[:at] + TYPO + text[at + len(TYPO) :], "utf-8")
            place = f"{name}:{text.count(chr(10), 0, at) + 1}:{at - text.rfind(chr(10), 0, at)}"
            return f"Uncaught ReferenceError: {TYPO} is not defined\n    at {place}"
    raise SystemExit("The app has no script to break.")


def fix_fault(before: dict[str, str], after: dict[str, str]) -> str:
    other = [n for n in before if before[n].split() != after.get(n, "").split()]
    return f"{', '.join(other)} is not as before the fault" if other else ""


def todo(folder: Path, ask: Ask) -> Steps:
    ask("Make a to-do web app")
    yield "app", page_fault(folder) or readme_fault(folder)
    before = texts(folder)
    ask("テーブル定義のSQLがないよ")
    yield "SQL", sql_fault(before, texts(folder))
    before = texts(folder)
    ask(break_script(folder))
    yield "log", fix_fault(before, texts(folder))


def primes(folder: Path, ask: Ask) -> Steps:
    ask("Start a small C project that prints the first ten prime numbers.")
    yield "program", output_fault(folder, "2 3 5 7 11 13 17 19 23 29") or readme_fault(folder)
    ask("Es sollen jetzt die ersten fünfzehn sein.")
    yield "more", output_fault(folder, "23 29 31 37 41 43 47")


def tips(folder: Path, ask: Ask) -> Steps:
    def buttons() -> int:
        pages = "".join(text for name, text in texts(folder).items() if name.endswith(".html"))
        return len(re.findall(r"<button|<input[^>]*type=.(?:reset|button)", pages))

    ask("I'd like a very small web app that works out the tip on a bill.")
    yield "app", page_fault(folder) or readme_fault(folder)
    before = buttons()
    ask("Añade un botón para borrar los campos.")
    yield "button", page_fault(folder) if buttons() > before else "no button was added"


PROJECTS = {project.__name__: project for project in (todo, primes, tips)}


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.project", description=__doc__)
    add = parser.add_argument
    add("--model", required=True, metavar="M", help="a model in OLLAMA_MODELS")
    add("project", choices=PROJECTS)
    add("--program", default="workbench", metavar="PATH")
    add("--ollama", default="ollama", metavar="PATH")
    add("--keep", type=Path, metavar="DIR", help="work in this new folder, and leave it")
    options = parser.parse_args()
    isolate()  # the model's start script is run
    agent = Agent("workbench", locate(options.program), options.model, None, CONTEXT)
    with TemporaryDirectory() as scratch, serving(locate(options.ollama), CONTEXT) as port:
        top = (options.keep or Path(scratch)).resolve()
        (folder := top / "project").mkdir(parents=True)
        host, seconds, faults = f"http://{LOOPBACK}:{port}", list[float](), []

        def ask(message: str) -> None:
            words = [*agent.command(message, [], host, top), *(["--continue"] if seconds else [])]
            environment, log = agent.environment(host, top / "home"), top / f"{len(seconds)}.jsonl"
            seconds.append(run_for(STEP_SECONDS, words, folder, environment, log)[1])

        for step, fault in PROJECTS[options.project](folder, ask):
            faults.append(fault)
            print(f"{step:<8}{seconds[-1]:6.0f} s  {fault or 'pass'}", flush=True)
    return int(any(faults))


if __name__ == "__main__":
    sys.exit(main())
