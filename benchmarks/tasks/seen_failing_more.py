"""More seen tasks that make a failing test pass."""

from .task import UNITTEST, Task

TASKS = [
    Task(
        name="failing-leap",
        kind="failing",
        prompt="test_dates.py fails for the year 1900. Please fix it.",
        files={
            "dates.py": """
                def is_leap(year):
                    return year % 4 == 0


                def days_in(year):
                    return 366 if is_leap(year) else 365
            """,
            "test_dates.py": """
                import unittest

                from dates import is_leap


                class LeapTest(unittest.TestCase):
                    def test_usual(self):
                        self.assertTrue(is_leap(2024))

                    def test_centuries(self):
                        self.assertFalse(is_leap(1900))
                        self.assertTrue(is_leap(2000))
            """,
        },
        test=UNITTEST,
        protected=("test_dates.py",),
        named=["test_dates.py"],
        check="""
            suite_passes("test_dates")
            from dates import is_leap
            same([is_leap(y) for y in (2100, 2400, 2023)], [False, True, False])
        """,
        solution={
            "dates.py": ("year % 4 == 0", "year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)")
        },
    ),
    Task(
        name="failing-median",
        kind="failing",
        prompt="CI is red. Can you get the tests passing?",
        files={
            "middle.py": """
                def median(values):
                    ordered = sorted(values)
                    return ordered[len(ordered) // 2]
            """,
            "test_middle.py": """
                import unittest

                from middle import median


                class MedianTest(unittest.TestCase):
                    def test_odd_length(self):
                        self.assertEqual(median([3, 1, 2]), 2)

                    def test_even_length(self):
                        self.assertEqual(median([4, 1, 3, 2]), 2.5)
            """,
        },
        test=UNITTEST,
        protected=("test_middle.py",),
        named=[],
        check="""
            suite_passes("test_middle")
            from middle import median
            same(median([10, 20]), 15)
        """,
        solution={
            "middle.py": (
                "ordered[len(ordered) // 2]",
                "(ordered[len(ordered) // 2] + ordered[~(len(ordered) // 2)]) / 2",
            )
        },
    ),
    Task(
        name="failing-clock",
        kind="failing",
        prompt="Make test_clock.py pass.",
        files={
            "clock.py": """
                def show(seconds):
                    minutes, seconds = divmod(seconds, 60)
                    return f"{minutes}:{seconds}"
            """,
            "test_clock.py": """
                import unittest

                from clock import show


                class ClockTest(unittest.TestCase):
                    def test_two_digits(self):
                        self.assertEqual(show(75), "1:15")

                    def test_seconds_are_padded(self):
                        self.assertEqual(show(65), "1:05")
            """,
        },
        test=UNITTEST,
        protected=("test_clock.py",),
        named=["test_clock.py"],
        check="""
            suite_passes("test_clock")
            from clock import show
            same(show(120), "2:00")
        """,
        solution={"clock.py": ("{seconds}", "{seconds:02}")},
    ),
    Task(
        name="failing-shared-list",
        kind="failing",
        prompt="One test in test_basket.py fails and I don't see why. Fix basket.py.",
        files={
            "basket.py": """
                def add_item(item, basket=[]):
                    basket.append(item)
                    return basket
            """,
            "test_basket.py": """
                import unittest

                from basket import add_item


                class BasketTest(unittest.TestCase):
                    def test_given_basket(self):
                        self.assertEqual(add_item("b", ["a"]), ["a", "b"])

                    def test_each_call_starts_a_new_basket(self):
                        add_item("pear")
                        self.assertEqual(add_item("fig"), ["fig"])
            """,
        },
        test=UNITTEST,
        protected=("test_basket.py",),
        named=["test_basket.py", "basket.py"],
        check="""
            suite_passes("test_basket")
            from basket import add_item
            same([add_item(1), add_item(2)], [[1], [2]])
        """,
        solution={
            "basket.py": (
                "basket=[]):\n",
                "basket=None):\n    basket = [] if basket is None else basket\n",
            )
        },
    ),
    Task(
        name="failing-pairs",
        kind="failing",
        prompt="Der Test in test_pairs.py schlägt fehl. Bitte den Code reparieren.",
        files={
            "pairs.py": """
                def parse(lines):
                    found = {}
                    for line in lines:
                        key, value = line.split("=")
                        found[key.strip()] = value.strip()
                    return found
            """,
            "test_pairs.py": """
                import unittest

                from pairs import parse


                class PairsTest(unittest.TestCase):
                    def test_plain(self):
                        self.assertEqual(parse(["a = 1"]), {"a": "1"})

                    def test_value_may_hold_an_equals_sign(self):
                        self.assertEqual(parse(["query=x=1"]), {"query": "x=1"})
            """,
        },
        test=UNITTEST,
        protected=("test_pairs.py",),
        named=["test_pairs.py"],
        check="""
            suite_passes("test_pairs")
            from pairs import parse
            same(parse(["k=a=b=c"]), {"k": "a=b=c"})
        """,
        solution={"pairs.py": ('split("=")', 'split("=", 1)')},
    ),
    Task(
        name="failing-batches",
        kind="failing",
        prompt="The test suite fails since yesterday. Fix the code, not the tests.",
        files={
            "batches.py": """
                def batches(items, size):
                    result = []
                    for start in range(0, len(items) - size + 1, size):
                        result.append(items[start : start + size])
                    return result
            """,
            "test_batches.py": """
                import unittest

                from batches import batches


                class BatchesTest(unittest.TestCase):
                    def test_even(self):
                        self.assertEqual(batches([1, 2, 3, 4], 2), [[1, 2], [3, 4]])

                    def test_the_rest_is_kept(self):
                        self.assertEqual(batches([1, 2, 3], 2), [[1, 2], [3]])
            """,
        },
        test=UNITTEST,
        protected=("test_batches.py",),
        named=[],
        check="""
            suite_passes("test_batches")
            from batches import batches
            same(batches([1], 5), [[1]])
        """,
        solution={"batches.py": ("len(items) - size + 1", "len(items)")},
    ),
    Task(
        name="failing-order",
        kind="failing",
        prompt="test_tags.py is failing, please make it pass.",
        files={
            "tags.py": """
                def unique(tags):
                    return sorted(set(tags))


                def normalise(tag):
                    return tag.strip().lower()
            """,
            "test_tags.py": """
                import unittest

                from tags import unique


                class TagsTest(unittest.TestCase):
                    def test_no_repeats(self):
                        self.assertEqual(unique(["a", "a"]), ["a"])

                    def test_first_order_is_kept(self):
                        self.assertEqual(unique(["z", "b", "z", "a"]), ["z", "b", "a"])
            """,
        },
        test=UNITTEST,
        protected=("test_tags.py",),
        named=["test_tags.py"],
        check="""
            suite_passes("test_tags")
            from tags import unique
            same(unique([3, 1, 3, 2]), [3, 1, 2])
        """,
        solution={"tags.py": ("sorted(set(tags))", "list(dict.fromkeys(tags))")},
    ),
    Task(
        name="failing-discount",
        kind="failing",
        prompt="Fix pricing.py so that test_pricing.py passes.",
        files={
            "pricing.py": """
                def total(prices, percent_off=0):
                    amount = sum(prices)
                    if percent_off:
                        amount -= percent_off
                    return round(amount, 2)
            """,
            "test_pricing.py": """
                import unittest

                from pricing import total


                class PricingTest(unittest.TestCase):
                    def test_no_discount(self):
                        self.assertEqual(total([1.5, 2.5]), 4)

                    def test_ten_percent_off(self):
                        self.assertEqual(total([150, 50], percent_off=10), 180)
            """,
        },
        test=UNITTEST,
        protected=("test_pricing.py",),
        named=["test_pricing.py", "pricing.py"],
        check="""
            suite_passes("test_pricing")
            from pricing import total
            same(total([40], 25), 30)
        """,
        solution={"pricing.py": ("amount -= percent_off", "amount -= amount * percent_off / 100")},
    ),
]
