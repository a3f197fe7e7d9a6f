"""Where a name stands in code, as opposed to in a comment or a string."""

import re

from workbench.code import syntax


def lines(path: str, text: str, name: str) -> list[int]:
    """Counted from 1. Without a grammar, each whole word counts. `text` has LF line ends."""
    data, tree = text.encode(), syntax.tree(path, text)
    found: dict[int, None] = {}
    line, counted = 1, 0
    word = rb"(?<![\w\x80-\xff])%s(?![\w\x80-\xff])" % re.escape(name.encode())
    for match in re.finditer(word, data):
        node = tree.descendant_for_byte_range(*match.span()) if tree else None
        if not node or not re.search("comment|string|jsx_text", node.type):
            line += data.count(b"\n", counted, match.start())
            counted = match.start()
            found[line] = None
    return list(found)
