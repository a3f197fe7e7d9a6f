"""What can be told from the words of a message alone. Its guesses shape hints and proposals."""

import re
from dataclasses import dataclass
from typing import Literal

_FILE = re.compile(
    r"(?<![\w/.:-])(?:[\w.-]{1,80}/){0,20}"
    r"(?:[\w.-]{0,80}\.(?i:pyi?|[cm]?[jt]sx?|java|kt|scala|go|rs|[ch](?:pp)?|cc|cs|rb|php|pl|lua|r"
    r"|swift|dart|(?:ba|z)?sh|ps1|bat|sql|html?|s?css|vue|svelte|md|rst|txt|[ct]sv|json|ya?ml|toml"
    r"|ini|cfg|conf|xml|properties|gradle|env|(?:git|docker)ignore|editorconfig|tf|proto)"
    r"|Makefile|Dockerfile)(?![\w(/-]|\.\w)",
    re.ASCII,
)
_PRODUCT = re.compile(r"(?i)(node|vue|next|react|express|three|chart)\.js|\.\w{1,4}")
_QUESTION = re.compile(
    r"(?i)\W*(please )?((can|could|would) you )?(what|why|how|where|which|who|when (is|are|do)|is"
    r"|are|do (i|you|we)|does|explain|describe|summari[sz]e|review|show me|tell me"
    r"|give me an example)\b"
)
_JAPANESE_QUESTION = re.compile(r"なぜ|何|どう|説明|教えて|とは|見せて")
_ORDER = re.compile(
    r"(?i)([.?!,]|\band|\bthen)\s+(please |(can|could) you )?(fix|add|change|make|write|update)\b"
    r"|直して|作って"
)
_HANDS_OFF = re.compile(r"(?i)\b(do not|don't|without) (chang|edit|writ|touch|modify)\w* any")
_PROJECT = re.compile(
    r"(?i)\b(make|create|build|write)( me)? an? .{0,40}\b(app|application|project|website)\b"
    r"|アプリ.{0,10}作"
)
_LEAVE_IT = re.compile(
    r"(?i)\b(leave|stop|skip|cancel|never mind|not now|no need|wrong file|keep it|touch)\b"
    r"|\b(not|n't) (want|need|change (it|th))|やめ|不要"
)
_CLAUSE = re.compile(r"(?i)[,;!?\n]|\.\s| (?:and|then|but) |(?= (?:that|which|when|because) )")
_SUBORDINATE = re.compile(r"(?i)\s*(that|which|when|because) ")
_EDITS = re.compile(
    r"(?i)\b(add|append|bump|change|delete|drop|edit|fix|give|import|insert|make|move|needs?|put"
    r"|remove|rename|replace|set|switch|turn|update|use|take|get rid|implement|handle|support"
    r"|convert|allow|improve|increase|raise|lower|correct|sort|extend|enable|disable)\b"
)
_AS_SOURCE = re.compile(
    r"(?i)\b(like|of|from|using|reads?|writes|saves|loads?|runs?|opens?|on) (the |a )?\W?$"
)
_WHOLE_FILE = re.compile(
    r"(?i)\b(?:(rename|move)|delete|remove|rm|drop|get rid of) "
    r"(?:(?:the|file|old|unused|obsolete|stale|leftover|script|module|both) )*\W?$"
)
_DELETE_IT = re.compile(
    r"(?i)\b(delete|remove|get rid of) (it|(this|that|the) file)\W*(please)?\W*$"
)
_FOLDER = re.compile(r"to (?:the |a |new )*`?([\w./-]*\w)(?:/|`? (?:folder|directory))")
_KIND = r"(?:(?:the|function|method|class|variable|constant|helper|in \S+) )*"
_OLD_NAME, _NEW_NAME = rf"{_KIND}`?(\w{{2,}})[()`]* {_KIND}", r"`?(\w+)\b(?!\.\w)"
_RENAMES = (
    re.compile(rf"(?i)\b(?:rename|change the name of) {_OLD_NAME}(?:to|as|into|->|→) {_NEW_NAME}"),
    re.compile(
        rf"(?i)(?<![.\w]){_OLD_NAME}(?:should|must|needs to) be (?:named|renamed to) {_NEW_NAME}"
    ),
)
_RENAME_IT = re.compile(
    rf"(?i)\b(?:rename it to|(?:call|name) it(?= \S+ instead)|(?<=name[.,;] )call it) {_NEW_NAME}"
)
_CODE_WORD = re.compile(r"(?<![\w./])(\w+_\w+|[A-Za-z]+[A-Z]\w*|(?<=`)\w+|\w+(?=\())\b(?!\.\w)")
_IN_PART = re.compile(r"(?i)\b(keep|alias|deprecat\w+|only|except|not|inside|within)\b")
_ADDS = re.compile(r"(?i)\b(add|append|put|insert)\b")
_ALTERS = re.compile(r"(?i)\b(change|replace|remove|delete|drop|rewrite|fix|instead|shorten)\b")
_NO_WORK = re.compile(
    r"(?i)\W*(please )?(thanks?|ok(ay)?|good|great|hi|hello|run|execute|test|look|check|open|see"
    r"|read|list|find|search|count|compare)\b|(?s:.*)[?？]\s*$"
)
_NEW_FILE = re.compile(
    r"(?i)\b(write|create|make|need|want|build|add)( me)? (an? |some |new )*([\w+#-]+ ){0,2}"
    r"(script|program|file|module|page|tests?|app|tool)\b"
)

