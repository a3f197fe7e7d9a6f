"""Seen tasks that fix a bug."""

from .task import Task

TASKS = [
    Task(
        name="empty-average",
        kind="fix",
        prompt="average() in stats.py crashes on an empty list. It should return 0 in that case.",
        files={
            "stats.py": """
                def average(values):
                    return sum(values) / len(values)


                def spread(values):
                    return max(values) - min(values)
            """
        },
        named=["stats.py"],
        check="""
            from stats import average, spread
            same([average([]), average([1, 2]), spread([3, 9, 4])], [0, 1.5, 6])
        """,
        solution={"stats.py": ("len(values)", "len(values) if values else 0")},
    ),
    Task(
        name="js-skipped-item",
        kind="fix",
        prompt="The total in cart.js always leaves out the first item. Could you fix that?",
        files={
            "cart.js": """
                function total(items) {
                  let sum = 0;
                  for (let i = 1; i < items.length; i++) {
                    sum += items[i].price * items[i].quantity;
                  }
                  return sum;
                }

                function isEmpty(items) {
                  return items.length === 0;
                }

                module.exports = { total, isEmpty };
            """
        },
        named=["cart.js"],
        check="""
            items = "[{price: 2, quantity: 3}, {price: 5, quantity: 1}]"
            same(node("cart.js", f"[m.total({items}), m.total([]), m.isEmpty([])]"), [11, 0, True])
        """,
        solution={"cart.js": ("i = 1", "i = 0")},
    ),
    Task(
        name="traceback-concat",
        kind="log",
        prompt="""
            I get this when I run it:

            Traceback (most recent call last):
              File "main.py", line 3, in <module>
                print(describe("Ada", 36))
              File "people.py", line 2, in describe
                return name + " is " + age + " years old"
            TypeError: can only concatenate str (not "int") to str
        """,
        files={
            "main.py": 'from people import describe\n\nprint(describe("Ada", 36))\n',
            "people.py": """
                def describe(name, age):
                    return name + " is " + age + " years old"


                def is_adult(age):
                    return age >= 18
            """,
        },
        named=["main.py", "people.py"],
        check="""
            same(python("main.py"), "Ada is 36 years old")
            from people import describe, is_adult
            same(describe("Bo", "7"), "Bo is 7 years old")
            assert is_adult(18) and not is_adult(17)
        """,
        solution={"people.py": ("+ age +", "+ str(age) +")},
    ),
    Task(
        name="gcc-undeclared",
        kind="log",
        prompt="""
            This won't compile, please fix it.

            squares.c: In function 'main':
            squares.c:10:9: error: 'total' undeclared (first use in this function)
               10 |         total += square(i);
                  |         ^~~~~
        """,
        files={
            "squares.c": r"""
                #include <stdio.h>

                static int square(int n) {
                    return n * n;
                }

                int main(void) {
                    int count = 4;
                    for (int i = 1; i <= count; i++) {
                        total += square(i);
                    }
                    printf("Sum of squares: %d\n", total);
                    return 0;
                }
            """
        },
        named=["squares.c"],
        check="""
            same(run(gcc("-O1", "-Werror=uninitialized", "squares.c")), "Sum of squares: 30")
        """,
        solution={"squares.c": ("count = 4;", "count = 4, total = 0;")},
    ),
    Task(
        name="unnamed-discount",
        kind="unnamed",
        prompt="apply_discount makes things more expensive instead of cheaper. 10 percent off 200 "
        "should be 180.",
        files={
            "shop/__init__.py": "",
            "shop/pricing.py": """
                def apply_discount(price, percent):
                    return price + price * percent / 100


                def add_shipping(price):
                    return price + 5
            """,
            "shop/stock.py": "def in_stock(counts, item):\n    return counts.get(item, 0) > 0\n",
            "checkout.py": """
                from shop.pricing import add_shipping, apply_discount

                print(add_shipping(apply_discount(200, 10)))
            """,
        },
        named=[],
        check="""
            from shop.pricing import apply_discount
            from shop.stock import in_stock
            same([round(apply_discount(200, 10), 6), round(apply_discount(80, 25), 6)], [180, 60])
            same(numbers(python("checkout.py")), [185])
            assert in_stock({"pen": 1}, "pen")
        """,
        solution={"shop/pricing.py": ("price + price", "price - price")},
    ),
    Task(
        name="unnamed-typo",
        kind="unnamed",
        prompt='The app prints "Welcom back" when it starts. Fix the spelling.',
        files={
            "app.py": """
                from messages import goodbye, opening
                from users import current_user

                print(opening(current_user()))
                print(goodbye())
            """,
            "messages.py": """
                def opening(name):
                    return f"Welcom back, {name}"


                def goodbye():
                    return "See you soon"
            """,
            "users.py": 'def current_user():\n    return "Sam"\n',
        },
        named=[],
        check="""
            same(python("app.py").splitlines(), ["Welcome back, Sam", "See you soon"])
            from messages import opening
            same(opening("Bo"), "Welcome back, Bo")
        """,
        solution={"messages.py": ("Welcom ", "Welcome ")},
    ),
]
