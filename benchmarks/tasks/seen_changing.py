"""Seen tasks that change small files."""

from .task import Task

TASKS = [
    Task(
        name="add-function",
        kind="edit",
        prompt="Add a multiply function to calc.py.",
        files={
            "calc.py": """
                def add(a, b):
                    return a + b


                def subtract(a, b):
                    return a - b
            """
        },
        named=["calc.py"],
        check="""
            import calc
            same([calc.multiply(6, 7), calc.add(2, 3), calc.subtract(2, 3)], [42, 5, -1])
        """,
        solution={"calc.py": ("def add", "def multiply(a, b):\n    return a * b\n\n\ndef add")},
    ),
    Task(
        name="optional-argument",
        kind="edit",
        prompt="In greet.py, give greet() an optional second parameter called greeting that "
        'defaults to "Hello" and is used in place of the hard-coded word.',
        files={
            "greet.py": """
                def greet(name):
                    return f"Hello, {name}!"


                def farewell(name):
                    return f"Goodbye, {name}."
            """
        },
        named=["greet.py"],
        check="""
            from greet import farewell, greet
            same([greet("Ann"), greet("Bo", greeting="Hi")], ["Hello, Ann!", "Hi, Bo!"])
            same(farewell("Ann"), "Goodbye, Ann.")
        """,
        solution={
            "greet.py": (
                '(name):\n    return f"Hello',
                '(name, greeting="Hello"):\n    return f"{greeting}',
            )
        },
    ),
    Task(
        name="js-add-method",
        kind="edit",
        prompt="The Counter class in counter.js needs a reset() method that puts the count back "
        "to zero.",
        files={
            "counter.js": """
                class Counter {
                  constructor() {
                    this.count = 0;
                  }

                  increment() {
                    this.count += 1;
                    return this.count;
                  }
                }

                module.exports = { Counter };
            """
        },
        named=["counter.js"],
        check="""
            steps = "(c = new m.Counter(), [c.increment(), c.increment(), (c.reset(), c.count)])"
            same(node("counter.js", steps), [1, 2, 0])
        """,
        solution={
            "counter.js": ("  increment", "  reset() {\n    this.count = 0;\n  }\n\n  increment")
        },
    ),
    Task(
        name="guard-withdrawal",
        kind="edit",
        prompt="Make withdraw in account.py raise a ValueError when the amount is more than the "
        "balance.",
        files={
            "account.py": """
                class Account:
                    def __init__(self, owner, balance=0):
                        self.owner = owner
                        self.balance = balance

                    def deposit(self, amount):
                        self.balance += amount
                        return self.balance

                    def withdraw(self, amount):
                        self.balance -= amount
                        return self.balance

                    def __str__(self):
                        return f"{self.owner}: {self.balance}"
            """
        },
        named=["account.py"],
        check="""
            from account import Account
            account = Account("Ann", 10)
            raises(ValueError, account.withdraw, 11)
            same([account.deposit(5), account.withdraw(15), str(account)], [15, 0, "Ann: 0"])
        """,
        solution={
            "account.py": (
                "self.balance -=",
                "if amount > self.balance:\n            raise ValueError(amount)\n"
                "        self.balance -=",
            )
        },
    ),
    Task(
        name="rename-function",
        kind="rename",
        prompt="Rename calc_tot to order_total in orders.py, and update the call in report.py.",
        files={
            "orders.py": """
                def calc_tot(prices):
                    return sum(prices)


                def item_count(prices):
                    return len(prices)
            """,
            "report.py": """
                from orders import calc_tot, item_count

                prices = [4, 6, 15]
                print(f"{item_count(prices)} items, total {calc_tot(prices)}")
            """,
        },
        named=["orders.py", "report.py"],
        check="""
            import orders
            same([orders.order_total([1, 2]), orders.item_count([1, 2])], [3, 2])
            assert not hasattr(orders, "calc_tot")
            same(python("report.py"), "3 items, total 25")
        """,
        solution={
            "orders.py": ("calc_tot", "order_total"),
            "report.py": ("calc_tot", "order_total"),
        },
    ),
    Task(
        name="rename-file",
        kind="rename",
        prompt="Please rename helpers.py to text_utils.py and fix the import in app.py.",
        files={
            "helpers.py": 'def shout(text):\n    return text.upper() + "!"\n',
            "app.py": 'from helpers import shout\n\nprint(shout("ready"))\n',
        },
        named=["helpers.py", "text_utils.py", "app.py"],
        check="""
            from text_utils import shout
            same([shout("a"), python("app.py")], ["A!", "READY!"])
            assert not exists("helpers.py")
        """,
        solution={
            "helpers.py": None,
            "text_utils.py": 'def shout(text):\n    return text.upper() + "!"\n',
            "app.py": ("helpers", "text_utils"),
        },
    ),
    Task(
        name="remove-function",
        kind="remove",
        prompt="Nobody calls format_date_old any more, so take it out of dates.py.",
        files={
            "dates.py": """
                def format_date(year, month, day):
                    return f"{year}-{month:02}-{day:02}"


                def format_date_old(year, month, day):
                    return f"{day}/{month}/{year}"


                def quarter(month):
                    return (month - 1) // 3 + 1
            """
        },
        named=["dates.py"],
        check="""
            import dates
            assert not hasattr(dates, "format_date_old")
            same([dates.format_date(2020, 3, 4), dates.quarter(7)], ["2020-03-04", 3])
        """,
        solution={
            "dates.py": (
                'def format_date_old(year, month, day):\n    return f"{day}/{month}/{year}"\n\n\n',
                "",
            )
        },
    ),
    Task(
        name="remove-file",
        kind="remove",
        prompt="delete scratch.py, it was only an experiment",
        files={
            "scratch.py": 'print("trying things")\n',
            "main.py": 'print("running")\n',
        },
        named=["scratch.py"],
        check="""
            assert not exists("scratch.py")
            same(python("main.py"), "running")
        """,
        solution={"scratch.py": None},
    ),
    Task(
        name="json-script",
        kind="config",
        prompt='Add a "start" script to package.json that runs node server.js.',
        files={
            "package.json": """
                {
                  "name": "notes",
                  "version": "1.2.0",
                  "scripts": {
                    "test": "node --test"
                  },
                  "license": "MIT"
                }
            """,
            "server.js": 'console.log("listening");\n',
        },
        named=["package.json", "server.js"],
        check="""
            package = json.loads(read("package.json"))
            same(run("sh", "-c", package["scripts"].pop("start")), "listening")
            rest = {"name": "notes", "version": "1.2.0", "license": "MIT"}
            same(package, rest | {"scripts": {"test": "node --test"}})
        """,
        solution={"package.json": ('"test":', '"start": "node server.js",\n    "test":')},
    ),
    Task(
        name="toml-port",
        kind="config",
        prompt="Change the server port to 9090 in config.toml and turn debug off.",
        files={
            "config.toml": """
                [server]
                name = "shop"
                port = 8080
                debug = true

                [database]
                name = "orders"
                port = 5432
            """
        },
        named=["config.toml"],
        check="""
            import tomllib
            server = {"name": "shop", "port": 9090, "debug": False}
            database = {"name": "orders", "port": 5432}
            same(tomllib.loads(read("config.toml")), {"server": server, "database": database})
        """,
        solution={"config.toml": ("8080\ndebug = true", "9090\ndebug = false")},
    ),
    Task(
        name="readme-section",
        kind="markdown",
        prompt="Add a License section at the end of README.md saying that the project is under "
        "the MIT license.",
        files={
            "README.md": """
                # Tally

                Counts the lines in your files.

                ## Usage

                Run `tally FILE` to see the count.
            """
        },
        named=["README.md"],
        check="""
            assert "MIT" in section("README.md", "Licen[sc]e")
            assert "Run `tally FILE` to see the count." in section("README.md", "Usage")
            assert "Counts the lines in your files." in section("README.md", "Tally")
        """,
        solution={"README.md": ("count.\n", "count.\n\n## License\n\nMIT.\n")},
    ),
    Task(
        name="changelog-entry",
        kind="markdown",
        prompt="We're releasing 1.2.0. Put an entry for it above the others in CHANGELOG.md, with "
        'one bullet: "Added dark mode".',
        files={
            "CHANGELOG.md": """
                # Changelog

                ## 1.1.0

                - Added search

                ## 1.0.0

                - First release
            """
        },
        named=["CHANGELOG.md"],
        check=r"""
            versions = re.findall(r"(?m)^#+ .*?(\d\.\d\.\d)", read("CHANGELOG.md"))
            same(versions, ["1.2.0", "1.1.0", "1.0.0"])
            assert "added dark mode" in section("CHANGELOG.md", r"[^\n]*1\.2\.0[^\n]*").lower()
            same(section("CHANGELOG.md", "1.1.0").strip(), "- Added search")
            same(section("CHANGELOG.md", "1.0.0").strip(), "- First release")
        """,
        solution={"CHANGELOG.md": ("## 1.1.0", "## 1.2.0\n\n- Added dark mode\n\n## 1.1.0")},
    ),
]
