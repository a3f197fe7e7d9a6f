"""What a new project's own files tell: the files that its pages load, and how it can be started."""

import json
import posixpath
import shlex
from contextlib import suppress
from html.parser import HTMLParser

from workbench.context import task_names
from workbench.verify.project_tools import is_test

_BUILT = {
    "Cargo.toml": "cargo run",
    "go.mod": "go run .",
    "pom.xml": "mvn package && java -jar target/*.jar",
}
_RUNNERS = {
    ".py": "python3 {}",
    ".js": "node {}",
    ".mjs": "node {}",
    ".go": "go run {}",
    ".rb": "ruby {}",
    ".php": "php {}",
    ".java": "java {}",
}
_COMPILERS = {".c": "cc", ".cpp": "c++"}
_STATIC = "python3 -m http.server 8000 --bind 127.0.0.1"


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.loads: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if link := dict(attrs).get({"script": "src", "link": "href"}.get(tag, "")):
            self.loads.append(link.removeprefix("./"))


def loaded(files: dict[str, str]) -> list[str]:
    """The project's scripts and styles that its pages ask for, whether or not they exist."""
    found = []
    for name, text in files.items():
        if name.endswith(".html"):
            (page := _Page()).feed(text)
            own = [link for link in page.loads if task_names.labels(link) == [link]]
            found += [posixpath.normpath(posixpath.join(posixpath.dirname(name), n)) for n in own]
    return list(dict.fromkeys(found))


def start_commands(files: dict[str, str]) -> list[str]:
    """One for each file that could be the way in, unless a build tool's file settles it."""
    with suppress(ValueError, KeyError, TypeError):
        if json.loads(files["package.json"])["scripts"]["start"]:
            return ["npm install && npm start"]
    if built := [command for name, command in _BUILT.items() if name in files]:
        return built
    in_browser = loaded(files)
    commands = [
        runner.format(shlex.quote(name))
        for name in files
        if (runner := _RUNNERS.get(posixpath.splitext(name)[1]))
        and name not in in_browser
        and not is_test(name)
    ]
    headers = dict.fromkeys(posixpath.dirname(n) for n in files if n.endswith((".h", ".hpp")))
    for ending, compiler in _COMPILERS.items():
        if sources := [name for name in files if name.endswith(ending) and not is_test(name)]:
            words = [compiler, "-o", "app", *(f"-I{h}" for h in headers if h), *sources]
            commands.append(f"{shlex.join(words)} && ./app")
    if "index.html" in files:
        commands.append(_STATIC)
    return list(dict.fromkeys(commands))