Action = Literal["edit", "create", "move", "delete", "project"]


@dataclass(frozen=True, slots=True)
class Target:
    name: str
    action: Action
    to: str = ""


def file_names(text: str) -> list[str]:
    """The words that look like files, whether or not they exist."""
    found = (name for name in _FILE.findall(text[:20_000]) if not _PRODUCT.fullmatch(name))
    return list(dict.fromkeys(name.removeprefix("./") for name in found))


def only_asks(text: str) -> bool:
    """The user wants an answer, so code in the reply is an illustration."""
    asks = _QUESTION.match(text) or _JAPANESE_QUESTION.search(text[:200])
    return bool((asks and not _ORDER.search(text)) or _HANDS_OFF.search(text))


def wants_change(text: str) -> bool:
    idle = _NO_WORK.match(text) and not _ORDER.search(text) and not _EDITS.search(text)
    return not idle and not only_asks(text)


def wants_new_file(text: str) -> bool:
    return bool(_NEW_FILE.search(text[:300])) or asks_for_a_project(text)


def mentions_tests(text: str) -> bool:
    return bool(re.search(r"\btests?\b", text))


def asks_for_a_project(text: str) -> bool:
    return bool(_PROJECT.search(text[:300])) and not file_names(text)


def declines(reason: str) -> bool:
    """A rejection that wants no second try."""
    return only_asks(reason) or bool(_LEAVE_IT.search(reason))


def only_adds(text: str) -> bool:
    return bool(_ADDS.search(text)) and not _ALTERS.search(text)


def only_adds_a_definition(text: str) -> bool:
    asked = re.search(r"(?i)\badd an? (\S+ ){0,2}(function|method|class)\b(?! (doc|comment))", text)
    return bool(asked) and len(_EDITS.findall(text)) == 1


def renaming(text: str) -> tuple[str, str] | None:
    """The old and the new name, if a symbol is to be renamed everywhere."""
    text = "" if _IN_PART.search(text) else text[:2000]
    for form in _RENAMES:
        if (found := form.search(text)) and found[1].lower() not in ("it", "this", "that", "they"):
            return found[1], found[2]
    if (found := _RENAME_IT.search(text)) and not wants_new_file(text) and not _ADDS.search(text):
        candidates = set(_CODE_WORD.findall(text[: found.start()]))
        if len(candidates) == 1 and ("name" in found[0].lower() or _CODE_WORD.match(found[1])):
            return candidates.pop(), found[1]
    return None


def targets(text: str, existing: set[str]) -> list[Target]:
    """The files that a message asks to have changed. `existing` holds those of its names."""
    found: dict[str, Target] = {}
    last: Target | None = None
    for clause in _CLAUSE.split(text[:2000]):
        for name in sorted(
            {*file_names(clause), *existing & set(clause.split())}, key=clause.index
        ):
            before, _, after = clause.partition(name)
            whole = _WHOLE_FILE.search(before)
            listed = last and last.action == "delete" and clause.strip(" .") == name
            meant = _DELETE_IT.search(text) and not re.search(r"\b(in|from|of) \W?$", before)
            tested = re.search(r"(?i)\btests?\b", before) and "test" not in name.lower()
            if name in existing and whole and whole[1]:
                last = Target(name, "move", _destination(name, after))
            elif name in existing and (whole or listed or (meant and not found)):
                last = Target(name, "delete")
            elif tested or _SUBORDINATE.match(clause) or _AS_SOURCE.search(before):
                continue
            elif name not in existing or _EDITS.search(clause):
                last = Target(name, "edit" if name in existing else "create")
            else:
                continue
            found.setdefault(name, last)
    moved_to = {target.to for target in found.values()}
    return [target for target in found.values() if target.name not in moved_to]


def _destination(name: str, words: str) -> str:
    if names := file_names(words):
        return names[0]
    folder = _FOLDER.search(words)
    return f"{folder[1]}/{name.rpartition('/')[2]}" if folder else ""
