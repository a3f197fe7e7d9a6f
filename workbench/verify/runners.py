"""The test runners: how to find each in a project, and how to make it leave a report.

A runner is reached through the environment and not through the command line, so that any script
may start it. `probes/` holds what runs inside it, and `reports.py` reads what it leaves.
"""

import json
import os
import re
import shlex
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from workbench import system
from workbench.shell import processes
from workbench.verify.project_files import ProjectFiles, folders_above, within
from workbench.verify.test_runs import Case

_PROBES = Path(__file__).with_name("probes")
_NOT_A_PROJECT = re.compile(
    r"(^|/)(\.\w[^/]*|examples?|fixtures?|__fixtures__|testdata|vendor|third_party|templates?)/"
)
_PYTHON_PROJECT = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "manage.py")
_PYTEST_SETTINGS = re.compile(r"\[(tool[.:])?pytest")
_AFTER_A_SUITE, _AFTER_ALL_SUITES = " || failed=1; ", 'test -z "$failed"'
_MOST_NAMED = 300  # With more tests than this to pick, the command would be too long.


@dataclass(frozen=True, slots=True)
class TestRequest:
    """What to run and watch. A runner that cannot pick tests this way runs them all."""

    command: str
    scripts: str = ""  # the text of the scripts that the command starts
    files: Sequence[str] = ()  # only the tests in these files
    cases: Sequence[Case] = ()  # only these tests
    watched: Sequence[str] = ()  # the files whose lines to note as they run; "*" is all of them

    @property
    def is_whole(self) -> bool:
        return not self.files and not self.cases


Found = Iterable[tuple[str, str]]  # folders, each with the command to run in it


@dataclass(frozen=True, slots=True)
class Runner:
    find: Callable[[ProjectFiles], Found]
    before: Callable[[TestRequest], Iterable[str]] = (
        lambda _: ()
    )  # shell lines, run before the command
    after: Callable[[TestRequest], Iterable[str]] = lambda _: ()


def _folders(files: ProjectFiles, pattern: str) -> list[str]:
    return _folders_of(files.matching(pattern))


def _folders_of(names: list[str]) -> list[str]:
    found = (name for name in names if not _NOT_A_PROJECT.search(name))
    return list(dict.fromkeys(folders_above(name)[0] for name in found))


def _outermost(folders: list[str]) -> list[str]:
    return [folder for folder in folders if set(folders_above(folder)).isdisjoint(folders)]


def _export(name: str, value: str) -> str:
    return f"export {name}={shlex.quote(value)}"


def _find_python(files: ProjectFiles) -> Found:
    projects: dict[str, list[str]] = {}
    # unittest takes these too, and pytest only when it is told to.
    others = [name for name in files.matching(r"test(?!_).*\.py") if "TestCase" in files.text(name)]
    named = files.matching(r"(test_.*|.*_test|tests?)\.py")
    for folder in _folders_of([*named, *others]):
        projects.setdefault(_python_project(files, folder), []).append(folder)
    if not projects and any(_PYTEST_SETTINGS.search(files.text(n)) for n in _PYTHON_PROJECT):
        projects["."] = []
    for project, folders in projects.items():
        own = processes.own_environment(files.workspace.root / project)
        python = "python" if files.program("python") else "python3"
        if own and project != ".":
            is_inside = own.parent == files.workspace.root / project
            python = shlex.quote(f"{own.name if is_inside else own}/bin/python")
        pytest = ""
        if own and (own / "bin/pytest").exists():
            pytest = f"{python} -m pytest -q"
        elif (found := files.program("pytest")) and not (own and _all_use_unittest(files, named)):
            # As a module it finds the project's top folder, but only its own Python has it.
            is_beside = os.path.dirname(found) == os.path.dirname(files.program(python))
            pytest = f"{python} -m pytest -q" if is_beside else "PYTHONPATH=. pytest -q"
        # With no environment of its own, a package under src/ is not installed.
        if not own and _has_a_source_folder(files, project):
            python = f"PYTHONPATH=src {python}"
            pytest = pytest and "PYTHONPATH=src:. " + pytest.removeprefix("PYTHONPATH=. ")
        has_settings = "pytest" in "".join(files.text(within(project, n)) for n in _PYTHON_PROJECT)
        if within(project, "manage.py") in files.names and not has_settings:
            yield project, f"{python} manage.py test"
        elif pytest or not folders:
            inner = [os.path.relpath(p, project) for p in projects if project in folders_above(p)]
            ignored = "".join(f" --ignore={shlex.quote(p)}" for p in inner)
            is_missed = not has_settings and set(_folders_of(others)) & set(folders)
            wider = " -o 'python_files=test*.py *_test.py'" if is_missed else ""
            yield project, (pytest or "pytest -q") + ignored + wider
        else:
            for start in _unittest_starts(files, folders):
                start = shlex.quote(os.path.relpath(start, project))
                yield project, f"{python} -m unittest discover -s {start}"


