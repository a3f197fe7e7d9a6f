"""The words by which code is looked up: each identifier whole, and its parts."""

import re
from collections import Counter
from functools import lru_cache

_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_]{1,79}|[^\W\d_A-Za-z]{2,40}")
_PART = re.compile(r"[A-Z]+[0-9]*(?![a-z])|[A-Z]?[a-z]+[0-9]*")


@lru_cache(maxsize=20_000)
def of_word(word: str) -> tuple[str, ...]:
    """`parseArgs` gives parseargs, parse and args."""
    parts = [part.lower() for part in _PART.findall(word) if len(part) > 1]
    return tuple(dict.fromkeys([word.lower(), *parts]))


def of_text(text: str) -> Counter[str]:
    found: Counter[str] = Counter()
    for word, count in Counter(_WORD.findall(text)).items():
        for term in of_word(word):
            found[term] += count
    return found
