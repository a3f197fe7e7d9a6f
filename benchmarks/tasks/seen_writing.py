"""Seen tasks that ask for new files."""

from .task import Task

TASKS = [
    Task(
        name="palindrome",
        kind="new",
        prompt="Create palindrome.py with a function is_palindrome(text) that ignores case and "
        "spaces.",
        named=["palindrome.py"],
        check="""
            from palindrome import is_palindrome
            assert is_palindrome("Never odd or even") and is_palindrome("level")
            assert not is_palindrome("hello") and not is_palindrome("ab ca")
        """,
        solution={
            "palindrome.py": """
                def is_palindrome(text):
                    letters = text.lower().replace(" ", "")
                    return letters == letters[::-1]
            """
        },
    ),
    Task(
        name="word-count",
        kind="new",
        prompt="I need a little script, wordcount.py, that takes a file name as a command line "
        "argument and prints how many words the file has.",
        named=["wordcount.py"],
        check=r"""
            write("poem.txt", "one two  three\nfour\n\nfive six seven\n")
            write("note.txt", "just two\n")
            assert 7 in numbers(python("wordcount.py", "poem.txt"))
            assert 2 in numbers(python("wordcount.py", "note.txt"))
        """,
        solution={"wordcount.py": "import sys\n\nprint(len(open(sys.argv[1]).read().split()))\n"},
    ),
    Task(
        name="js-unique",
        kind="new",
        prompt="Write a function unique(items) in unique.js that returns the array without "
        "duplicates, keeping the order. Export it with module.exports.",
        named=["unique.js"],
        check="""
            same(node("unique.js", "(m.unique || m)([3, 1, 3, 2, 1])"), [3, 1, 2])
            same(node("unique.js", "(m.unique || m)(['b', 'a', 'b'])"), ["b", "a"])
            same(node("unique.js", "(m.unique || m)([])"), [])
        """,
        solution={"unique.js": "module.exports = { unique: (items) => [...new Set(items)] };\n"},
    ),
    Task(
        name="c-sum",
        kind="new",
        prompt="write a C program sum.c that reads two integers from stdin and prints their sum",
        named=["sum.c"],
        check=r"""
            program = gcc("sum.c")
            assert 42 in numbers(run(program, stdin="19 23\n"))
            assert -5 in numbers(run(program, stdin="4\n-9\n"))
        """,
        solution={
            "sum.c": r"""
                #include <stdio.h>

                int main(void) {
                    int a, b;
                    if (scanf("%d %d", &a, &b) != 2) return 1;
                    printf("%d\n", a + b);
                }
            """
        },
    ),
    Task(
        name="shell-backup",
        kind="new",
        prompt="Can you make a bash script backup.sh that copies the file given as its first "
        "argument to the same name with .bak added?",
        named=["backup.sh"],
        check="""
            write("notes.txt", "keep me")
            run("bash", "backup.sh", "notes.txt")
            same((read("notes.txt"), read("notes.txt.bak")), ("keep me", "keep me"))
        """,
        solution={"backup.sh": '#!/bin/bash\ncp "$1" "$1.bak"\n'},
    ),
    Task(
        name="sql-users",
        kind="new",
        prompt="Add a schema.sql for SQLite with a users table: an integer primary key id, a name "
        "that can't be null, and a unique email.",
        named=["schema.sql"],
        check="""
            import sqlite3
            db = sqlite3.connect(":memory:")
            db.executescript(read("schema.sql"))
            add = "INSERT INTO users (id, name, email) VALUES (?, ?, ?)"
            db.execute(add, (901, "Zed", "zed@example.org"))
            db.execute(add, (902, "Zed", "other@example.org"))
            for bad in [(901, "A", "a@b.c"), (903, None, "b@b.c"), (904, "C", "zed@example.org")]:
                raises(sqlite3.IntegrityError, db.execute, add, bad)
        """,
        solution={
            "schema.sql": "CREATE TABLE users "
            "(id INTEGER PRIMARY KEY, name TEXT NOT NULL, email TEXT UNIQUE);\n"
        },
    ),
    Task(
        name="java-countdown",
        kind="new",
        prompt="Create Countdown.java, a program that prints the numbers from 5 down to 1, one per "
        "line, and then Liftoff!",
        named=["Countdown.java"],
        check="""
            lines = run("java", "Countdown.java").split()
            same([line.rstrip("!") for line in lines], ["5", "4", "3", "2", "1", "Liftoff"])
        """,
        solution={
            "Countdown.java": """
                public class Countdown {
                    public static void main(String[] args) {
                        for (int i = 5; i > 0; i--) System.out.println(i);
                        System.out.println("Liftoff!");
                    }
                }
            """
        },
    ),
    Task(
        name="stack-class",
        kind="new",
        prompt="Put a Stack class in structures/stack.py, with push, pop and is_empty methods.",
        files={"structures/__init__.py": "", "README.md": "# Structures\n\nSmall containers.\n"},
        named=["structures/stack.py"],
        check="""
            from structures.stack import Stack
            stack = Stack()
            assert stack.is_empty()
            stack.push(1)
            stack.push(2)
            assert not stack.is_empty() and Stack().is_empty()
            same([stack.pop(), stack.pop()], [2, 1])
            assert stack.is_empty()
        """,
        solution={
            "structures/stack.py": """
                class Stack(list):
                    def push(self, item):
                        self.append(item)

                    def is_empty(self):
                        return not self
            """
        },
    ),
    Task(
        name="module-and-main",
        kind="several",
        prompt="Make two files: geometry.py with a function rectangle_area(width, height), and "
        "main.py, which imports it and prints the area of a 6 by 7 rectangle.",
        named=["geometry.py", "main.py"],
        check=r"""
            from geometry import rectangle_area
            same(rectangle_area(3, 5), 15)
            assert 42 in numbers(python("main.py"))
            write("geometry.py", "def rectangle_area(width, height):\n    return 999\n")
            assert 999 in numbers(python("main.py")), "main.py does not use geometry.py"
        """,
        solution={
            "geometry.py": "def rectangle_area(width, height):\n    return width * height\n",
            "main.py": "from geometry import rectangle_area\n\nprint(rectangle_area(6, 7))\n",
        },
    ),
    Task(
        name="page-and-style",
        kind="several",
        prompt="Set up a tiny web page: index.html with an h1 that says Welcome, and a style.css, "
        "linked from the page, that makes the h1 blue.",
        named=["index.html", "style.css"],
        check=r"""
            page = read("index.html")
            assert re.search(r"(?is)<h1[^>]*>\s*Welcome.*</h1>", page), "no heading"
            links = re.findall(r"(?i)<link[^>]*>", page)
            assert any("style.css" in link and "stylesheet" in link for link in links), "no link"
            blue = r"(blue|#00f\b|#0000ff|#007bff|rgb\(0, *0, *255\))"
            rule = r"(?i)\bh1\b[^{}]*\{[^}]*(?<!-)color\s*:\s*" + blue
            assert re.search(rule, read("style.css")), "no rule"
        """,
        solution={
            "index.html": '<link rel="stylesheet" href="style.css">\n<h1>Welcome</h1>\n',
            "style.css": "h1 { color: blue; }\n",
        },
    ),
    Task(
        name="test-clamp",
        kind="test",
        prompt="Write tests for clamp in limits.py and put them in test_limits.py.",
        files={
            "limits.py": '''
                def clamp(value, low, high):
                    """Return value, kept between low and high."""
                    return max(low, min(value, high))
            '''
        },
        named=["limits.py", "test_limits.py"],
        check=r"""
            from limits import clamp
            same([clamp(n, 0, 5) for n in (-1, 3, 9)], [0, 3, 5])
            catches("test_limits.py", "limits.py", "def clamp(value, low, high): return value\n")
        """,
        solution={
            "test_limits.py": """
                from limits import clamp

                assert clamp(9, 0, 5) == 5
            """
        },
    ),
    Task(
        name="test-is-even",
        kind="test",
        prompt="parity.py has no tests yet. Add test_parity.py using unittest, with one even and "
        "one odd case.",
        files={"parity.py": "def is_even(number):\n    return number % 2 == 0\n"},
        named=["parity.py", "test_parity.py"],
        check=r"""
            from parity import is_even
            assert is_even(4) and not is_even(7)
            catches("test_parity.py", "parity.py", "def is_even(number): return True\n")
            write("parity.py", "def is_even(number): return False\n")
            assert not tests_pass("test_parity.py"), "no even case"
        """,
        solution={
            "test_parity.py": """
                import unittest

                from parity import is_even


                class ParityTest(unittest.TestCase):
                    def test_both(self):
                        self.assertTrue(is_even(2))
                        self.assertFalse(is_even(3))
            """
        },
    ),
]
