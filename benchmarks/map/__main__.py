import argparse
import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

from workbench.code import index, syntax
from workbench.context import repo_map
from workbench.workspace.paths import Workspace
from workbench.workspace.tree import Walk

BYTES_PER_TOKEN = 3.3  # both maps are measured with this one ruler
MAX_CHANGED = 10
_TRAILER = re.compile(r"(?m)^[A-Z][\w-]+: .*\n?")

Mapper = Callable[[str], str]


def git(root: Path, *words: str) -> str:
    command = ["git", "-C", str(root), "-c", "core.quotePath=false", *words]
    return subprocess.run(command, check=True, capture_output=True).stdout.decode(errors="replace")


def cases(root: Path, most: int, subjects: bool) -> Iterator[tuple[str, set[str]]]:
    """Each commit's message and the source files that it modified, with its parent checked out."""
    for commit in git(root, "rev-list", "--no-merges", "--min-parents=1", "HEAD").split():
        names = git(root, "diff", "--name-only", "--diff-filter=M", f"{commit}^", commit)
        changed = set(filter(syntax.has_grammar, names.splitlines()))
        subject, _, body = git(root, "log", "-1", "--format=%B", commit).partition("\n")
        if subject and 0 < len(changed) <= MAX_CHANGED and most:
            most -= 1
            git(root, "checkout", "-qf", f"{commit}^")
            yield subject if subjects else f"{subject}\n{_TRAILER.sub('', body)}", changed


def ours(root: Path, tokens: int) -> Mapper:
    def draw(task: str) -> str:
        with index.opened(Workspace(root)) as opened:
            opened.refresh(present := opened.survey())
            return repo_map.whole(opened, present, task, int(tokens * BYTES_PER_TOKEN))

    return draw


def aiders(root: Path, tokens: int, python: str, stack: ExitStack) -> Mapper:
    script = Path(__file__).with_name("aider_side.py")
    command = ["unshare", "-rn", python, str(script), str(root), str(tokens), str(BYTES_PER_TOKEN)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    process = stack.enter_context(subprocess.Popen(command, text=True, **pipes))

    def draw(task: str) -> str:
        files = git(root, "ls-files").splitlines()
        print(json.dumps({"task": task, "files": files}), file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())

    return draw


def measure(source: Path, options: argparse.Namespace) -> None:
    with TemporaryDirectory() as folder, ExitStack() as stack:
        root = Path(folder).resolve() / "clone"
        os.environ["WORKBENCH_HOME"] = str(root.with_name("home"))
        git(source, "clone", "-q", "--shared", ".", str(root))
        (root / ".git/info/exclude").write_text(".aider*\n")
        mappers = {"Workbench": ours(root, options.tokens)}
        if options.aider:
            mappers["aider"] = aiders(root, options.tokens, options.aider, stack)
        rows = {name: [] for name in mappers}
        for task, changed in cases(root, options.commits, options.subjects):
            for name, draw in mappers.items():
                began = time.monotonic()
                text = draw(task)
                seconds = time.monotonic() - began
                lines = [line.removesuffix(":") for line in text.splitlines()]
                named = changed.intersection(lines)
                pairs = pairwise(lines)
                detailed = {line for line, after in pairs if after.startswith((" ", "⋮", "│"))}
                size = len(text.encode()) / BYTES_PER_TOKEN
                shares = (len(found) / len(changed) for found in (named, named & detailed))
                rows[name].append((*shares, size, seconds))
        files = len(git(root, "ls-files").splitlines())
    for name, results in rows.items():
        if not results:
            raise SystemExit(f"No commit of {source} modifies 1 to {MAX_CHANGED} source files.")
        named, detailed, sizes, seconds = zip(*results, strict=True)
        print(
            f"{source.name} ({files:,} files, {len(results)} commits) {name}: names "
            f"{mean(named):.0%}, with signatures {mean(detailed):.0%}, "
            f"in {mean(sizes):.0f} tokens; "
            f"first {seconds[0]:.1f} s, then {median(seconds[1:] or seconds):.2f} s",
            flush=True,
        )


def time_only(root: Path, tokens: int) -> None:
    task = "Fix the crash when a request has an empty header, and add a test for the parser"
    with TemporaryDirectory() as home:
        os.environ["WORKBENCH_HOME"] = home
        draw, seconds = ours(root, tokens), []
        for _ in range(6):
            began = time.monotonic()
            draw(task)
            seconds.append(time.monotonic() - began)
        files = sum(1 for _ in Walk(Workspace(root)).files())
        size = sum(path.stat().st_size for path in Path(home).rglob("*")) / 1e6
    print(
        f"{files:,} files: first {seconds[0]:.0f} s, then {median(seconds[1:]):.2f} s; "
        f"a cache of {size:.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.map")
    parser.add_argument("repositories", nargs="+", type=Path, help="cloned, and left as they are")
    parser.add_argument("--aider", metavar="PYTHON", help="the Python of aider's environment")
    parser.add_argument("--commits", type=int, default=30, help="the latest so many")
    parser.add_argument("--tokens", type=int, default=1024)
    parser.add_argument("--subjects", action="store_true", help="use only a message's first line")
    parser.add_argument("--time", action="store_true", help="only time the map of any folder")
    options = parser.parse_args()
    for repository in options.repositories:
        if options.time:
            time_only(repository.resolve(), options.tokens)
        else:
            measure(repository.resolve(), options)


main()
