import pytest

from workbench.code import syntax


@pytest.mark.parametrize(
    ("path", "code", "names"),
    [
        ("a.py", "@d\nclass A:\n    def m(self):\n        def inner(): pass\n", ["A", "m"]),
        (
            "a.js",
            "export const f = () => 1;\nclass A { m() {} }\nfunction g() {}",
            ["f", "A", "m", "g"],
        ),
        ("a.ts", "interface I {}\ntype T = 1;\nexport function f(): void {}", ["I", "T", "f"]),
        ("A.java", "class A { A() {} int m() { return 1; } }", ["A", "A", "m"]),
        ("a.go", "package a\ntype T struct{}\nfunc (t T) M() {}\nfunc F() {}", ["T", "M", "F"]),
        ("a.rs", "struct S;\nimpl S { fn m() {} }\nfn f() {}", ["S", "S", "m", "f"]),
        ("a.c", "struct s { int x; };\nchar *f(struct s *p) { return 0; }", ["s", "f"]),
        ("a.cpp", "namespace n { class C { void m() {} }; int& f() {} }", ["n", "C", "m", "f"]),
    ],
)
def test_definitions_and_faults_are_found_in_each_language(path, code, names):
    assert [definition.name for definition in syntax.definitions(path, code)] == names
    assert not syntax.fault(path, code)
    assert syntax.fault(path, code + "\n)(}").startswith("line ")


NEWER_PYTHON = [
    "type X = int",
    "type Pair[T: (int, str), *Ts, **P] = tuple[T, list[T]]",
    "class Box[T = int]:\n    type Item = T\n    async def get[\n        U,\n    ](self): ...",
    'x = f"{d["é"]} {"\\n".join(y)} {f"{z}"}"',
    'x = f"{\n    a  # why\n}"',
    'x = t"{a!r:>{w}}" rt"\\d{b}"',
    "try:\n    pass\nexcept A, b.B:\n    pass\nexcept (C, D) as e:\n    pass",
    "try:\n    pass\nexcept* A, B:\n    pass",
    "lazy import json",
]


@pytest.mark.parametrize("code", NEWER_PYTHON)
@pytest.mark.parametrize(
    "mistake",
    ["def f(:", "if x:\npass", "  x = 1", "print 'a'", 'f"{a"', "type Y =", "def f[T(): 0"],
)
def test_newer_python_parses_and_hides_no_mistake_after_it(code, mistake):
    assert syntax.fault("a.py", code + "\n") == ""
    line = code.count("\n") + 3 + mistake.count("\n")
    assert syntax.fault("a.py", f"{code}\ny = 1\n{mistake}\n").startswith(f"line {line}:")


COMMENTED = '{\n  // why\n  "a": ["http://x/*", ",]",], /* and\n so */\n}\n'


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.py", "\ufeffx = [*row for row in rows]\n"),
        ("tsconfig.json", COMMENTED),
        ("web/tsconfig.app.json", "\ufeff" + COMMENTED.replace("\n", "\r\n")),
        ("JSConfig.json", "// nothing yet\n"),
        (".vscode/settings.json", COMMENTED),
        (".eslintrc.json", COMMENTED),
        ("appsettings.Development.json", COMMENTED),
        ("a.jsonc", COMMENTED),
        ("package.json", "\ufeff{}"),
        ("a.toml", '\ufeffa = {\n  b = "\\e",\n}\n'),
        ("a.js", 'const a = <a href="?a=1&b=2">Q&A, this & that</a>;'),
        ("a.js", "// @flow\nfunction f(a: ?number) {}"),
        ("a.js", 'export { default } from "./a.json" with { type: "json" };'),
        ("a.ts", 'export type * from "a";\ninterface A<in T, out U> {}'),
        ("a.ts", 'import defer * as a from "a";\nclass A { static accessor b = 1 }'),
        ("A.java", "import module java.base;\nclass A {}"),
        ("A.java", "class A { A() { int x = 1; super(x); } }"),
        ("A.java", "class A { void f() { switch (o) { case a.P(int x), C _ -> g(); } } }"),
        ("a.ts", "let a: import('x').Y[] = f<typeof import('x')>();"),
        ("a.cpp", "export module a;\nstruct A { void f(this A& self); };"),
        ("a.go", "package a\nvar p, q = new(1 + 2), new([]int)\nfunc (a A) M[T any]() {}\n"),
        ("a.rs", 'unsafe extern "C" { pub safe fn f(); }'),
        (
            "a.h",
            '#ifdef __cplusplus\nextern "C" {\n#endif\nAPI int f(void) PURE;\n'
            "#ifdef __cplusplus\n}\n#endif\n",
        ),
        ("a.h", "int f(int new, char *class) { return new; }"),
        ("a.c", "void f() { list_for_each(p, all) { g('{', \"(\"); } }"),
        ("a.cpp", "class EXPORT A : public B { Q_OBJECT\npublic slots:\n void f(); };"),
    ],
)
def test_valid_text_is_no_fault(path, code):
    assert syntax.fault(path, code) == ""


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.py", "try:\n    pass\nexcept A, B as e:\n    pass\n"),
        ("a.py", 'x = f"{}"\n'),
        ("package.json", "// why\n{}"),
        ("data.json", "[1,]"),
        ("tsconfig.json", '{\n  // why\n  "a": 1\n  "b": 2\n}'),
        ("tsconfig.json", "{,}"),
        ("tsconfig.json", "{} /* open"),
        ("a.toml", "a = 1\na = 2\n"),
        ("a.js", "function f(a: number) {}"),
        ("a.ts", 'export type * from "a";\nfunction f( {'),
        ("a.c", "#include <stdio.h>\nint f() { return 0 }"),
        ("a.c", "#define MAX 1\nint f() { if (MAX) { return 0; }"),
    ],
)
def test_a_real_mistake_is_a_fault(path, code):
    assert syntax.fault(path, code)


@pytest.mark.parametrize(
    ("path", "code", "names"),
    [
        (
            "A.cs",
            "namespace N { record R(int X); struct S { S() {} int M() => 1; } }",
            ["R", "S", "S.S", "S.M"],
        ),
        (
            "a.php",
            "<?php namespace N;\ntrait T { function m() {} }\nfunction f() {}",
            ["T", "T.m", "f"],
        ),
        (
            "a.rb",
            "module M\n  class C\n    def m?; end\n    def self.n; end\n  end\nend\n",
            ["M", "M.C", "C.m?", "C.n"],
        ),
        (
            "a.kt",
            "object O {\n  fun m() = 1\n}\nfun String.f() = 2\ntypealias T = Int\n",
            ["O", "O.m", "f", "T"],
        ),
        (
            "a.swift",
            "protocol P { func m() }\nextension S: P { init() {} }\nfunc f() {}",
            ["P", "P.m", "S", "S.init", "f"],
        ),
    ],
)
def test_more_languages_have_an_outline_and_are_never_called_broken(path, code, names):
    found = syntax.definitions(path, code)
    assert [f"{d.owner}.{d.name}".lstrip(".") for d in found] == names
    assert not syntax.fault(path, code + "\n)(}")
