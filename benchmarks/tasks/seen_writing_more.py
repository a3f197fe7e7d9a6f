"""More seen tasks that ask for new files."""

from .task import Task

TASKS = [
    Task(
        name="split-batches",
        kind="new",
        prompt="I want to send records in batches. Give me a chunks(items, size) function in "
        "batching.py that returns a list of lists with size items each (the last one can be "
        "shorter).",
        named=["batching.py"],
        check="""
            from batching import chunks
            same(list(chunks([1, 2, 3, 4, 5], 2)), [[1, 2], [3, 4], [5]])
            same(list(chunks(list("abcdef"), 3)), [["a", "b", "c"], ["d", "e", "f"]])
            same(list(chunks([7], 4)), [[7]])
        """,
        solution={
            "batching.py": """
                def chunks(items, size):
                    return [items[at : at + size] for at in range(0, len(items), size)]
            """
        },
    ),
    Task(
        name="js-initials",
        kind="new",
        prompt="For the avatars we need initials.js, a CommonJS module exporting initials(name). "
        'It gives the first letter of each word in upper case, so "grace hopper" becomes "GH".',
        named=["initials.js"],
        check="""
            names = ["grace hopper", "Jean luc Picard", "cher"]
            got = node("initials.js", f"{names}.map(name => (m.initials || m)(name))")
            same(got, ["GH", "JLP", "C"])
        """,
        solution={
            "initials.js": """
                exports.initials = (name) =>
                  name.split(" ").map((word) => word[0].toUpperCase()).join("");
            """
        },
    ),
    Task(
        name="c-times-table",
        kind="new",
        prompt="My kid is learning the 7 times table. Could you do a small C program, table.c, "
        "that prints it from 7 x 1 up to 7 x 10, a line for each with the result?",
        named=["table.c"],
        check="""
            rows = [numbers(line) for line in run(gcc("table.c")).splitlines()]
            results = [row[-1] for row in rows if row]
            wanted = [7 * n for n in range(1, 11)]
            # A title or a closing line may hold numbers too.
            assert any(results[at : at + 10] == wanted for at in range(len(results))), results
        """,
        solution={
            "table.c": r"""
                #include <stdio.h>

                int main(void) {
                    for (int n = 1; n <= 10; n++) printf("7 x %d = %d\n", n, 7 * n);
                }
            """
        },
    ),
    Task(
        name="shell-error-lines",
        kind="new",
        prompt="need a shell script at scripts/errors.sh - I pass it the path of a log file and it "
        "shows only the lines that contain ERROR",
        files={"app.log": "09:00 INFO started\n09:02 ERROR disk full\n09:03 INFO stopped\n"},
        named=["scripts/errors.sh"],
        check=r"""
            write("other.log", "INFO kettle on\nERROR no water\nWARN hot lid\n10:15 ERROR fuse\n")
            shown = run("bash", "scripts/errors.sh", "other.log")
            assert "ERROR no water" in shown and "10:15 ERROR fuse" in shown, shown
            assert not any(word in shown for word in ("kettle", "hot lid", "disk full")), shown
        """,
        solution={"scripts/errors.sh": '#!/bin/sh\ngrep ERROR "$1"\n'},
    ),
    Task(
        name="data-and-reader",
        kind="several",
        prompt='Start me off with a planets.json holding just the list ["Mercury", "Venus", '
        '"Earth"], plus a show_planets.py that loads that file and prints each name on its own '
        "line.",
        named=["planets.json", "show_planets.py"],
        check=r"""
            def expect(names):
                shown = re.findall(r"Mercury|Venus|Earth|Ceres|Pluto|\n", python("show_planets.py"))
                same("".join(shown).split(), names)

            same(json.loads(read("planets.json")), ["Mercury", "Venus", "Earth"])
            expect(["Mercury", "Venus", "Earth"])
            write("planets.json", '["Ceres", "Pluto"]')
            expect(["Ceres", "Pluto"])
        """,
        solution={
            "planets.json": '["Mercury", "Venus", "Earth"]\n',
            "show_planets.py": """
                import json

                with open("planets.json") as file:
                    for name in json.load(file):
                        print(name)
            """,
        },
    ),
    Task(
        name="test-slug",
        kind="test",
        prompt="Before I refactor slugs.py I'd like a safety net. Can you cover slugify with a "
        "couple of unit tests in test_slugs.py?",
        files={
            "slugs.py": '''
                def slugify(title):
                    """Turn a title such as "My First Post" into "my-first-post"."""
                    return "-".join(title.lower().split())
            '''
        },
        named=["slugs.py", "test_slugs.py"],
        check=r"""
            from slugs import slugify
            same([slugify("Tea  for Two"), slugify("Hi, you!")], ["tea-for-two", "hi,-you!"])
            catches("test_slugs.py", "slugs.py", "def slugify(title): return title\n")
        """,
        solution={
            "test_slugs.py": """
                import unittest

                from slugs import slugify


                class SlugTest(unittest.TestCase):
                    def test_words(self):
                        self.assertEqual(slugify("Big News"), "big-news")

                    def test_empty(self):
                        self.assertEqual(slugify(""), "")
            """
        },
    ),
]
