"""Valid syntax that our parsers do not know, rewritten as syntax that they do.

The result is only ever parsed. It keeps its line numbers, so a real error is still found and named.
"""

_BRACKETS = r"(?P<brackets>\[(?:[^][]++|(?&brackets))*+\])"
_SCRIPT = [
    (r"(?<=\bexport )type (?=\*)|(?<=\bimport )(?:defer|source) (?=\*|\w+ from\b)", ""),
    (r"(?<=[<,]\s*)(?:in out|in|out) (?=\w)", ""),
    (r"\baccessor (?=[#\w])", ""),
    (r"(?<=\b(?:export\b[^;]{0,999}from ['\"][^'\"\n]*['\"]) )with \{[^}\n]*\}", ""),
    (r"\bimport\(['\"][^'\"\n]*['\"]\)", "imported"),  # as a type
    ("&", "|"),  # bare, in JSX text and attributes; as operators they parse alike
]
_RULES = {
    "python": [
        (rf"(?<=^[ \t]*(?:async +)?(?:def|class) +\w+) *{_BRACKETS}", ""),
        (rf"(?<=(?:^|[;:])[ \t]*)type +\w+ *{_BRACKETS}?(?= *=)", "alias"),
        (r"(?<=^[ \t]*except\b\*?)(?![^:#\n]* as )([^:#\n]*,[^:#\n]*)(?=:)", r"(\1)"),
        (r"^lazy +(?=import |from )", ""),
    ],
    "javascript": _SCRIPT,
    "typescript": _SCRIPT,
    "tsx": _SCRIPT,
    "java": [
        (r"(?<=^import )module (?=\w)", ""),
        (r"(?<!\.)\b(?:super|this)(?=\()", "call"),  # after other statements
        (r"(?<=\bcase )[\w.,<>?() ]+?(?= ->)", "1"),
    ],
    "go": [
        (r"\bnew(?=\((?![\[*]|(?:map|chan|struct|func|interface)\b))", "call"),
        (rf"(?<=^func \([^)\n]*\) \w+){_BRACKETS}", ""),
    ],
    "rust": [(r"\bunsafe (?=extern\b)|\bsafe (?=fn |static )", "")],
}
_JSON_STRING = r'"(?:\\.|[^"\\\n])*+"(*SKIP)(*FAIL)'


def source(grammar: str, text: str) -> str:
    for pattern, older in _RULES.get(grammar, []):
        text = _replace(pattern, older, text, "\\\n" if grammar == "python" else "\n")
    return text


def json_with_comments(text: str) -> str:
    text = _replace(rf"{_JSON_STRING}|//.*|/\*(?s:.*?)\*/", " ", text, "\n")
    return _replace(rf"{_JSON_STRING}|,(?<![\[{{]\s*,)(?=\s*[\]}}])", " ", text, "\n")


def _replace(pattern: str, older: str, text: str, line_break: str) -> str:
    import regex

    return regex.sub(
        pattern, lambda m: m.expand(older) + line_break * m[0].count("\n"), text, flags=regex.M
    )
