"""Each runner, with the real tool. Those that are not on the PATH are skipped.

The sandbox has no network, so Maven and Gradle need what `POM` names in ~/.m2.
"""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from tests.sealing import needs_a_seal
from tests.verify.conftest import cases, told
from workbench.verify import runners
from workbench.verify.project_files import ProjectFiles
from workbench.workspace.paths import Workspace


@dataclass
class Sample:
    """Its tests are `old`, which fails and comes first, `sum`, which needs a + b, and `fine`."""

    program: str
    files: dict[str, str]
    source: str
    reason: str  # of the failure of `sum`
    unrun: bool = False  # whether lines that no test ran can be seen


SCRIPT = "function add(a, b) {\n  if (a < 0) {\n    return 0;\n  }\n  return a + b;\n}\n"


def javascript(program, script, head, equal, reason, module=False):
    def test(name, left, right):
        return (
            f"describe('calc', () => {{ it('{name}', () => {{ {equal % (left, right)}; }}); }});\n"
        )

    load = "import { add } from '../calc.js';" if module else "const { add } = require('../calc');"
    package = {"scripts": {"test": script}, "type": "module" if module else "commonjs"}
    files = {
        "web/package.json": json.dumps(package),
        "web/calc.js": SCRIPT + ("export { add };\n" if module else "exports.add = add;\n"),
        "web/test/a.test.js": head + test("old", "Math.random()", 2) + test("fine", 1, 1),
        "web/test/b.test.js": head + load + test("sum", "add(2, 3)", 5),
    }
    return Sample(program, files, "web/calc.js", reason, unrun=True)


