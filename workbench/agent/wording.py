"""What can be told from the words of a message alone."""

import re

_FILE = re.compile(
    r"(?<![\w/.:@-])((?:[\w.-]+/)*(?:[\w.-]*\w\.[A-Za-z]\w{0,9}|\.[a-z]+|Makefile|Dockerfile))"
    r"(?![\w(/-]|\.\w)",
    re.ASCII,
)
_SUFFIXES = frozenset(
    "py pyi js jsx mjs cjs ts tsx java kt scala go rs c h cc cpp hpp cs rb php pl lua r swift dart "
    "sh bash zsh ps1 bat sql html htm css scss vue svelte md rst txt csv tsv json yaml yml toml ini "
    "cfg conf xml properties gradle env gitignore dockerignore editorconfig tf proto".split()
)
_PRODUCTS = {"node.js", "vue.js", "next.js", "react.js", "express.js", "three.js", "chart.js"}
_QUESTION = re.compile(
    r"\W*(please )?((can|could|would) you )?(what|why|how|where|which|who|when (is|are|do)|is|are|do(es)? (i|you|we|it|th)\w*"
    r"|does|explain|describe|summari[sz]e|review|show me|tell me|give me an example)\b",
    re.IGNORECASE,
)
_JAPANESE_QUESTION = re.compile(r"なぜ|何|どう|説明|教えて|とは|見せて")
_ORDER = re.compile(
    r"(?i)(?:[.?!,]|\band|\bthen)\s+(please )?(fix|add|change|make|write|update)\b|直して|作って"
)
_HANDS_OFF = re.compile(
    r"(?i)\b(do not|don't|without) (chang|edit|writ|touch|modify)\w* (any|the files?\b)"
)


def file_names(text: str) -> list[str]:
    """The words that look like files, whether or not they exist."""
    words = dict.fromkeys(
        found for word in text.split() if len(word) < 300 for found in _FILE.findall(word)
    )
    return [
        word.removeprefix("./")
        for word in words
        if word.lower() not in _PRODUCTS
        and (
            word.endswith(("Makefile", "Dockerfile"))
            or word.rpartition(".")[2].lower() in _SUFFIXES
        )
    ]


def only_asks(text: str) -> bool:
    """The user wants an answer, so code in the reply is an illustration."""
    asks = _QUESTION.match(text) or _JAPANESE_QUESTION.search(text[:200])
    return bool((asks and not _ORDER.search(text)) or _HANDS_OFF.search(text))