def _has_a_source_folder(files: ProjectFiles, project: str) -> bool:
    top = re.escape(within(project, "src"))
    return any(re.fullmatch(rf"{top}/\w+/__init__\.py", name) for name in files.names)


def _all_use_unittest(files: ProjectFiles, tests: list[str]) -> bool:
    """Then the project's own Python is better than a pytest that lacks the project's packages."""
    return all("TestCase" in files.text(name) for name in tests)


def _python_project(files: ProjectFiles, tests: str) -> str:
    """The folder from which the tests in a folder import the code."""
    for folder in (tests, *folders_above(tests)):
        if any(within(folder, name) in files.names for name in _PYTHON_PROJECT):
            return folder
    above, found, _ = re.sub(r"(^|/)tests?(/|$)", "\0", tests, count=1).partition("\0")
    return above if found and above and f"{above}/__init__.py" not in files.names else "."


def _unittest_starts(files: ProjectFiles, folders: list[str]) -> Iterator[str]:
    """Its search goes down only through packages."""
    for folder in folders:
        up = folder
        while f"{up}/__init__.py" in files.names and (up := folders_above(up)[0]) not in folders:
            pass
        if up == folder or up not in folders:
            yield folder


def _before_python(_: TestRequest) -> Iterator[str]:
    yield 'export PYTHONPATH="$WORKBENCH_REPORTS${PYTHONPATH:+:$PYTHONPATH}"'
    # These serve a script that sets a PYTHONPATH of its own, and so loses the probe.
    junit = "--junitxml='$WORKBENCH_REPORTS/pytest.xml' --continue-on-collection-errors"
    yield f'export PYTEST_ADDOPTS="$PYTEST_ADDOPTS {junit}"'
    # tox passes on only the variables that its settings name.
    passed = "pass_env+=WORKBENCH_*,PYTHONPATH,PYTEST_ADDOPTS"
    yield f'export TOX_OVERRIDE="${{TOX_OVERRIDE:+$TOX_OVERRIDE;}}testenv.{passed}"'


def _find_node(files: ProjectFiles) -> Found:
    tested = [
        folder
        for folder in _folders(files, r"package\.json")
        if "no test specified" not in files.scripts(folder).get("test", "no test specified")
    ]
    # An outer script may or may not run those of the packages within, so it is left to decide.
    for folder in _outermost(tested):
        # Under Yarn's Plug'n'Play there is no node_modules, so only Yarn finds the packages.
        is_yarns = files.workspace.locate(within(folder, ".pnp.cjs")).exists()
        yield folder, "yarn test" if is_yarns else "npm test"
    for folder in _outermost(_folders(files, r"bun\.lockb?")) if not tested else ():
        if files.matching(r".*[._](test|spec)\.[cm]?[jt]sx?"):
            yield folder, "bun test"
    if not tested and any(
        "node:test" in files.text(n) for n in files.matching(r".*test.*\.m?[cjt]+s")
    ):
        yield ".", "node --test"


def _before_node(request: TestRequest) -> Iterator[str]:
    preload = '\\"$WORKBENCH_REPORTS/node_modules/preload.cjs\\"'
    yield f'export NODE_OPTIONS="$NODE_OPTIONS --require {preload}"'
    # Turborepo would drop our variables, and replay a cached run in place of a new one.
    yield "export TURBO_ENV_MODE=loose TURBO_FORCE=true"
    text = f"{request.command}\n{request.scripts}"
    if re.search(r"\bbun test\b", text):
        junit = "--reporter=junit --reporter-outfile=$WORKBENCH_REPORTS/bun.xml"
        yield f'export BUN_OPTIONS="$BUN_OPTIONS {junit}"'
    if re.search(r"\b(node|tsx)\b", text):
        # Each reporter needs a destination, and the project's own may lack one.
        flags = '--test-reporter=\\"$WORKBENCH_REPORTS/node_modules/node.mjs\\"'
        flags += " --test-reporter-destination=stderr"
        flags += "" if "--test-reporter" in text else " --test-reporter=spec"
        flags += (
            "" if "--test-reporter-destination" in text else " --test-reporter-destination=stdout"
        )
        is_known = f'NODE_OPTIONS="{flags}" node -e 0 2>/dev/null'  # from Node 18.19 on
        yield f'{is_known} && NODE_OPTIONS="$NODE_OPTIONS {flags}"'


