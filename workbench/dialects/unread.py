"""Noticing a call in a format that we cannot read, lest it pass for a finished answer.

It goes by shape alone: markup that announces a call, or a tool's name joined to one of its
parameters by nothing but markup. A sentence about a tool, and quoted code, have neither shape.
"""

import re
from collections.abc import Iterator

from workbench.dialects.spec import Toolset, ToolSpec

UNREAD = (
    "The reply looks like a tool call in a format that cannot be read, so nothing was done. "
    "If it was only an example, answer again with it in backticks."
)
_REACH = 200
_FENCE = re.compile(r"[ \t]*(`{3,}|~{3,})[ \t]*([^`\s]*)[^`]*")
_DATA_LANGUAGES = {"", "json", "xml", "yaml", "yml", "toml"}
_INLINE_CODE = re.compile(r"``.{1,500}?``|`[^`\n]{1,500}`|`[<\[{](?:[^`\n]|\n(?!\n)){1,2000}`")
_ANNOUNCEMENT = re.compile(
    r"""(?imx) (?: (?<![a-z\d])[<\[◁【⟦] | <[|｜]++ ) (?:[\w|｜]{1,20}[:_▁|｜])?
    (?: (?:tool|function|fn)s? [_▁-]? (?:call|use|request|invo[ck])[^\s<>\[\]]{0,30} )
    [>\]▷】⟧] (?= [^\s.,;:!?)、。，] (?<![^\x00-\x7f｜]) | \s*[{<\[] | \s*\n\s*[\w.]+\s*[:=({] )
    | <[\w:]{0,20}(?:tool|function)_?(?:call|use)\ +name=["']
    | to=functions\.\w+ [^\n{]{0,60} \s* \{
    | \[TOOL_CALL\] [^\[]{1,2000} \[/TOOL_CALL\]
    | ^<{7}\ SEARCH$"""
)
_NAME = re.compile(r"(?<![A-Za-z0-9_-])[A-Za-z][A-Za-z_-]{1,40}+(?![0-9])")
_WORD = re.compile(r"[^\W_]+")
_TOKEN = re.compile(r"<[|｜][^<>\s]{1,40}>|<[^<>\s]{1,40}[|｜]>")
_VALUE = re.compile(r"""(?:[ \t]*[:=]|[>|<\]"'])\s*\S""")
_TYPE = re.compile(r"\??: *(str|string|int|bool|Path)\b")
_MARKUP_WORDS = {
    "action", "actions", "api", "arg", "args", "argument", "arguments", "begin", "call", "calling",
    "calls", "command", "default", "execute", "fn", "func", "function", "functions", "id", "index",
    "input", "invoke", "json", "key", "name", "param", "parameter", "parameters", "params",
    "recipient", "request", "run", "start", "to", "tool", "tools", "type", "use", "using", "with",
}  # fmt: skip


def call_in(reply: str, tools: Toolset) -> str | None:
    """The tool that the reply tries to call, "" if that is unclear, or None if it tries none."""
    prose, last_block = _unquoted(reply)
    tool = next(_named_calls(prose, tools, fenced=False), None)
    tool = tool or next(_named_calls(last_block, tools, fenced=True), None)
    return tool or ("" if _ANNOUNCEMENT.search(prose) else None)


def _unquoted(reply: str) -> tuple[str, str]:
    """What is neither code nor quotation, and the block of data that ends the reply, if any."""
    prose: list[str] = []
    block: list[str] = []
    fence = language = ""
    for line in reply.split("\n"):
        found = _FENCE.fullmatch(line[:_REACH])
        if found and not fence:
            fence, language, block = found[1], found[2].lower(), []
        elif found and found[1].startswith(fence) and not found[2]:
            fence = ""
        elif fence:
            block.append(line)
        else:
            block = [] if line.strip() else block
            prose.append("…" if re.match(r"\s*>(?!>>\w)", line) else line)
    is_data = language in _DATA_LANGUAGES or language.startswith("tool")
    return _INLINE_CODE.sub("…", "\n".join(prose)), "\n".join(block) if is_data else ""


def _named_calls(text: str, tools: Toolset, fenced: bool) -> Iterator[str]:
    ends_in_markup = text.rstrip().endswith(("}", ">", "]"))
    last_line = text.rstrip().rfind("\n")
    for name in _NAME.finditer(text):
        spec = tools.find(name[0])
        if not spec:
            continue
        lead = text[max(name.start() - _REACH, 0) : name.start()].rpartition("\n")[2]
        rest = text[name.end() : name.end() + _REACH]
        words = _WORD.findall(_TOKEN.sub(" ", lead))
        is_markup = all(word.lower() in _MARKUP_WORDS or word.isupper() for word in words)
        is_labelled = is_markup and (bool(words) or _TOKEN.search(lead) is not None)
        if fenced:  # it may be ordinary code
            stands_out = is_labelled and name[0] == spec.name
        elif "_" not in name[0]:  # it may be an ordinary word
            stands_out = is_labelled and re.search("(?i)tool|call", lead) is not None
        elif is_markup:
            is_item = not words and (lead.startswith("    ") or re.match(r"\s*[-*#|+]", lead))
            is_code = not words and rest.startswith("(") and name[0] != spec.name
            is_sentence = rest.partition("\n")[0].rstrip().endswith((".", "。"))
            stands_out = not (is_item or is_code or is_sentence)
        else:  # after a sentence, on the line that ends the reply
            opens = lead.rstrip("\"' ").endswith((":", "=", "[", ">", "{"))
            stands_out = opens and ends_in_markup and name.start() > last_line
        if stands_out and _gives_parameter(rest, spec):
            yield spec.name


def _gives_parameter(rest: str, spec: ToolSpec) -> bool:
    rest = _TOKEN.sub("|", rest)
    for word in re.finditer(r"\w+", rest):
        if spec.parameter(word[0]):
            is_option = rest[: word.start()].endswith("--")
            has_value = _VALUE.match(rest, word.end()) and not _TYPE.match(rest, word.end())
            if is_option or has_value:
                return True
        is_markup = all(part in _MARKUP_WORDS for part in _WORD.findall(word[0].lower()))
        if not is_markup and not word[0].isdecimal():
            return False
    return False
