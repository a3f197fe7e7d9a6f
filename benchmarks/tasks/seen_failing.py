"""Seen tasks that make a failing test pass."""

from .task import UNITTEST, Task

TASKS = [
    Task(
        name="failing-pages",
        kind="failing",
        prompt="test_paging.py is failing. Fix paging.py so that it passes.",
        files={
            "paging.py": """
                def page_count(total, size):
                    return total // size


                def page(items, number, size):
                    start = (number - 1) * size
                    return items[start : start + size]
            """,
            "test_paging.py": """
                import unittest

                from paging import page, page_count


                class PagingTest(unittest.TestCase):
                    def test_full_pages(self):
                        self.assertEqual(page_count(20, 10), 2)

                    def test_partial_last_page_counts(self):
                        self.assertEqual(page_count(21, 10), 3)

                    def test_second_page(self):
                        self.assertEqual(page([1, 2, 3], 2, 2), [3])
            """,
        },
        test=UNITTEST,
        protected=("test_paging.py",),
        named=["test_paging.py", "paging.py"],
        check="""
            suite_passes("test_paging")
            from paging import page_count
            same([page_count(7, 3), page_count(9, 3)], [3, 3])
        """,
        solution={"paging.py": ("total // size", "(total + size - 1) // size")},
    ),
    Task(
        name="failing-overdraft",
        kind="failing",
        prompt="I added a test to tests/test_account.py and it's red. Make it pass without "
        "touching the test.",
        files={
            "bank/__init__.py": "",
            "bank/account.py": """
                class Account:
                    def __init__(self, balance=0):
                        self.balance = balance

                    def deposit(self, amount):
                        self.balance += amount

                    def withdraw(self, amount):
                        self.balance -= amount
            """,
            "tests/__init__.py": "",
            "tests/test_account.py": """
                import unittest

                from bank.account import Account


                class AccountTest(unittest.TestCase):
                    def test_deposit_and_withdraw(self):
                        account = Account()
                        account.deposit(30)
                        account.withdraw(10)
                        self.assertEqual(account.balance, 20)

                    def test_cannot_withdraw_more_than_the_balance(self):
                        account = Account(5)
                        with self.assertRaises(ValueError):
                            account.withdraw(6)
                        self.assertEqual(account.balance, 5)
            """,
        },
        test=UNITTEST,
        protected=("tests/__init__.py", "tests/test_account.py"),
        named=["tests/test_account.py"],
        check="""
            suite_passes("tests.test_account")
            from bank.account import Account
            raises(ValueError, Account(100).withdraw, 250)
            Account(8).withdraw(8)
        """,
        solution={
            "bank/account.py": (
                "self.balance -= amount",
                'if amount > self.balance:\n            raise ValueError("too little money")\n'
                "        self.balance -= amount",
            )
        },
    ),
    Task(
        name="failing-unnamed",
        kind="failing",
        prompt="The tests fail. Please fix the code.",
        files={
            "names.py": """
                def initials(name):
                    return "".join(word[0] for word in name.split())
            """,
            "money.py": """
                def cents(euros):
                    return round(euros * 100)
            """,
            "README.md": "# Helpers\n",
            "test_helpers.py": """
                import unittest

                from money import cents
                from names import initials


                class HelpersTest(unittest.TestCase):
                    def test_cents(self):
                        self.assertEqual(cents(1.1), 110)

                    def test_initials_are_upper_case(self):
                        self.assertEqual(initials("ada lovelace"), "AL")
            """,
        },
        test=UNITTEST,
        protected=("test_helpers.py",),
        named=[],
        check="""
            suite_passes("test_helpers")
            from names import initials
            same(initials("a b c"), "ABC")
        """,
        solution={"names.py": ("word[0]", "word[0].upper()")},
    ),
    Task(
        name="failing-missing",
        kind="failing",
        prompt="Get test_stack.py to pass.",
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
                    def test_peek_leaves_the_item(self):
                        stack = Stack()
                        stack.push(1)
                        stack.push(2)
                        self.assertEqual(stack.peek(), 2)
                        self.assertEqual(stack.pop(), 2)
            """,
        },
        test=UNITTEST,
        protected=("test_stack.py",),
        named=["test_stack.py"],
        check="""
            suite_passes("test_stack")
            from stack import Stack
            stack = Stack()
            stack.push("a")
            same([stack.peek(), stack.peek()], ["a", "a"])
        """,
        solution={
            "stack.py": (
                "    def pop(",
                "    def peek(self):\n        return self.items[-1]\n\n    def pop(",
            )
        },
    ),
]