def _stand_in(program: str) -> str:
    shim = f'"$WORKBENCH_REPORTS/bin/{program}"'
    return f"command -v {program} >/dev/null && chmod +x {shim} || rm {shim}"


def _find_go(files: ProjectFiles) -> Found:
    return ((folder, "go test ./...") for folder in _folders(files, r"go\.mod"))


def _before_go(request: TestRequest) -> Iterator[str]:
    yield _stand_in("go")
    folders = {folders_above(name)[0] for name in request.watched if name.endswith(".go")}
    yield _export("WORKBENCH_GO_FOLDERS", "\n".join(sorted(folders)))
    tops = {case.id.partition("::")[2].partition("/")[0] for case in request.cases}
    if tops and all(re.fullmatch(r"\w+", top) for top in tops):
        yield _export("WORKBENCH_GO_TESTS", f"^({'|'.join(sorted(tops))})$")


def _find_cargo(files: ProjectFiles) -> Found:
    for folder in _outermost(_folders(files, r"Cargo\.toml")):
        is_workspace = "[workspace" in files.text(within(folder, "Cargo.toml"))
        yield folder, "cargo test --offline" + " --workspace" * is_workspace


def _before_cargo(request: TestRequest) -> Iterator[str]:
    yield _stand_in("cargo")
    names = {case.id.partition("::")[2] for case in request.cases}
    if names and all(re.fullmatch(r"\w[\w:]*", name) for name in names):
        yield _export("WORKBENCH_CARGO_TESTS", " ".join(sorted(names)))


def _find_maven(files: ProjectFiles) -> Found:
    for folder in _outermost(_folders(files, r"pom\.xml")):
        program = "./mvnw" if within(folder, "mvnw") in files.names else "mvn"
        yield folder, f"{program} --offline --batch-mode test"


def _before_maven(request: TestRequest) -> Iterator[str]:
    options = "-Dmaven.test.failure.ignore=true -Dsurefire.skipAfterFailureCount=0"
    owners = {case.id.partition("::")[0] for case in request.cases}
    if owners and all(re.fullmatch(r"[\w.]+", owner) for owner in owners):
        options += f" -Dtest={','.join(sorted(owners))} -Dsurefire.failIfNoSpecifiedTests=false"
    yield f'export MAVEN_OPTS="$MAVEN_OPTS {options}"'


def _find_gradle(files: ProjectFiles) -> Found:
    for folder in _outermost(_folders(files, r"(build|settings)\.gradle(\.kts)?")):
        program = "./gradlew" if within(folder, "gradlew") in files.names else "gradle"
        yield folder, f"{program} --offline test"


def _before_gradle(_: TestRequest) -> Iterator[str]:
    # A daemon would outlive the run, and a cached task would leave no report.
    options = "-Dorg.gradle.continue=true -Dorg.gradle.daemon=false -Dorg.gradle.caching=false"
    yield f'export GRADLE_OPTS="$GRADLE_OPTS {options}"'


def _after_java(request: TestRequest) -> Iterator[str]:
    """Maven and Gradle leave their reports in the project, beside those of earlier runs."""
    if re.search(r"\b(mvn|gradle)", f"{request.command}\n{request.scripts}"):
        places = "\\( -path '*/surefire-reports/*' -o -path '*/test-results/*' \\)"
        copy = 'cp "$1" "$WORKBENCH_REPORTS/$(echo "$1" | cksum | tr -d " ").xml"'
        new = "-name 'TEST-*.xml' -newer \"$WORKBENCH_REPORTS/request.json\""
        yield f"find . {places} {new} -exec sh -c '{copy}' sh {{}} \\;"


RUNNERS = {
    "pytest and unittest": Runner(_find_python, _before_python),
    "Node's, Jest, Vitest and Mocha": Runner(_find_node, _before_node),
    "Go": Runner(_find_go, _before_go),
    "Cargo": Runner(_find_cargo, _before_cargo),
    "Maven": Runner(_find_maven, _before_maven, _after_java),
    "Gradle": Runner(_find_gradle, _before_gradle),
}


def find(files: ProjectFiles) -> str:
    """The command for all the tests in the project, since any of them may read any file."""
    found = [one for runner in RUNNERS.values() for one in runner.find(files)]
    if not found:
        return "make test" if re.search(r"(?m)^test\s*:", files.text("Makefile")) else ""
    parts = [c if folder == "." else f"(cd {shlex.quote(folder)} && {c})" for folder, c in found]
    if len(parts) == 1:
        return parts[0] if found[0][0] == "." else parts[0][1:-1]
    return _AFTER_A_SUITE.join([*parts, _AFTER_ALL_SUITES])


