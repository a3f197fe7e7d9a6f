"""A plain code block that is clearly meant for one file becomes a call."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from msgspec.structs import replace

from workbench.code import grafts, syntax
from workbench.context import task_names
from workbench.dialects.markers import rearmed
from workbench.dialects.spec import Call
from workbench.events import Reply, new_id
from workbench.problem import Problem
from workbench.session.conversation import Conversation
from workbench.workspace import textfile

_LABEL = re.compile(
    r"[\W\d_]*(?:(?:file(?:name)?|path)\W+)?(\S+?)[\s*`:：'\"）)>-]*", re.IGNORECASE
)
_COMMENT = re.compile(
    r"\s*(?:#|//|--|/\*|<!--)\s*(?:file(?:name)?: *)?(\S+)\s*(?:\*/|-->)?\s*", re.I
)
_SHOWS_ONLY = re.compile(
    r"\b(example|e\.g|usage|output|prints?|run|currently|original|before|such as|(could"
    r"|might|can) )"
    r"|例|実行|出力",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class _Block:
    language: str
    info: str
    lead: str  # the line of prose above it
    code: str
    lines: range


def as_calls(conversation: Conversation, reply: Reply) -> Reply:
    """The reply with those blocks turned into calls. It must hold no call yet."""
    task = conversation.history.task_text
    if (
        "```" not in reply.prose
        or conversation.planning
        or not conversation.model.profile.uses("code_blocks")
        or task_names.only_asks(conversation.history.messages[-1].text)
    ):
        return reply
    lines = reply.prose.split("\n")
    blocks = _blocks(lines)
    labelled = {block: name for block in blocks if (name := _label(block))}
    shown = [n for a in conversation.history.messages[-1].attachments for n in a.seen]
    meant = labelled or _by_task(conversation, blocks, [*task_names.file_names(task), *shown])
    names = list(meant.values())
    parts: list[str | Call] = []
    at = 0
    for block, name in meant.items():
        if names.count(name) == 1 and (call := _call(conversation, name, block.code)):
            parts += ["\n".join(lines[at : block.lines.start]) + "\n", call]
            at = block.lines.stop
    return replace(reply, parts=(*parts, "\n".join(lines[at:]))) if parts else reply


def _blocks(lines: list[str]) -> list[_Block]:
    """The closed fences only, since an open one was cut off."""
    from markdown_it import MarkdownIt

    blocks = []
    for token in MarkdownIt("zero").enable(["fence", "list"]).parse("\n".join(lines)):
        if token.type == "fence" and token.map and token.content.strip():
            first, stop = token.map
            if lines[stop - 1].strip().startswith(token.markup):
                lead = next(
                    (t for t in reversed(lines[max(first - 2, 0) : first]) if t.strip()), ""
                )
                language = re.split(r"[\s:]", token.info.strip().lower())[0]
                blocks.append(_Block(language, token.info, lead, token.content, range(first, stop)))
    return blocks


def _label(block: _Block) -> str:
    """The file that the reply itself gives for a block."""
    heading = _LABEL.fullmatch(block.lead[:300])
    comment = _COMMENT.fullmatch(block.code.partition("\n")[0][:300])
    sentence = block.lead.rstrip("* ").endswith((":", "：")) and not _SHOWS_ONLY.search(block.lead)
    for text in (
        block.info.replace(":", " "),
        block.lead if heading else "",
        comment[1] if comment else "",
        block.lead if sentence else "",
    ):
        names = task_names.file_names(text)
        if len(names) == 1 and _fits(block, names[0]):
            return names[0]
    return ""


def _by_task(
    conversation: Conversation, blocks: list[_Block], names: list[str]
) -> dict[_Block, str]:
    """Blocks for which the task leaves only one file."""
    meant = {}
    for block in blocks:
        fitting = [name for name in dict.fromkeys(names) if _fits(block, name)]
        if len(fitting) > 1:
            defining = [name for name in fitting if _defines_part_of(conversation, block, name)]
            new = [name for name in fitting if _text(conversation, name) is None]
            fitting = defining or new
        if len(fitting) == 1 and not _SHOWS_ONLY.search(block.lead):
            meant[block] = fitting[0]
    return meant


def _fits(block: _Block, name: str) -> bool:
    """`python app.py` in a shell block under the words "app.py" is no content for that file."""
    from pygments.lexers import get_all_lexers

    path = PurePosixPath(name)
    if re.match(rf"\s*(\$ )?([\w.]+ |\./)(-\S+ |\+x )*{re.escape(path.name)}\s", block.code):
        return False
    patterns = [
        p for _, aliases, ps, _ in get_all_lexers(False) if block.language in aliases for p in ps
    ]
    unspecific = not patterns or block.language in ("text", path.suffix[1:])
    return unspecific or any(path.match(pattern) for pattern in patterns)


def _defines_part_of(conversation: Conversation, block: _Block, name: str) -> bool:
    had = {d.name for d in syntax.definitions(name, _text(conversation, name) or "")}
    return any(d.name in had for d in syntax.definitions(name, block.code))


def _text(conversation: Conversation, name: str) -> str | None:
    with suppress(Problem, OSError):
        text = textfile.read(conversation.workspace, conversation.workspace.admit(name))
        return text and textfile.plain(text)
    return None


def _call(conversation: Conversation, name: str, code: str) -> Call | None:
    """Nothing for an excerpt whose place in the file is not plain."""
    old, code = _text(conversation, name), rearmed(code)
    if re.search(r"(?m)^<{5,} SEARCH", code):
        return Call(new_id(), "replace_in_file", {"path": name, "diff": code})
    if old and code.strip() in old:
        return None  # a quotation
    if not old or _is_whole(name, old, code):
        tool = "write_to_file"
    elif grafts.is_only_definitions(name, code):
        tool = "replace_definition"
    else:
        return None
    return Call(new_id(), tool, {"path": name, "content": code})


def _is_whole(name: str, old: str, code: str) -> bool:
    had = {d.name for d in syntax.definitions(name, old)}
    if had and grafts.is_only_definitions(name, code):
        kept = {d.name for d in syntax.definitions(name, code)}
        # Definitions alone stand for the file only if it has nothing else, and most are there.
        return grafts.is_only_definitions(name, old) and (
            had <= kept or len(had & kept) > 1 == len(had - kept)
        )
    before, after = ({t.strip() for t in text.split("\n") if t.strip()} for text in (old, code))
    return len(before) < 3 or (
        len(before & after) >= len(before) / 2 and len(after) >= len(before) * 0.7
    )
