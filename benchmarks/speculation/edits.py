"""Two edits of one file. Each reply mostly copies its prompt, as speculation needs."""

SOURCE = """class Basket:
    def __init__(self):
        self.lines = {}

    def add(self, name, price, count=1):
        if count < 1:
            raise ValueError("count must be at least 1")
        _, before = self.lines.get(name, (price, 0))
        self.lines[name] = (price, before + count)

    def remove(self, name):
        if name not in self.lines:
            raise KeyError(f"{name} is not in the basket")
        del self.lines[name]

    def total(self):
        net = sum(price * count for price, count in self.lines.values())
        return round(net * 1.19, 2)
"""
_SHOWN = f"basket.py:\n```python\n{SOURCE}```\n"
_AS_BLOCK = "Reply with a SEARCH/REPLACE block of the whole function."
_GREET = 'def greet(name):\n    return "{}, " + name\n'


def _turns(*texts: str) -> list[dict[str, str]]:
    said = [{"role": ("user", "assistant")[at % 2], "content": t} for at, t in enumerate(texts)]
    return [{"role": "system", "content": "You edit code. Reply with code only."}, *said]


EDITS = {
    "rewrite": _turns(f"{_SHOWN}Change 1.19 to 1.07. Reply with the whole file."),
    "SEARCH block": _turns(
        f"greet.py:\n```python\n{_GREET.format('Hi')}```\nIn greet, say Hello. {_AS_BLOCK}",
        f"<<<<<<< SEARCH\n{_GREET.format('Hi')}=======\n{_GREET.format('Hello')}>>>>>>> REPLACE",
        f"{_SHOWN}In add, make the default count 2. {_AS_BLOCK}",
    ),
}
