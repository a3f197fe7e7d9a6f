"""Which of a project's files are tests, and which checkers its own files point to."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatch

from workbench.config import Checker, Formatter
from workbench.verify.project_files import ProjectFiles, folders_above, within
from workbench.workspace.paths import Workspace

SOURCES = (
    ".py", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".go", ".rs", ".java", ".kt", ".scala",
    ".rb", ".php", ".cs", ".swift", ".dart", ".ex", ".exs", ".c", ".cc", ".cpp", ".lua",
)  # fmt: skip
_SCRIPTS = ["*.js", "*.jsx", "*.mjs", "*.cjs"]
_TYPED = ["*.ts", "*.tsx", "*.mts", "*.cts"]
_TEST_NAME = r"(^|/)(test_[^/]*|tests?\.\w+)$|([._-](test|spec)s?|[a-z]Tests?)\.\w+$"
_IN_TESTS = r"(^|/)((tests?|specs?|__tests__|testdata)/|conftest\.py$)"
_TEST_FILE = re.compile(f"{_IN_TESTS}|{_TEST_NAME}")


def is_test(name: str) -> bool:
    """Also for the helpers and data of tests."""
    return _TEST_FILE.search(name) is not None


def is_in_tests(name: str) -> bool:
    return re.search(_IN_TESTS, name) is not None


def holds_tests(name: str) -> bool:
    return name.endswith(SOURCES) and re.search(_TEST_NAME, name) is not None


@dataclass(frozen=True, slots=True)
class Linter:
    name: str
    checker: Checker
    folder: str  # in which it runs
    paths: list[str]  # the changed files that it is for

    def covers(self, name: str) -> bool:
        return any(fnmatch(name, pattern) for pattern in self.checker.files)


def linters(files: ProjectFiles, changed: list[str], own: Mapping[str, Checker]) -> list[Linter]:
    """The user's `own`, and those that are set up and installed, for the files that they check."""
    found: dict[tuple[str, str], Linter] = {}
    for path in changed:
        known = {name: (folder, checker) for name, folder, checker in _built_in(files, path)}
        known |= {name: (".", checker) for name, checker in own.items()}
        for name, (folder, checker) in known.items():
            linter = found.setdefault((name, folder), Linter(name, checker, folder, []))
            if checker.command and linter.covers(path):
                linter.paths.append(path)
    return [linter for linter in found.values() if linter.paths]


def _built_in(files: ProjectFiles, path: str) -> Iterator[tuple[str, str, Checker]]:
    """Each with the folder of the settings that govern the path."""

    def homes(*names: str, holding: str = "") -> list[str]:
        return [
            folder
            for folder in folders_above(path)
            for name in (within(folder, name) for name in names)
            if name in files.names and holding in files.text(name)
        ]

    eslint = [f"eslint.config.{end}" for end in ("js", "mjs", "cjs", "ts", "mts", "cts")]
    eslintrc = [f".eslintrc{end}" for end in ("", ".js", ".cjs", ".json", ".yml", ".yaml")]
    # Under the older settings ESLint passes over .mjs files, and often cannot parse one.
    linted = [end for end in _TYPED + _SCRIPTS if end != "*.mjs" or homes(*eslint)]
    # Settings that only refer to others, as Vite's do, check nothing unless they are built.
    referring = homes("tsconfig.json", holding='"references"')
    known = [
        (
            homes("ruff.toml", ".ruff.toml") or homes("pyproject.toml", holding="[tool.ruff"),
            "ruff",
            "check --no-fix --no-cache --force-exclude --output-format concise {files}",
            ["*.py", "*.pyi"],
        ),
        (
            referring[-1:] or homes("tsconfig.json"),
            "tsc",
            "--build --force --pretty false" if referring else "--noEmit --pretty false",
            [*_TYPED, *_SCRIPTS, "*tsconfig*.json"],
        ),
        (homes(*eslint, *eslintrc), "eslint", "--format json {files}", linted),
        (homes("go.mod"), "go", "vet ./...", ["*.go", "*go.mod"]),
        (
            homes("Cargo.toml", holding="[workspace") or homes("Cargo.toml"),
            "cargo",
            "check --offline --quiet --workspace --keep-going --message-format short",
            ["*.rs", "*Cargo.toml"],
        ),
    ]
    for folders, name, arguments, patterns in known:
        if folders and (program := _program(files, folders[0], name)):
            yield name, folders[0], Checker(f"{program} {arguments}", patterns)


def _program(files: ProjectFiles, folder: str, name: str, start: str = "") -> str:
    for above in (folder, *folders_above(folder)):
        for local in (
            within(above, f"{place}/{name}") for place in ("node_modules/.bin", ".venv/bin")
        ):
            if files.workspace.locate(local).exists():
                return os.path.relpath(local, start or folder)
    return name if files.program(name) else ""


def formatters(workspace: Workspace, path: str) -> dict[str, Formatter]:
    """Those that the project is set up for, and that are installed. Few files are looked at."""
    files = ProjectFiles(workspace, (), ())

    def settings(*names: str) -> str:
        found = (within(folder, name) for folder in folders_above(path) for name in names)
        return "".join(f"{files.text(name)}\n" for name in found if workspace.locate(name).exists())

    python = settings("pyproject.toml")
    uses_ruff = settings("ruff.toml", ".ruff.toml") or "[tool.ruff" in python
    prettier = [f".prettierrc{end}" for end in ("", ".json", ".yml", ".yaml", ".toml")]
    prettier += [
        f"{n}.{e}" for n in (".prettierrc", "prettier.config") for e in ("js", "cjs", "mjs")
    ]
    edition = re.search(r'(?m)^edition *= *"(\d{4})"', crate := settings("Cargo.toml"))
    known = [
        (
            uses_ruff and "[tool.black" not in python,
            "ruff",
            "format --no-cache --force-exclude --stdin-filename {file}",
            ["*.py", "*.pyi"],
        ),
        (
            settings(*prettier) or '"prettier"' in settings("package.json"),
            "prettier",
            "--stdin-filepath {file}",
            [*_SCRIPTS, *_TYPED, "*.css", "*.scss", "*.json", "*.vue"],
        ),
        (settings("go.mod"), "gofmt", "", ["*.go"]),
        (crate, "rustfmt", f"--edition {edition[1] if edition else 2015}", ["*.rs"]),
    ]
    home = folders_above(path)[0]
    return {
        name: Formatter(f"{shlex.quote(program)} {arguments}", patterns)
        for is_set_up, name, arguments, patterns in known
        if is_set_up and (program := _program(files, home, name, start="."))
    }
