import pytest

from workbench.edits import definitions
from workbench.problem import Problem


def test_a_graft_replaces_its_namesake_and_adds_what_is_new():
    before = (
        "import os\n\n\nclass Loom:\n    def run(self):\n        return 1\n\n\nif __name__:\n"
        "    Loom()\n"
    )
    code = "import re\n\ndef run(self):\n    return 2\n\ndef stop():\n    pass\n"
    after = before.replace("os\n", "os\nimport re\n").replace(
        "1\n", "2\n\n\ndef stop():\n    pass\n"
    )
    assert definitions.graft("a.py", before, code) == after
    java = "class A {\n    int f() {\n        return 1;\n    }\n}\n"
    assert definitions.graft("A.java", java, "int f() {\n    return 2;\n}\n") == java.replace(
        "1", "2"
    )


# A file with a method that gives 1 and a function that gives 2, then each of them giving 3.
BOTH = [
    ("a.py", "class A:\n    def run(self):\n        return 1\n", "def run(self):\n    return 3\n",
     "def run():\n    return 2\n"),
    ("a.py", "class A:\n    def run(\n        self,\n    ):\n        return 1\n",
     "    def run(\n        self,\n    ):\n        return 3\n", "def run(x):\n    return 2\n"),
    ("a.py", "class A:\n    @classmethod\n    def run(cls):\n        return 1\n",
     "@classmethod\ndef run(cls):\n    return 3\n", "def run():\n    return 2\n"),
    ("a.js", "class A {\n  run() { return 1; }\n}\n", "run() { return 3; }\n",
     "function run() { return 2; }\n"),
    ("a.ts", "class A {\n  run = () => 1;\n}\n", "run = () => 3;\n", "const run = () => 2;\n"),
    ("a.go", "package a\nfunc (a *A) run() int { return 1 }\n",
     "func (a *A) run() int { return 3 }\n", "func run() int { return 2 }\n"),
    ("a.rs", "impl A {\n    fn run(&mut self) -> u8 { 1 }\n}\n", "fn run(&mut self) -> u8 { 3 }\n",
     "fn run() -> u8 { 2 }\n"),
]  # fmt: skip


@pytest.mark.parametrize(("path", "holder", "method", "function"), BOTH)
def test_a_function_and_a_method_never_replace_each_other(path, holder, method, function):
    both = holder + function
    assert definitions.graft(path, both, method) == both.replace("1", "3")
    assert definitions.graft(path, both, function.replace("2", "3")) == both.replace("2", "3")
    added = definitions.graft(path, holder, function)
    assert added.startswith(holder) and added.removeprefix(holder).lstrip("\n") == function


STATIC = "class A:\n    @staticmethod\n    def run():\n        return 1\n"
INLINE = "class A {\n  int run() { return 1; }\n};\n"


@pytest.mark.parametrize(
    ("path", "before", "code"),
    [
        (
            "a.py",
            STATIC + "def run():\n    return 2\n",
            "@staticmethod\ndef run():\n    return 3\n",
        ),
        (
            "a.py",
            "class A:\n    def m(self): pass\ndef add(cls): return 1\n",
            "def add(cls): return 3",
        ),
        ("a.py", "def run(): return 1\n", "    def run(): return 3\n"),
        ("a.cpp", INLINE + "int run() { return 2; }\n", "  int run() { return 3; }\n"),
        ("a.cpp", "namespace n {\nint run() { return 1; }\n}\n", "int run() { return 3; }\n"),
        ("A.java", "class A {\n  A() { x = 1; }\n}\n", "A() { x = 3; }\n"),
        ("a.rs", "impl A {\n    fn new() -> Self { A(1) }\n}\n", "fn new() -> Self { A(3) }\n"),
    ],
)
def test_a_definition_finds_its_own_namesake(path, before, code):
    assert definitions.graft(path, before, code) == before.replace("1", "3")


