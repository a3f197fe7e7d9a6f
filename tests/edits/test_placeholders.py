import pytest

from workbench.edits.placeholders import placeholder

PY = "def f(xs):\n    total = 0\n    for x in xs:\n        total += x\n    return total * 2\n"
JS = "function a() {\n  one();\n}\n\nfunction b() {\n  two();\n  three();\n}\n"
CSS = "a { color: red }\nb { margin: 0 }\n#p { padding: 0 }\n"


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.css", CSS, "a { color: blue }\n/* keep everything else */\n"),
        ("a.py", PY, "def f(xs):\n    pass  # banana\n"),
        ("a.py", PY, "def f(xs):\n    # banana\n    pass\n"),
        ("a.py", PY, "def f(xs): ...\n"),
        ("a.py", PY, 'def f(xs):\n    """Come prima."""\n'),
        ("a.py", PY, "def f(xs):\n    ...\n"),
        ("a.js", JS, "function a() {\n  four();\n}\n\nfunction b() { /* idem */ }\n"),
        ("a.js", JS, JS.replace("one();", "// later")),
        ("a.sql", "SELECT 1;\nSELECT 2;\n", "SELECT 1;\n-- och så vidare\n"),
        ("a.json", '{\n "a": {\n  "b": 1,\n  "c": 2\n }\n}\n', '{\n "a": { ... }\n}\n'),
        ("a.md", "# A\n\none\n\ntwo\n\nthree\n", "# B\n\n(la suite)\n"),
        ("a.html", "<p>a</p>\n<p>b</p>\n<p>c</p>\n", "<p>A</p>\n<!-- etc -->\n"),
    ],
)
def test_a_comment_in_place_of_code_is_caught_whatever_it_says(name, old, new):
    assert placeholder(name, old, new, is_rewrite=True)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.py", PY, "def f(xs):\n    # The rest remains unchanged...\n    return 2 * sum(xs)\n"),
        ("a.py", PY, PY.replace("    return", "    # ... existing code\n    return")),
        ("a.py", PY, PY.replace("    total = 0", "    # total = 0")),
        ("a.py", PY, PY.replace("* 2", "* 3  # same as before")),
        ("a.py", "# Old words.\nx = 1\n", "# The remaining words.\nx = 1\n"),
        ("a.py", PY, 'def f(xs):\n    """Twice the sum."""\n    return 2 * sum(xs)\n'),
        ("a.yml", "host: a\nport: 1\n", "host: b\nport: 2\n# more to come\n"),
        ("a.yml", "host: a\nport: 1\n", "# New.\n\ndebug: true\nlevel: 3\n"),
        ("a.py", "", "# ... rest unchanged\n"),
        ("a.js", JS, JS.replace("two();\n  three();", "...rest,")),
        ("a.css", CSS, "#q { padding: 0 }\n"),
        ("a.c", "int a;\nint b;\n", "#include <a.h>\n"),
        ("a.md", "one\n\ntwo\n", "# Heading\n"),
        ("a.css", CSS, "/*\n * hier wie gehabt\n */\n#p { padding: 1px }\n"),
        ("a.py", PY, "def f(xs):\n    # 同じ\n    return total * 3\n"),
        ("a.css", CSS, "/* what was here */\nh1 { font-size: 2em }\n"),
        ("a.yml", "host: a\nport: 1\n", "debug: true\nlevel: 3\nname: x\n# the others\n"),
        ("a.yml", "host: a\nport: 1\n", "# ... others\ndebug: true\nlevel: 3\nname: x\n"),
        ("a.py", PY, "# loput\n\ndef g():\n    return 1\n"),
        ("a.ini", "a = 1\nb = 2\n", "[section]\n"),
    ],
)
def test_a_comment_beside_new_code_and_a_line_that_only_looks_like_one_are_not(name, old, new):
    assert not placeholder(name, old, new, is_rewrite=True)


def test_an_edit_that_also_adds_code_is_not_of_that_kind():
    commented = JS.replace("one();", "// Moved to b.")
    assert placeholder("a.js", JS, commented, is_rewrite=False)
    assert not placeholder("a.js", JS, commented.replace("two()", "one(2)"), is_rewrite=False)
