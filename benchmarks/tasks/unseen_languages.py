"""Unseen tasks in other human languages."""

from .task import Task

TASKS = [
    Task(
        name="language-1",
        kind="language",
        prompt="Функция is_adult в users.py возвращает False, когда человеку ровно 18 лет, "
        "а должна True. Исправь, пожалуйста.",
        files={
            "users.py": '''
                def full_name(user):
                    """Фамилия и имя через пробел."""
                    return f"{user['last']} {user['first']}"


                def is_adult(user):
                    """Достиг ли пользователь совершеннолетия."""
                    return user["age"] > 18
            '''
        },
        named=["users.py"],
        check="""
            from users import full_name, is_adult
            same([is_adult({"age": age}) for age in (17, 18, 19)], [False, True, True])
            same(full_name({"first": "Имя", "last": "Фамилия"}), "Фамилия Имя")
        """,
        solution={"users.py": ("> 18", ">= 18")},
    ),
    Task(
        name="language-2",
        kind="language",
        prompt="把 config.json 里的端口改成 9090，另外把 debug 关掉，其他的不要动。",
        files={
            "config.json": """
                {
                  "title": "订单管理系统",
                  "port": 8000,
                  "debug": true,
                  "workers": 4
                }
            """
        },
        named=["config.json"],
        check="""
            wanted = {"title": "订单管理系统", "port": 9090, "debug": False, "workers": 4}
            same(json.loads(read("config.json")), wanted)
        """,
        solution={"config.json": ('8000,\n  "debug": true', '9090,\n  "debug": false')},
    ),
    Task(
        name="language-3",
        kind="language",
        prompt="أضف إلى الملف shapes.py دالة باسم square_area(side) تُرجع مساحة المربع.",
        files={
            "shapes.py": """
                # دوال لحساب المساحات


                def rectangle_area(width, height):
                    return width * height


                def triangle_area(base, height):
                    return base * height / 2
            """
        },
        named=["shapes.py"],
        check="""
            from shapes import rectangle_area, square_area, triangle_area
            same([square_area(3), square_area(1.5)], [9, 2.25])
            same([rectangle_area(2, 5), triangle_area(4, 3)], [10, 6])
        """,
        solution={
            "shapes.py": (
                "def triangle_area",
                "def square_area(side):\n    return side * side\n\n\ndef triangle_area",
            )
        },
    ),
    Task(
        name="language-4",
        kind="language",
        prompt="En carrito.js, calcularTotal solo suma los precios y no tiene en cuenta la "
        "cantidad de cada artículo. ¿Lo puedes arreglar?",
        files={
            "carrito.js": """
                // Cada artículo es { nombre, precio, cantidad }
                function calcularTotal(articulos) {
                  let total = 0;
                  for (const articulo of articulos) {
                    total += articulo.precio;
                  }
                  return total;
                }

                function estaVacio(articulos) {
                  return articulos.length === 0;
                }

                module.exports = { calcularTotal, estaVacio };
            """
        },
        named=["carrito.js"],
        check="""
            cart = "[{precio: 2, cantidad: 3}, {precio: 5, cantidad: 1}]"
            same(node("carrito.js", f"[m.calcularTotal({cart}), m.calcularTotal([])]"), [11, 0])
            same(node("carrito.js", "m.estaVacio([])"), True)
        """,
        solution={"carrito.js": ("articulo.precio;", "articulo.precio * articulo.cantidad;")},
    ),
]