@pytest.mark.parametrize(
    ("path", "before", "code"),
    [
        ("a.go", "package a\nfunc (a A) run() {}\n", "func (b B) run() {}"),
        ("a.rs", "struct A;\n", "impl A {}"),
        ("a.rs", "impl A {}\n", "impl Copy for A {}"),
        ("a.js", "const a = {\n  run() {},\n};\n", "function run() {}"),
        ("a.js", "class A {\n  get x() {}\n}\n", "set x(value) {}"),
        (
            "a.py",
            "class A:\n    @property\n    def x(self): pass\n",
            "@x.setter\ndef x(self, v): 0",
        ),
        ("a.py", "def run(): pass\nclass A:\n    def m(self): pass\n", "def run(self): pass"),
    ],
)
def test_a_namesake_of_another_kind_stays(path, before, code):
    after = [line.strip() for line in definitions.graft(path, before, code).split("\n")]
    assert all(line.strip() in after for line in (before + code).split("\n"))


@pytest.mark.parametrize(
    ("path", "before", "code"),
    [
        (
            "a.py",
            "class A:\n  def f(s): pass\nclass B:\n  def f(s): pass\n",
            "def f(s): return 1\n",
        ),
        ("a.py", "def f(): pass\n", "x = 1\n"),
        ("a.py", "def run(): pass\n", "def run(self): pass\n"),
        ("a.py", "def f(): 1\nclass A:\n    def f(self): 2\n", "    def f(): 3\n"),
        ("a.py", STATIC, "def run():\n    return 3\n"),
        ("a.py", "class A:\n    class Meta: pass\n", "class Meta: x = 1\n"),
        ("a.cpp", INLINE, "int run() { return 3; }\n"),
        ("a.js", "function run() {}\n", "run() { return 3; }\n"),
        ("a.js", "class A { run() {} }\n", "run() { return 3; }\n"),
    ],
)
def test_a_graft_never_guesses(path, before, code):
    with pytest.raises(Problem):
        definitions.graft(path, before, code)


@pytest.mark.parametrize(
    ("name", "before", "sent", "after"),
    [
        (
            "a.py",
            'class A(B):\n    """Doc."""\n\n    n = 1\n\n    def f(self):\n        pass\n\n'
            "    def g(self):\n        pass\n",
            'class A:\n    """Other."""\n    n = 2\n    m = 3\n    # as it was\n'
            "    def g(self):\n        return 1\n",
            'class A(B):\n    """Doc."""\n\n    n = 2\n    m = 3\n\n    def f(self):\n'
            "        pass\n\n    def g(self):\n        return 1\n",
        ),
        (
            "a.rs",
            "impl A {\n    fn f() {}\n}\n\nimpl A {\n    #[inline]\n    fn g() {}\n}\n",
            "impl A {\n    /// Doc.\n    fn g() { 1; }\n\n    #[cold]\n    fn h() {}\n}\n",
            "impl A {\n    fn f() {}\n}\n\nimpl A {\n    /// Doc.\n    #[inline]\n"
            "    fn g() { 1; }\n\n    #[cold]\n    fn h() {}\n}\n",
        ),
        (
            "A.java",
            "public class A {\n  int n;\n\n  void f() {}\n\n  void f(int a) {}\n}\n",
            "class A {\n  long m;\n  void f(int a) { m++; }\n}\n",
            "public class A {\n  int n;\n  long m;\n\n  void f() {}\n\n"
            "  void f(int a) { m++; }\n}\n",
        ),
        (
            "a.ts",
            "export class A {\n  f() {}\n}\n",
            "export class A extends B {\n  g() { go(); }\n}\n",
            "export class A extends B {\n  f() {}\n\n  g() { go(); }\n}\n",
        ),
        (
            "a.js",
            "class A {\n  f() { go(); }\n}\n",
            "class A {\n  renamed() { go(); }\n}\n",
            "class A {\n  renamed() { go(); }\n}\n",
        ),
    ],
)
def test_a_class_that_comes_with_a_few_members_changes_those_alone(name, before, sent, after):
    assert definitions.graft(name, before, sent) == after


def test_a_directive_is_not_dropped_as_a_comment():
    with pytest.raises(Problem, match="replace_in_file"):
        definitions.graft("a.c", "int f() { return 1; }\n", "#define N 2\nint f() { return N; }\n")


def test_an_import_never_lands_in_a_string():
    before = 'import re\nSOURCE = """\nimport os\n"""\n'
    after = definitions.graft("a.py", before, "import json\n\ndef f():\n    pass\n")
    assert after.startswith(before.replace("re\n", "re\nimport json\n"))