def _noting_each_suite(command: str, as_written: str) -> str:
    """An old failure in one suite must not hide a new one in another that leaves no report."""
    *suites, last = command.split(_AFTER_A_SUITE)
    if last != _AFTER_ALL_SUITES:
        return command
    note = 'printf \'{{"suite": %s, "code": %d}}\\n\' {} $code >> "$WORKBENCH_REPORTS/suites.jsonl"'
    steps = (
        f"{suite}; code=$?; {note.format(shlex.quote(json.dumps(name)))}; test $code = 0"
        for suite, name in zip(suites, as_written.split(_AFTER_A_SUITE), strict=False)
    )
    return _AFTER_A_SUITE.join([*steps, last])


def scripts_of(command: str, files: ProjectFiles) -> dict[str, str]:
    """What a command starts, as far as that can be read: the text in each file, by its name."""
    found: dict[str, str] = {}
    for _ in range(3):  # A script may start another.
        text = "\n".join([command, *found.values()])
        words = set(re.findall(r"[\w.:/-]+", text))
        if words & {"npm", "yarn", "pnpm", "bun"}:
            for name in files.matching(r"package\.json")[:200]:
                scripts = files.scripts(folders_above(name)[0]).items()
                found[name] = "\n".join(line for key, line in scripts if key in words | {"test"})
        if "make" in words:
            rules = re.findall(r"(?m)^([\w.-]+)\s*:(?!=)(.*(?:\n\t.*)*)", files.text("Makefile"))
            recipes = (recipe.strip() for target, recipe in rules if target in words)
            found["Makefile"] = " && ".join(recipes).replace("\n\t", " && ")
        for name in (word.removeprefix("./") for word in words):
            is_shell = name.endswith(".sh") or (
                files.text(name).startswith("#!/") and "." not in name
            )
            if name in files.names and is_shell:
                found[name] = files.text(name)
    return found


def checking_scripts(command: str) -> list[str]:
    """The files that a command names, and whose own names say that they check the code."""
    words = (word.removeprefix("./") for word in re.findall(r"[\w./-]+", command))
    return [word for word in words if re.search(r"(check|test|verify|spec)[^/]*\.\w+$", word)]


def prepare(
    request: TestRequest, folder: Path, seen_as: str, withheld: Collection[str] = ()
) -> str:
    """Put the probes in a new folder, and return the command that runs the tests with them.

    `seen_as` is the folder's path for that command, which starts in the project's top folder.
    `withheld` are the variables that the seal hides from it.
    """
    if system.WINDOWS:
        return request.command
    cases = request.cases if len(request.cases) <= _MOST_NAMED else ()
    files = [case.file for case in request.cases] if all(c.file for c in request.cases) else []
    wanted = {
        "files": sorted({*request.files, *files}),
        "ids": [] if any(c.whole for c in cases) else [c.id.partition(" #")[0] for c in cases],
        "watch": list(request.watched),
        "withheld": list(withheld),
    }
    shutil.copytree(_PROBES, folder, ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "node_modules").mkdir()  # There, no coverage tool counts them as the project's.
    for script in list(folder.glob("*.[cm]js")):
        script.rename(folder / "node_modules" / script.name)
    (folder / ".gitignore").write_text("*\n")
    (folder / "request.json").write_text(json.dumps(wanted))
    request = TestRequest(request.command, request.scripts, (), cases, request.watched)
    ours = '"$WORKBENCH_REPORTS${WORKBENCH_SITE:+:$WORKBENCH_SITE}"'  # The second is the seal's.
    command = re.sub(r"\bPYTHONPATH=", f"PYTHONPATH={ours}:", request.command)
    command = re.sub(r"\bgradlew?(?= .*\b(test|check|build)\b)", r"\g<0> cleanTest", command)
    command, place = _noting_each_suite(command, request.command), shlex.quote(seen_as)
    place = place if PurePosixPath(seen_as).is_absolute() else f'"$WORKBENCH_ROOT"/{place}'
    lines = [
        "unset WORKBENCH_TEST WORKBENCH_RUNNER WORKBENCH_GO_TESTS WORKBENCH_CARGO_TESTS",
        'export WORKBENCH_ROOT="$(pwd -P)"',
        f"export WORKBENCH_REPORTS={place}",
        *(line for runner in RUNNERS.values() for line in runner.before(request)),
        'export PATH="$WORKBENCH_REPORTS/bin:$PATH"',
        f"(eval {shlex.quote(command)})",
        "code=$?",
        *(line for runner in RUNNERS.values() for line in runner.after(request)),
        "exit $code",
    ]
    return "\n".join(lines)
