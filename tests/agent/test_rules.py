"""What a rule for commands allows."""

import json
import random
import subprocess

import pytest

from tests.calls import command
from workbench import storage
from workbench.review.permissions import Permissions
from workbench.review.proposals import Command
from workbench.review.rules import Rule, allow, rule_for, wider_rules
from workbench.shell.command_line import parts_of


@pytest.fixture
def line(project):
    return lambda text: Command(text, str(project.root))


def starts(*programs):
    return [Rule("command", tuple(program.split())) for program in programs]


@pytest.mark.parametrize(
    ("allowed", "other"),
    [
        ("timeout 60 true", "timeout 5 rm victim"),
        ("git -C . status", "git clean -fdx"),
        (".venv/bin/python t.py", ".venv/bin/python -c 'import os'"),
        ('bash -lc "ls"', 'bash -lc "rm victim"'),
        ("rm notes.txt", "rm -rf ~"),
        ("rm notes.txt", "rm notes.txt victim"),
        ("rm notes.txt", "cd sub && rm notes.txt"),
        ("rm '*'", "rm *"),
        ("npm test", "npm test --script-shell=./x"),
        ("pytest; rm x", "rm x"),
    ],
)
def test_an_unknown_program_is_allowed_only_as_it_stands(line, allowed, other):
    rules = [rule_for(line(allowed))]
    assert allow(rules, line(allowed)) and not allow(rules, line(other))
    assert wider_rules(line(allowed)) == []


@pytest.mark.parametrize(
    "text",
    [
        "pytest -q 2>&1 | tail -20",
        "pytest -xvs 'tests/a.py::test[1]' -k 'a; b' --tb=short",
        'pytest -q |& grep -iE "fail\\|error" | sort -u | head -n 5',
        "git status -sb && git diff --stat HEAD~1 -- src; git log -n3 --format='%h %s'",
        "pytest 2>/dev/null || make  'check'",
        "make check >/dev/null 2>&1\npytest",
        "cd {root} && pytest 試験.py",
    ],
)
def test_allowed_parts_can_be_joined(line, project, text):
    rules = [*starts("pytest", "git status", "git diff", "git log"), rule_for(line("make check"))]
    assert allow(rules, line(text.format(root=project.root)))


@pytest.mark.parametrize(
    "text",
    [
        *("pytest; rm x", "pytest && x", "pytest | x", "pytest\nx", "pytest &", "pytestx"),
        *("pytest > x", "pytest >> x", "pytest &> x", "pytest >&x", "pytest 2>&1 >x", ">x pytest"),
        *("pytest >/dev/null -p x", "pytest >/dev/nullx", "cat < x", "cat <<E\nx\nE", "cat <<< x"),
        *("pytest $(x)", 'pytest "`x`"', 'pytest "$X"', "pytest <(x)", "pytest $'\\x2dp'"),
        *("pytest \\'; x \\'", "pytest 'open", "pytest\\\nx", "pytest\rx", "pytest\xa0-q"),
        *("A=1 pytest", "A=1; pytest", "env pytest", "sudo pytest", "time pytest", "./pytest"),
        *("(pytest)", "{ pytest; }", "! pytest", "pytest() { x; }; pytest", "pytest # a\nx"),
        *("pytest *", "cat .en?", "cat .en[v]", "pytest {-p,x}", "cat ~/x", "cd .. && pytest"),
        *("pytest -p x", "pytest -qpx", "pytest --basetemp=src", "pytest --baset src", "pytest @x"),
        *("pytest -k @x", "pytest ../x", "pytest /etc", "pytest -k --basetemp=src"),
        *("git diff --output=x", "git diff --ext-diff", "git -c a=b diff", "git diff -- -x"),
        *("git branch -D x", "git branch x", "git show HEAD:.env", "git push", "git clean -fdx"),
        *("cat .env", "cat link", "cat .git/config", "cat -- /etc/passwd", "cargo test -- -Zx"),
        *("pytest | tee x", "pytest | sort -o x", "pytest | uniq - x", "pytest | tail .env"),
        *("pytest | grep -r x", "pytest | grep -f x", "echo 'rm x' | sh", "tail", ""),
    ],
)
def test_nothing_else_slips_through(line, project, text):
    (project.root / "link").symlink_to(project.root.parent)
    rules = [*starts("pytest", "git", "cat", "echo", "cargo test", "sh"), rule_for(line("sh"))]
    assert allow(rules, line("pytest")) and not allow(rules, line(text))


def test_the_parts_are_what_bash_starts(tmp_path):
    """Random lines, given to a real bash in which each program only reports its words."""
    signs = [*"  ab'\"\\\n\t;|&#=~!-2>", "a ", " b", " b", "&&", "2>&1", " 'a b' ", "==", "%", ":"]
    chance, lines = random.Random(1), {}
    for _ in range(20_000):
        text = "a" + "".join(chance.choices(signs, k=chance.randint(1, 7)))
        parts = parts_of(text)
        if parts and len(lines) < 300 and all(p.words[0] in ("a", "b") for p in parts):
            lines[text] = sorted(" ".join(f"[{word}]" for word in p.words) for p in parts)
    spy = 'a() { s="[$FUNCNAME]"; for w; do s+=" [$w]"; done; printf "%s\\0" "$s" >&9; }'
    start = f"exec 9>&1; {spy}; {spy.replace('a()', 'b()')}\n"
    assert len(lines) == 300
    for text, parts in lines.items():
        if "||" not in text:
            ran = subprocess.run(["bash", "-c", start + text], cwd=tmp_path, capture_output=True)
            started = sorted(ran.stdout.decode().split("\0")[:-1])
            assert started == parts, text


def test_a_wider_rule_is_offered_for_each_known_program(line):
    test = line(".venv/bin/python  -m 'pytest' -q 2>&1 | tail -20 && git diff")
    assert wider_rules(test) == starts(".venv/bin/python -m pytest", "git diff")
    assert wider_rules(line("pytest --basetemp=x")) == []


def test_a_rule_lasts_as_long_as_its_scope(project, line):
    permissions, test = Permissions(project.root), line("make $(nproc)")
    permissions.grant("conversation", rule := rule_for(test))
    assert permissions.allows(test) and not Permissions(project.root).allows(test)
    permissions.grant("project", rule)
    assert Permissions(project.root).allows(test) and not project.state()
    permissions.revoke("project", rule)
    assert not Permissions(project.root).allows(test)


def test_wide_rules_of_format_1_are_narrowed(cli, server, project, line):
    programs = ["timeout", "git", ".venv/bin/python", "bash", "rm", "pytest", "npm test"]
    stored = [{"kind": "command", "words": program.split()} for program in programs]
    file = storage.project_folder(project.root) / "permissions.json"
    file.write_text(json.dumps({"rules": stored, "version": 1}))
    project["victim"] = "x"
    server.play(command("rm victim"), command("timeout 5 rm victim"))
    first, second = cli("run", "Go."), cli("run", "Go.")
    assert (first.returncode, second.returncode) == (3, 3) and "victim" in project
    assert json.loads(file.read_text())["rules"] == stored
    allows = Permissions(project.root).allows
    for text in ("git clean -fdx", ".venv/bin/python -c pass", "bash -lc ls", "rm -rf ~"):
        assert not allows(line(text))
    for text in ("git status", ".venv/bin/python -m pytest -q", "pytest -x", "npm test | tail"):
        assert allows(line(text))
