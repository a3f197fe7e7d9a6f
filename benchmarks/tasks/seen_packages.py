"""Seen tasks in the long files of published packages."""

from .task import Task

TASKS = [
    Task(
        name="inflection-constant",
        kind="package",
        prompt="Add a function constantize(word) to inflection/__init__.py that returns "
        'underscore(word) in upper case, so "DeviceType" becomes "DEVICE_TYPE".',
        package="inflection==0.5.1",
        named=["inflection/__init__.py"],
        check="""
            import doctest, inflection
            same(inflection.constantize("DeviceType"), "DEVICE_TYPE")
            same(inflection.constantize("max-size"), "MAX_SIZE")
            same(inflection.pluralize("person"), "people")
            same(doctest.testmod(inflection).failed, 0)
            keeps_names("inflection/__init__.py")
        """,
        solution={
            "inflection/__init__.py": (
                "def dasherize(",
                "def constantize(word):\n    return underscore(word).upper()\n\n\ndef dasherize(",
            )
        },
    ),
    Task(
        name="toolz-tail",
        kind="package",
        prompt="tail(0, [1, 2, 3]) gives me the whole list back. It should be empty when n is 0. "
        "It's in toolz/itertoolz.py.",
        package="toolz==0.12.1",
        named=["toolz/itertoolz.py"],
        check="""
            from toolz import drop, tail
            same(list(tail(0, [1, 2, 3])), [])
            same([tail(2, [1, 2, 3]), tail(5, [1, 2])], [[2, 3], [1, 2]])
            same([tail(2, iter([1, 2, 3])), list(drop(1, [1, 2]))], [(2, 3), [2]])
            keeps_names("toolz/itertoolz.py")
        """,
        solution={"toolz/itertoolz.py": ("seq[-n:]", "seq[-n:] if n else seq[:0]")},
    ),
    Task(
        name="cachetools-full",
        kind="package",
        prompt="Give the Cache class in cachetools/__init__.py a method is_full() that returns "
        "whether self.currsize has reached self.maxsize.",
        package="cachetools==5.3.3",
        named=["cachetools/__init__.py"],
        check="""
            from cachetools import LRUCache
            cache = LRUCache(2)
            cache["a"] = 1
            same(cache.is_full(), False)
            cache["b"] = 2
            same([cache.is_full(), cache.get("a")], [True, 1])
            keeps_names("cachetools/__init__.py")
        """,
        solution={
            "cachetools/__init__.py": (
                "    def __iter__(self):\n        return iter(self.__data)\n",
                "    def __iter__(self):\n        return iter(self.__data)\n\n"
                "    def is_full(self):\n        return self.currsize >= self.maxsize\n",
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
