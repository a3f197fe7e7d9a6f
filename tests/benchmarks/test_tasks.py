import gzip
import json
import os
import sysconfig

import pytest

from benchmarks.tasks import outside
from benchmarks.tasks.checking import check, flaws
from benchmarks.tasks.results import Result, Results, summary

PROBLEM = {
    "task_id": "Sample/0",
    "prompt": 'def twice(n):\n    """Doubles n."""\n',
    "entry_point": "twice",
    "canonical_solution": "    return 2 * n\n",
    "test": "def check(candidate):\n    assert candidate(4) == 8\n",
}


@pytest.fixture(autouse=True)
def pytest_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)


def exercise(root, language, files, **roles):
    folder = root / language / "exercises/practice/double-it"
    common = {".meta/config.json": json.dumps({"files": roles}), ".docs/instructions.md": "Double."}
    for name, text in (common | files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def python_exercise(root):
    files = {
        "double.py": "def twice(n):\n    pass\n",
        "double_test.py": "from double import twice\ndef test_it():\n    assert twice(4) == 8\n",
        ".meta/example.py": "def twice(n):\n    return 2 * n\n",
    }
    roles = {"solution": ["double.py"], "test": ["double_test.py"], "example": [".meta/example.py"]}
    exercise(root, "python", files, **roles)


def result(task, passed=False, exit_code=0):
    counts = {"seconds": 1, "limit": 9, "requests": 1, "read": 5, "written": 2}
    return Result(
        task=task, kind="fix", passed=passed, exit_code=exit_code, estimated=False, **counts
    )


@pytest.mark.parametrize(("name", "pack"), [("a.jsonl", bytes), ("a.jsonl.gz", gzip.compress)])
def test_human_eval_is_judged_by_tests_that_the_agent_never_gets(tmp_path, name, pack):
    (tmp_path / name).write_bytes(pack(f"\ufeff{json.dumps(PROBLEM)}\r\n\r\n".encode()))
    [task] = outside.load(tmp_path / name, hide_tests=False)
    task.lay_out(tmp_path / "work")
    assert [path.name for path in (tmp_path / "work").iterdir()] == ["solution.py"]
    assert flaws(task) == []


@pytest.mark.parametrize("text", ["", "words", '{"task_id": "1"}'])
def test_another_kind_of_file_is_refused_by_name(tmp_path, text):
    (tmp_path / "a.jsonl").write_text(text)
    with pytest.raises(SystemExit, match=r"a\.jsonl"):
        outside.load(tmp_path / "a.jsonl", hide_tests=False)


def test_an_exercise_cannot_be_passed_by_editing_its_tests(tmp_path):
    python_exercise(tmp_path)
    [task] = outside.load(tmp_path, hide_tests=False)
    task.lay_out(work := tmp_path / "work")
    assert {path.name for path in work.iterdir()} == {"double.py", "double_test.py"}
    (work / "double_test.py").write_text("def test_it():\n    pass\n")
    passed, output = check(task, work)
    assert not passed and "None == 8" in output


def test_hidden_tests_still_judge_an_exercise(tmp_path):
    python_exercise(tmp_path)
    [task] = outside.load(tmp_path, hide_tests=True)
    task.lay_out(tmp_path / "work")
    assert [path.name for path in (tmp_path / "work").iterdir()] == ["double.py"]
    assert flaws(task) == []


@pytest.mark.parametrize(
    ("language", "given", "wanted"),
    [
        ("javascript", "xtest('a', () => exit(1));", "test('a', () => exit(1));"),
        ("java", '@Disabled("Later (maybe)")\n@Test', "\n@Test"),
    ],
)
def test_skipped_tests_are_switched_on(tmp_path, language, given, wanted):
    exercise(tmp_path, language, {"code": "", "spec": given}, solution=["code"], test=["spec"])
    [task] = outside.load(tmp_path, hide_tests=False)
    task.lay_out(tmp_path / "work")
    assert (tmp_path / "work/spec").read_text() == wanted


@pytest.mark.parametrize(("cut", "kept"), [(0, ["a", "b"]), (1, ["a", "b"]), (20, ["a"])])
def test_a_run_resumes_wherever_it_was_cut(tmp_path, cut, kept):
    path, options = tmp_path / "results", {"model": "m"}
    first = Results(path, options)
    first.add(result("a"))
    first.add(result("b"))
    path.write_bytes(path.read_bytes()[: path.stat().st_size - cut])
    Results(path, options).add(result("c"))
    assert list(Results(path, options).done) == [*kept, "c"]


def test_results_of_other_options_are_refused(tmp_path):
    Results(tmp_path / "results", {"model": "m"}).add(result("a"))
    with pytest.raises(SystemExit, match="model = 'm', not 'n'"):
        Results(tmp_path / "results", {"model": "n"})


def test_a_file_that_is_not_results_is_left_alone(tmp_path):
    (tmp_path / "notes").write_text("my notes")
    with pytest.raises(SystemExit, match="Name another file"):
        Results(tmp_path / "notes", {})
    assert (tmp_path / "notes").read_text() == "my notes"


def test_failures_that_looked_like_success_are_counted():
    results = [
        result("a", True),
        result("b"),
        result("c", exit_code=1),
        result("d", exit_code=None),
    ]
    assert summary(results).endswith("3 failed: 1 with exit 0, 1 out of time")
