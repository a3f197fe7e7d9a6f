"""The paths, symbols and quoted texts in a message. They are looked up, and never interpreted."""

import re

_FILE = re.compile(
    r"(?<![\w/.:-])(?:[\w.-]{1,80}/){0,20}"
    r"(?:[\w.-]{0,80}\.(?i:pyi?|[cm]?[jt]sx?|java|kt|scala|go|rs|[ch](?:pp)?|cc|cs|rb|php|pl|lua|r"
    r"|swift|dart|(?:ba|z)?sh|ps1|bat|sql|html?|s?css|vue|svelte|md|rst|txt|[ct]sv|json|ya?ml|toml"
    r"|ini|cfg|conf|xml|properties|gradle|env|(?:git|docker)ignore|editorconfig|tf|proto)"
    r"|Makefile|Dockerfile)(?![\w(/-]|\.\w)",
    re.ASCII,
)
# An ending alone, or a word that is written as the names of libraries are, such as Node.js.
_NO_FILE = re.compile(r"\.\w{1,4}|[A-Z]\w*\.js")
# What marks a word as code: backticks, a call, an underscore or a capital inside it.
_SYMBOL = re.compile(r"`(\w+)[`(]|\b(\w+)\(|\b(\w+_\w+|\w*[a-z][A-Z]\w*)\b", re.ASCII)
_CALL = re.compile(r"(?<=\w)\([^()]{0,500}")
_QUOTED = re.compile(r"""(?<![A-Za-z0-9])["'`“„«「『]([^"'`“”»」』\n]{6,80})["'`“”»」』]""")
_RAISED = re.compile(r"\w(?:Error|Exception): (\S+ [^.\n]{6,80})")
_PATH = r"""([\w.@~+/\\:-]{0,300}\w)(?:", line (\d{1,7})|\((\d{1,7})[,)])?"""
# A link, or a line that gives a person's name and mail address.
_ADDRESS = re.compile(r"(?m)https?://\S+|^.{0,120}<[^<>@\s]{1,80}@[^<>\s]{1,80}>$")
_LINE = re.compile(r"(.*?):(\d{1,7})(?::\d+)?")


def places(text: str) -> list[tuple[str, int]]:
    """Every word that could be a path, with the line's number that follows it, or 0."""
    text, found = text[:100_000], []
    # Read as ASCII too, since Japanese may follow a path with no space between.
    words = dict.fromkeys([*re.findall(_PATH, text), *re.findall(_PATH, text, re.ASCII)])
    for word, python_line, compiler_line in list(words)[:3000]:
        located = _LINE.fullmatch(word)
        path, line = located.groups() if located else (word, python_line or compiler_line)
        found.append((path.replace("\\", "/"), int(line or 0)))
    return found


def file_names(text: str) -> list[str]:
    """The words of a sentence that look like files, whether or not they exist."""
    marked = {*re.findall(r"[`@]([\w.]+\.js)", text[:20_000])}
    return [name for name in labels(text) if name in marked or not _NO_FILE.fullmatch(name)]


def labels(text: str) -> list[str]:
    """The same for a heading or a link, where a file's name is to be expected."""
    found = (name for name in _FILE.findall(text[:20_000]) if not re.fullmatch(r"\.\w{1,2}", name))
    return list(dict.fromkeys(name.removeprefix("./") for name in found))


def without_files(text: str) -> str:
    return _FILE.sub(" ", _ADDRESS.sub(" ", text[:20_000]))


def symbols(text: str) -> set[str]:
    """The words that are written as code."""
    short = " ".join(word for word in text[:20_000].split() if len(word) < 200)
    return {word for found in _SYMBOL.findall(short) for word in found if len(word) > 2}


def keywords(text: str) -> set[str]:
    """The names that a call or a signature gives a value to, which are no definitions."""
    return {*re.findall(r"[(,]\s*(\w+) ?=(?!=)", " ".join(_CALL.findall(text[:20_000])))}


def words(text: str) -> set[str]:
    """All that could be a name in code, also where no space parts it from another script."""
    bare = without_files(text)
    return {*re.findall(r"\w+", bare), *re.findall(r"\w+", bare, re.ASCII)}


def quotations(text: str) -> list[str]:
    """An error's message counts too, since people paste it with no marks."""
    text = text[:50_000]
    return [quoted.strip() for quoted in (_QUOTED.findall(text) + _RAISED.findall(text))[:10]]


def named(text: str) -> set[str]:
    """The symbols in a text, and its files by their last name."""
    return symbols(text) | {name.rpartition("/")[2] for name in file_names(text)}
