"""Short tasks that change existing files, some in other human languages."""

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
        name="rename-constant",
        kind="rename",
        prompt="LIM is a terrible name. Call it MAX_GUESTS instead, both in rules.py and where "
        "door.py uses it.",
        files={
            "rules.py": 'LIM = 40\nCLOSING_TIME = "23:00"\n',
            "door.py": """
                from rules import CLOSING_TIME, LIM


                def seats_left(guests):
                    return LIM - guests


                def sign():
                    return f"Open until {CLOSING_TIME}"
            """,
        },
        named=["rules.py", "door.py"],
        check="""
            import rules
            same(rules.MAX_GUESTS, 40)
            rules.MAX_GUESTS = 50
            import door
            same([door.seats_left(15), door.sign()], [35, "Open until 23:00"])
            assert not hasattr(rules, "LIM") and not hasattr(door, "LIM")
        """,
        solution={"rules.py": ("LIM", "MAX_GUESTS"), "door.py": ("LIM", "MAX_GUESTS")},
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
        name="german-shipping",
        kind="language",
        prompt="Der Versand soll künftig schon ab 39 Euro kostenlos sein, nicht erst ab 50. "
        "Kannst du das in versand.py ändern?",
        files={
            "versand.py": """
                def versandkosten(warenwert):
                    # Große Bestellungen sind versandkostenfrei.
                    if warenwert >= 50:
                        return 0
                    return 4.95


                def gesamtpreis(warenwert):
                    return round(warenwert + versandkosten(warenwert), 2)
            """
        },
        named=["versand.py"],
        check="""
            from versand import gesamtpreis, versandkosten
            same([versandkosten(wert) for wert in (38.99, 39, 45, 80)], [4.95, 0, 0, 0])
            same(gesamtpreis(10), 14.95)
        """,
        solution={"versand.py": (">= 50", ">= 39")},
    ),
    Task(
        name="japanese-stock",
        kind="language",
        prompt="stock.pyに、在庫数の合計を返すtotal_count(items)関数を追加してください。",
        files={
            "stock.py": '''
                # items は {"りんご": 3, "みかん": 0} のような辞書


                def add_item(items, name, count):
                    """在庫を増やす。"""
                    items[name] = items.get(name, 0) + count


                def sold_out(items):
                    """在庫切れの商品名を返す。"""
                    return [name for name, count in items.items() if count == 0]
            '''
        },
        named=["stock.py"],
        check="""
            from stock import add_item, sold_out, total_count
            items = {"りんご": 3, "みかん": 0}
            add_item(items, "もも", 4)
            same([total_count(items), total_count({}), sold_out(items)], [7, 0, ["みかん"]])
        """,
        solution={
            "stock.py": (
                "def sold_out",
                "def total_count(items):\n    return sum(items.values())\n\n\ndef sold_out",
            )
        },
    ),
    Task(
        name="toolz-take",
        kind="package",
        prompt="In toolz/itertoolz.py, make take raise ValueError when n is negative, with the "
        "message 'n must not be negative'.",
        package="toolz==0.12.1",
        named=["toolz/itertoolz.py"],
        check="""
            from toolz import take
            same(list(take(2, [1, 2, 3])), [1, 2])
            try:
                take(-1, [1])
            except ValueError as error:
                same(str(error), "n must not be negative")
            else:
                raise AssertionError("no error")
            keeps_names("toolz/itertoolz.py")
        """,
        solution={
            "toolz/itertoolz.py": (
                "    return itertools.islice(seq, n)\n",
                '    if n < 0:\n        raise ValueError("n must not be negative")\n'
                "    return itertools.islice(seq, n)\n",
            )
        },
    ),
]
