"""Seen tasks in other human languages."""

from .task import Task

TASKS = [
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
        name="spanish-average",
        kind="language",
        prompt="La función promedio de notas.py falla con una lista vacía. Debe devolver 0.",
        files={
            "notas.py": """
                def promedio(notas):
                    return sum(notas) / len(notas)


                def aprobadas(notas):
                    return [nota for nota in notas if nota >= 5]
            """
        },
        named=["notas.py"],
        check="""
            from notas import aprobadas, promedio
            same([promedio([]), promedio([4, 8]), aprobadas([4, 8])], [0, 6, [8]])
        """,
        solution={"notas.py": ("/ len(notas)", "/ len(notas) if notas else 0")},
    ),
    Task(
        name="russian-port",
        kind="language",
        prompt="Поменяй в config.json порт на 9000 и выключи debug.",
        files={"config.json": '{\n  "title": "Склад",\n  "port": 8000,\n  "debug": true\n}\n'},
        named=["config.json"],
        check="""
            same(json.loads(read("config.json")), {"title": "Склад", "port": 9000, "debug": False})
        """,
        solution={"config.json": '{"title": "Склад", "port": 9000, "debug": false}'},
    ),
]
