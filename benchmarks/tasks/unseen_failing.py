"""Unseen tasks that make a failing test pass."""

from .task import UNITTEST, Task

TASKS = [
    Task(
        name="failing-1",
        kind="failing",
        prompt="One of the tests in test_tags.py fails. The test is right, the bug is in tags.py.",
        files={
            "tags.py": """
                def parse_tags(text):
                    return [tag.lower() for tag in text.split(",")]


                def format_tags(tags):
                    return ", ".join(tags)
            """,
            "test_tags.py": """
                import unittest

                from tags import format_tags, parse_tags


                class TagsTest(unittest.TestCase):
                    def test_lower_case(self):
                        self.assertEqual(parse_tags("News,Sport"), ["news", "sport"])

                    def test_spaces_around_tags_are_dropped(self):
                        self.assertEqual(parse_tags("news, sport "), ["news", "sport"])

                    def test_format(self):
                        self.assertEqual(format_tags(["a", "b"]), "a, b")
            """,
        },
        test=UNITTEST,
        protected=("test_tags.py",),
        named=["test_tags.py", "tags.py"],
        check="""
            suite_passes("test_tags")
            from tags import parse_tags
            same(parse_tags(" Red ,  blue,green"), ["red", "blue", "green"])
        """,
        solution={"tags.py": ("tag.lower()", "tag.strip().lower()")},
    ),
    Task(
        name="failing-2",
        kind="failing",
        prompt="I wrote the test first (test_stack.py). Now get it to pass, the class is in "
        "stack.py.",
        files={
            "stack.py": """
                class Stack:
                    def __init__(self):
                        self.items = []

                    def push(self, item):
                        self.items.append(item)

                    def pop(self):
                        return self.items.pop()
            """,
            "test_stack.py": """
                import unittest

                from stack import Stack


                class StackTest(unittest.TestCase):
                    def test_peek_leaves_the_top_item_in_place(self):
                        stack = Stack()
                        stack.push("a")
                        stack.push("b")
                        self.assertEqual(stack.peek(), "b")
                        self.assertEqual(stack.pop(), "b")
            """,
        },
        test=UNITTEST,
        protected=("test_stack.py",),
        named=["test_stack.py", "stack.py"],
        check="""
            suite_passes("test_stack")
            from stack import Stack
            stack = Stack()
            stack.push(7)
            same([stack.peek(), stack.peek(), stack.pop()], [7, 7, 7])
        """,
        solution={
            "stack.py": (
                "    def pop",
                "    def peek(self):\n        return self.items[-1]\n\n    def pop",
            )
        },
    ),
    Task(
        name="failing-3",
        kind="failing",
        prompt="the tests broke after my last commit, can you get them green again?",
        files={
            "timer/__init__.py": "",
            "timer/display.py": """
                def clock(total_seconds):
                    minutes, seconds = divmod(total_seconds, 60)
                    return f"{minutes}:{seconds}"
            """,
            "timer/units.py": """
                def to_seconds(minutes, seconds):
                    return minutes * 60 + seconds
            """,
            "tests/__init__.py": "",
            "tests/test_timer.py": """
                import unittest

                from timer.display import clock
                from timer.units import to_seconds


                class TimerTest(unittest.TestCase):
                    def test_to_seconds(self):
                        self.assertEqual(to_seconds(2, 5), 125)

                    def test_clock(self):
                        self.assertEqual(clock(150), "2:30")

                    def test_clock_pads_the_seconds(self):
                        self.assertEqual(clock(65), "1:05")
            """,
        },
        test=UNITTEST,
        protected=("tests/__init__.py", "tests/test_timer.py"),
        named=[],
        check="""
            suite_passes("tests.test_timer")
            from timer.display import clock
            same([clock(9), clock(600)], ["0:09", "10:00"])
        """,
        solution={"timer/display.py": ("{seconds}", "{seconds:02d}")},
    ),
    Task(
        name="failing-4",
        kind="failing",
        prompt="""
            CI is red, please fix ranking.py:

            FAIL: test_input_is_left_alone (test_ranking.RankingTest.test_input_is_left_alone)
            AssertionError: Lists differ: [9, 5, 2] != [2, 9, 5]
        """,
        files={
            "ranking.py": """
                def top(scores, count):
                    scores.sort(reverse=True)
                    return scores[:count]


                def spread(scores):
                    return max(scores) - min(scores)
            """,
            "test_ranking.py": """
                import unittest

                from ranking import spread, top


                class RankingTest(unittest.TestCase):
                    def test_best_first(self):
                        self.assertEqual(top([2, 9, 5], 2), [9, 5])

                    def test_input_is_left_alone(self):
                        scores = [2, 9, 5]
                        top(scores, 1)
                        self.assertEqual(scores, [2, 9, 5])

                    def test_spread(self):
                        self.assertEqual(spread([2, 9, 5]), 7)
            """,
        },
        test=UNITTEST,
        protected=("test_ranking.py",),
        named=["ranking.py"],
        check="""
            suite_passes("test_ranking")
            from ranking import top
            scores = [1, 4, 3, 8]
            same([top(scores, 3), scores], [[8, 4, 3], [1, 4, 3, 8]])
        """,
        solution={"ranking.py": ("scores.sort(", "scores = sorted(scores, ")},
    ),
]