ASSERT, EXPECT = "require('assert').strictEqual(%s, %s)", "expect(%s).toBe(%s)"
JUNIT = """package shop;
import org.junit.jupiter.api.*;
public class CalcTest {
  @Test public void old() { Assertions.assertEquals(2, 1); }
  @Test public void fine() {}
  @Test public void sum() { Assertions.assertEquals(5, Calc.add(2, 3)); }
}
"""
CALC = "src/main/java/shop/Calc.java"
JAVA = {
    CALC: "package shop;\nclass Calc {\n  static int add(int a, int b) { return a + b; }\n}\n",
    "src/test/java/shop/CalcTest.java": JUNIT,
}
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source>
<maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId>
<version>5.10.2</version></dependency></dependencies>
<build><plugins>
<plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
<plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version></plugin>
<plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin>
</plugins></build></project>
"""
GRADLE = """plugins { id 'java' }
repositories { mavenLocal() }
dependencies {
  testImplementation 'org.junit.jupiter:junit-jupiter:5.10.2'
  testRuntimeOnly 'org.junit.platform:junit-platform-launcher:1.10.2'
}
test { useJUnitPlatform() }
"""
GO_TEST = 'package %s\nimport "testing"\n'
CRATE = '[package]\nname = "%s"\nversion = "0.1.0"\nedition = "2021"\n'
SAMPLES = {
    "pytest": Sample(
        "pytest",
        {
            "backend/calc.py": "def add(a, b):\n  if a < 0:\n    return 0\n\n  return a + b\n",
            "backend/tests/unit/test_a.py": "def test_old(): assert 0\ndef test_fine(): pass\n",
            "backend/tests/unit/test_b.py": "import calc\n"
            "def test_sum(): assert calc.add(2, 3) == 5\n",
            "backend/pytest.ini": "[pytest]\naddopts = -x --disable-plugin-autoload\n",
        },
        "backend/calc.py",
        "assert -1 == 5",
        unrun=True,
    ),
    "node": javascript(
        "npm", "node --test", "const { describe, it } = require('node:test');", ASSERT, "got -1"
    ),
    "jest": javascript("jest", "jest --bail", "", EXPECT, "Expected: 5, Received: -1"),
    "mocha": javascript("mocha", "mocha --bail", "", ASSERT, "expected 5, got -1"),
    "vitest": javascript(
        "vitest", "vitest --bail 1", "import { describe, it, expect } from 'vitest';", EXPECT,
        "expected -1 to be 5", module=True,
    ),
    "bun": replace(
        javascript(
            "bun", "bun test", "import { describe, it, expect } from 'bun:test';", EXPECT,
            "Expected: 5, Received: -1", module=True,
        ),
        unrun=False,
    ),
    "go": Sample(
        "go",
        {
            "go.mod": "module shop\ngo 1.20\n",
            "a/a_test.go": GO_TEST % "a"
            + "func TestOld(t *testing.T) { t.Fail() }\nfunc TestFine(t *testing.T) {}\n",
            "b/b.go": "package b\nfunc Add(a, b int) int {\n\tif a < 0 {\n\t\treturn 0\n\t}\n"
            "\treturn a + b\n}\n",
            "b/b_test.go": GO_TEST % "b" + "func TestSum(t *testing.T) {\n"
            '\tif n := Add(2, 3); n != 5 { t.Errorf("got %d", n) }\n}\n',
        },
        "b/b.go",
        "got -1",
        unrun=True,
    ),
    "cargo": Sample(
        "cargo",
        {
            "Cargo.toml": '[workspace]\nmembers = ["a", "b"]\nresolver = "2"\n',
            "a/Cargo.toml": CRATE % "a" + "[lib]\ndoctest = false\n",
            "a/src/lib.rs": "#[test] fn old() { panic!() }\n#[test] fn fine() {}\n",
            "b/Cargo.toml": CRATE % "b" + "[lib]\ndoctest = false\ntest = false\n",
            "b/src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 {\n    return a + b;\n}\n",
            "b/tests/it.rs": "#[test] fn sum() { assert_eq!(b::add(2, 3), 5); }\n",
        },
        "b/src/lib.rs",
        "left: -1, right: 5",
    ),
    "maven": Sample("mvn", JAVA | {"pom.xml": POM}, CALC, "but was: <-1>"),
    "gradle": Sample("gradle", JAVA | {"build.gradle": GRADLE}, CALC, "but was: <-1>"),
}  # fmt: skip
QUICK = ("pytest", "node", "mocha")


def open_with(bench, monkeypatch, program, files):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    if not (found := shutil.which(program)):
        pytest.skip(f"needs {program}")
    modules = Path(found).parent.parent
    if modules.name != "node_modules":
        return bench.open(files, command_timeout=600)
    (bench.project.root / "node_modules").symlink_to(modules)
    return bench.open(files, sandbox_paths=[str(modules)], command_timeout=600)


@needs_a_seal
@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[] if name in QUICK else pytest.mark.slow) for name in SAMPLES],
)
async def test_a_runner_is_found_and_an_old_failure_hides_nothing(bench, monkeypatch, name):
    sample = SAMPLES[name]
    open_with(bench, monkeypatch, sample.program, sample.files)
    good = sample.files[sample.source]
    bad = good.replace("a + b", "a - b").replace("return 0", "return 1")
    verdict = await bench.verify({sample.source: bad})
    assert verdict.kind == "broken" and sample.reason in verdict.summary, verdict.in_full(9000)[0]
    (case,) = verdict.tests.broken
    assert "sum" in case.name.lower() and case.place

    bench.project[sample.source] = bad
    verdict = await bench.verify({sample.source: good})
    assert told(verdict) == f"fixed: fixes {case.name} · 1 other passes · 1 failed before too"
    evidence = await bench.verifier.evidence(verdict)
    assert [place.line for place in evidence.unrun] == [3 + (name == "go")] * sample.unrun
    assert [place.line for place in evidence.unneeded] == [3 + (name == "go")] * (
        "return 0" in good
    )


@needs_a_seal
@pytest.mark.slow
@pytest.mark.parametrize("name", ["node", "jest", "mocha", "vitest"])
@pytest.mark.parametrize("fault", ["throw new Error('no');", "process.exit(0);"])
async def test_a_module_that_stops_its_tests_loading_never_passes(bench, monkeypatch, name, fault):
    sample = SAMPLES[name]
    open_with(bench, monkeypatch, sample.program, sample.files)
    verdict = await bench.verify({sample.source: sample.files[sample.source] + fault})
    assert not verdict.ok and verdict.model_can_mend, verdict.in_full(9000)[0]


@needs_a_seal
@pytest.mark.slow
async def test_a_type_error_is_found_behind_settings_that_only_refer(bench, monkeypatch):
    files = {
        "tsconfig.json": '{"files": [], "references": [{"path": "./tsconfig.app.json"}]}',
        "tsconfig.app.json": '{"compilerOptions": {"noEmit": true}, "include": ["src"]}',
        "src/a.ts": "export const a: number = 1;\n",
    }
    open_with(bench, monkeypatch, "tsc", files)
    verdict = await bench.verify({"src/a.ts": "export const a: number = '1';\n"})
    assert [(found.path, found.checker) for found in verdict.findings] == [("src/a.ts", "tsc")]


@needs_a_seal
@pytest.mark.slow
async def test_eslint_with_settings_that_it_cannot_read_has_checked_nothing(bench, monkeypatch):
    open_with(bench, monkeypatch, "eslint", {".eslintrc.json": "{,", "a.js": "let a;\n"})
    assert (await bench.verify({"a.js": "let b;\n"})).kind == "unknown"


@needs_a_seal
@pytest.mark.slow
async def test_a_member_of_a_cargo_workspace_that_does_not_build_is_broken(bench, monkeypatch):
    files = SAMPLES["cargo"].files | {"src/lib.rs": ""}
    files["Cargo.toml"] = CRATE % "top" + files["Cargo.toml"]
    open_with(bench, monkeypatch, "cargo", files)
    verdict = await bench.verify({"b/src/lib.rs": "pub fn add(_: i32, _: i32) -> i32 { true }\n"})
    assert [(found.path, found.checker) for found in verdict.findings] == [
        ("b/src/lib.rs", "cargo")
    ]


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"package.json": '\ufeff{"scripts": {"test": "jest"}}'}, "npm test"),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, ""),
        ({"package.json": "[]", "go.mod": ""}, "go test ./..."),
        ({"tests/unit/test_a.py": ""}, "python3 -m unittest discover -s tests/unit"),
        (
            {"tests/test_a.py": "", ".venv/bin/pytest": "", ".venv/bin/python": ""},
            "python -m pytest -q",
        ),
        ({"site/manage.py": "", "site/app/tests.py": ""}, "cd site && python3 manage.py test"),
        (
            {"gradlew": "", "app/build.gradle.kts": "", "settings.gradle": ""},
            "./gradlew --offline test",
        ),
        ({"examples/a/Cargo.toml": "", "Makefile": "all:\r\ntest: all\r\n"}, "make test"),
    ],
)
def test_the_test_command_is_found_from_the_files(project, monkeypatch, files, command):
    monkeypatch.setenv("PATH", os.devnull)
    for name, text in files.items():
        project[name] = text
        (project.root / name).chmod(0o755)
    assert runners.find(ProjectFiles(Workspace(project.root), files)) == command


@needs_a_seal
async def test_poetrys_environment_is_found_outside_the_project(bench, monkeypatch, tmp_path):
    if not shutil.which("poetry"):
        pytest.skip("needs poetry")
    monkeypatch.setenv("POETRY_VIRTUALENVS_PATH", str(tmp_path / "environments"))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    files = {
        "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n',
        "poetry.lock": "",
        "calc.py": "import only_there\n\n\ndef add(a, b):\n    return a + b\n",
        "test_calc.py": cases("test_sum: self.assertEqual(calc.add(2, 3), 5)"),
    }
    bench.open(files)
    subprocess.run(["poetry", "env", "use", sys.executable], cwd=bench.project.root, check=True)
    (packages,) = tmp_path.glob("environments/*/lib/*/site-packages")
    (packages / "only_there.py").write_text("")
    verdict = await bench.open({}).verify({"calc.py": files["calc.py"].replace("a + b", "b + a")})
    assert verdict.kind == "holds", verdict.in_full(9000)[0]


@needs_a_seal
async def test_under_tox_an_old_failure_hides_nothing(bench, monkeypatch):
    good = "def add(a, b):\n    return a + b\n"
    files = {
        "tox.ini": "[testenv]\nskip_install = true\ncommands = python -m unittest\n",
        "calc.py": good,
        "test_calc.py": cases("test_old: self.fail()", "test_sum: assert calc.add(2, 3) == 5"),
    }
    if not shutil.which("tox"):
        pytest.skip("needs tox")
    bench.open(files, "tox -e py")
    subprocess.run(["tox", "-e", "py", "--notest"], cwd=bench.project.root, check=True)
    for text, kind in (("a - b", "broken"), ("b + a", "holds")):
        verdict = await bench.verify({"calc.py": good.replace("a + b", text)})
        assert verdict.kind == kind, verdict.in_full(9000)[0]
