"""Published test sets, read from the user's own copy: HumanEval, and Exercism's exercises."""

import gzip
import re
import shutil
import zlib
from dataclasses import dataclass
from pathlib import Path

import msgspec

from .task import Change, Content, Task

EXERCISE_CHECK_SECONDS = 180
DOCUMENTS = ("introduction.md", "instructions.md", "instructions.append.md")
BUILD_FILES = ("Cargo.toml", "CMakeLists.txt")


@dataclass(frozen=True)
class Language:
    program: str
    test: str
    skip_mark: bytes = b""
    """Exercism switches off all tests but the first, for a learner to switch on in turn."""


LANGUAGES = {
    "cpp": Language("cmake", "cmake -B build -DEXERCISM_RUN_ALL_TESTS=1 && cmake --build build"),
    "go": Language("go", "go test ./..."),
    "java": Language("java", "sh gradlew test", rb"@(?:Disabled|Ignore)\b(?:\(.*\))?"),
    "javascript": Language("npm", "npm test", rb"\bx(?=(?:test|it|describe)\()"),
    "python": Language("pytest", "pytest"),
    "rust": Language("cargo", "cargo test -- --include-ignored"),
}


class Problem(msgspec.Struct):
    task_id: str
    prompt: str
    entry_point: str
    canonical_solution: str
    test: str


class Roles(msgspec.Struct):
    solution: list[str]
    test: list[str]
    example: list[str] = []


class Exercise(msgspec.Struct):
    files: Roles


def load(path: Path, hide_tests: bool) -> list[Task]:
    try:
        tasks = exercism(path, hide_tests) if path.is_dir() else human_eval(path)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise SystemExit(f"Cannot read {path} as HumanEval or Exercism: {error}") from None
    if not tasks:
        raise SystemExit(
            f"{path} holds no tasks. Give HumanEval's .jsonl or .jsonl.gz, or a folder with "
            f"LANGUAGE/exercises/practice/NAME, for any of {', '.join(LANGUAGES)}."
        )
    return tasks


def require_programs(tasks: list[Task]) -> None:
    """A missing compiler would otherwise be counted as the model's failure."""
    for kind in sorted({task.kind for task in tasks} & LANGUAGES.keys()):
        if not shutil.which(program := LANGUAGES[kind].program):
            raise SystemExit(
                f"The {kind} exercises need {program}. Install it, or choose others with --only."
            )


def human_eval(path: Path) -> list[Task]:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    problems = msgspec.json.Decoder(Problem).decode_lines(data.decode("utf-8-sig"))
    return [_completion(problem) for problem in problems]


def _completion(problem: Problem) -> Task:
    # The tests may call helpers that stand beside the function.
    judge = f"from solution import *\n{problem.test}\ncheck({problem.entry_point})\n"
    return Task(
        name=re.sub(r"\W", "-", problem.task_id),
        kind="humaneval",
        prompt=f"Implement {problem.entry_point} in solution.py, as its docstring describes.",
        files={"solution.py": problem.prompt.encode(), "judge.py": judge.encode()},
        protected=("judge.py",),
        hidden=("judge.py",),
        named=["solution.py"],
        check="import judge",
        solution={"solution.py": (problem.prompt + problem.canonical_solution).encode()},
    )


def exercism(root: Path, hide_tests: bool) -> list[Task]:
    return [
        _exercise(config.parents[1], language, hide_tests)
        for language in LANGUAGES
        for config in sorted(root.glob(f"{language}/exercises/practice/*/.meta/config.json"))
    ]


def _exercise(folder: Path, kind: str, hide_tests: bool) -> Task:
    language, config = LANGUAGES[kind], folder / ".meta/config.json"
    try:
        roles = msgspec.json.decode(config.read_text("utf-8-sig"), type=Exercise).files
    except ValueError as error:
        raise ValueError(f"{config}: {error}") from None
    inside = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    # Dotted folders hold the answer and discussions of it.
    files: dict[str, Content] = {
        path.as_posix(): folder / path for path in inside if not _dotted(path)
    }
    if missing := [name for name in roles.solution + roles.test if name not in files]:
        raise ValueError(f"{config} names {missing[0]}, which is not in the exercise")
    if language.skip_mark:
        for name in roles.test:
            files[name] = re.sub(language.skip_mark, b"", (folder / name).read_bytes())
    named = [name for name in roles.solution if name not in BUILD_FILES]
    documents = [folder / ".docs" / name for name in DOCUMENTS]
    texts = [path.read_text("utf-8-sig") for path in documents if path.exists()]
    if not texts or not named:
        raise ValueError(f"{folder} has no .docs/instructions.md, or no file to write")
    request = (
        f"Implement this in {', '.join(named)}. Keep the names that are there, since the tests "
        "call them, and use the standard library only."
    )
    return Task(
        name=f"{kind}-{folder.name}",
        kind=kind,
        folder=folder.name,  # the C++ build takes its file names from it
        prompt="\n\n".join([request, *texts]),
        files=files,
        test=language.test,
        protected=tuple(name for name in files if name not in named),
        hidden=tuple(roles.test) if hide_tests else (),
        named=named,
        check=f"run('sh', '-c', {language.test!r})",
        check_seconds=EXERCISE_CHECK_SECONDS,
        solution=_reference([folder / name for name in roles.example], named),
    )


def _dotted(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parent.parts)


def _reference(examples: list[Path], named: list[str]) -> dict[str, Change]:
    """Java's examples have the names of the files they stand for. Others share only the suffix."""
    solution: dict[str, Change] = {}
    for example in examples:
        alike = [name for name in named if Path(name).suffix == example.suffix]
        if alike and example.suffix != ".java":
            solution[alike[0]] = example
        else:
            solution[Path(named[0]).with_name(example.name).as_posix()] = example
    return solution
