"""The code blocks of a reply, and the places where each could go. The model picks among those."""

import dataclasses
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from workbench.code import syntax
from workbench.context import shown_files, task_names
from workbench.context.history import History
from workbench.context.mentions import readable
from workbench.dialects.markers import rearmed
from workbench.dialects.spec import Call
from workbench.edits import patches, snippets
from workbench.events import new_id
from workbench.problem import Problem
from workbench.tools import replace_definition
from workbench.tools.tool import ToolAccess
from workbench.workspace import textfile
from workbench.workspace.paths import ending_in

ORIGIN = "This was a code block in the reply, which the model meant for this file."
_MAX_BLOCKS, _MAX_FILES = 40, 12
_KIN = (syntax.SCRIPTS, syntax.C_FAMILY)  # Models name any language of a family for its files.
_NAMED_EDIT = re.compile(r"(?m)^[ \t#/*`]*(?:\w+: *)?([\w./-]+)[ \t*`:]*\n+(?=<{5,} SEARCH)")
_SEARCH = re.compile(r"(?m)^<{5,} SEARCH")
_MARKED_NAME = re.compile(r"(?m)(?:^|[`*#] ?)([\w./-]{1,200}\.[A-Za-z]\w*)(?=[`*:]|$)")


@dataclass(frozen=True, slots=True)
class Place:
    path: str
    call: Call | None  # None for loose lines, which have no certain place within the file


@dataclass(frozen=True, slots=True)
class Placeable:
    first_line: str
    places: dict[str, Place]  # by the words that the model picks
    explicit: Call | None = None  # SEARCH markers under a file's name can only mean that edit.


@dataclass(frozen=True, slots=True)
class _Block:
    language: str
    above: str  # the prose since the block before, with the fence's own line
    code: str
    name: str = ""  # the file that is named inside the fence

    @property
    def is_a_diff(self) -> bool:
        return self.language in ("diff", "patch", "udiff") and not _SEARCH.search(self.code)

    @property
    def is_an_edit(self) -> bool:
        return self.is_a_diff or _SEARCH.search(self.code) is not None


def placeable(text: str, history: History, access: ToolAccess) -> list[Placeable]:
    """The blocks that have somewhere to go, and quote no file. Call it in a thread."""
    if "```" not in text and "~~~" not in text:
        return []
    views, found = shown_files.current(history), []
    shown = [view.name for view in reversed(views)]
    shown_whole = {view.name for view in views if not view.part}
    for block in [part for fence in _fenced(text) for part in _by_file(fence)][:_MAX_BLOCKS]:
        first_line = block.code.strip().partition("\n")[0]
        named = [block.name] if block.name else _names_in(f"{block.above}\n{first_line}")[::-1]
        others = [] if block.name else [*task_names.file_names(history.task_text), *shown]
        files = _files([n for n in (*named, *others) if _fits(block, n)], history, access)
        is_labelled = block.name or (named and named[0] in block.above.strip().split("\n")[-1])
        # Under one file's name, the text of another is code that moves.
        sources = [name for name in files if is_labelled and name.endswith(named[0])] or files
        if not block.is_an_edit and any(block.code.strip() in (files[n] or "") for n in sources):
            continue
        places = {
            words: place
            for name, old in files.items()
            for words, place in _places(block, name, old, name in shown_whole, access)
        }
        if places:
            is_explicit = is_labelled and _SEARCH.search(block.code)
            first = next(iter(places.values()))
            is_its_file = is_explicit and first.path.endswith(named[0])
            found.append(Placeable(first_line, places, first.call if is_its_file else None))
    return found


def calls_for(places: list[Place]) -> tuple[list[Call], str]:
    """The calls for the chosen places, and a file that gets none though it was chosen.

    Of several blocks that each claim to be one whole file, none is written over another.
    """
    calls = [place.call for place in places if place.call]
    whole = [call.subject for call in calls if call.tool == "write_to_file"]
    calls = [c for c in calls if c.tool != "write_to_file" or whole.count(c.subject) == 1]
    written = {call.subject for call in calls}
    return calls, next((place.path for place in places if place.path not in written), "")


def _files(names: list[str], history: History, access: ToolAccess) -> dict[str, str | None]:
    """Each one's text, or None if it is new. Prose calls a file by the end of its path."""
    workspace, found = access.workspace, dict[str, str | None]()
    for written in dict.fromkeys(names):
        with suppress(Problem, OSError):
            name = workspace.admit(written)
            longer = [] if workspace.locate(name).exists() else ending_in(name, history.seen)
            for path in longer or [name]:
                text = readable(workspace, path)
                if text is not None or not workspace.locate(path).exists():
                    found[path] = text and textfile.plain(text)
        if len(found) >= _MAX_FILES:
            break
    return found


def _places(
    block: _Block, name: str, old: str | None, was_shown_whole: bool, access: ToolAccess
) -> Iterator[tuple[str, Place]]:
    def place(tool: str, **arguments: str) -> Place:
        return Place(name, Call(new_id(), tool, {"path": name, **arguments}, repair=ORIGIN))

    code = rearmed(block.code)
    if block.is_an_edit:
        has_no_header = block.is_a_diff and not patches.is_patch(code)
        if old is not None:
            yield name, place("replace_in_file", diff=f"@@\n{code}" if has_no_header else code)
        return
    if not old:
        yield name, place("write_to_file", content=code)
        return
    if not snippets.is_only_definitions(name, code):
        yield f"part of {name}", Place(name, None)
    elif classes := replace_definition.classes_to_choose_from(access, name, code):
        for owner in classes:
            call = place("replace_definition", content=code, class_name=owner)
            yield f"class {owner} in {name}", call
    else:
        yield name, place("replace_definition", content=code)
    if was_shown_whole:
        yield f"all of {name}", place("write_to_file", content=code)


def _names_in(text: str) -> list[str]:
    """The words that look like files, in their order."""
    text = text[-2000:].replace("```", " ").replace(":", ": ")
    return sorted({*task_names.labels(text), *_MARKED_NAME.findall(text)}, key=text.rfind)


def _fits(block: _Block, name: str) -> bool:
    """Whether the language after the fence is one that a file of this name holds."""
    from pygments.lexers import get_all_lexers

    path = PurePosixPath(name)
    patterns = [
        p for _, aliases, ps, _ in get_all_lexers(False) if block.language in aliases for p in ps
    ]
    is_open = block.is_an_edit or not patterns or block.language in ("text", path.suffix[1:])
    kin = [path.with_suffix(end) for ends in _KIN if path.suffix in ends for end in ends]
    return is_open or any(one.match(pattern) for one in (path, *kin) for pattern in patterns)


def _by_file(block: _Block) -> list[_Block]:
    """A file's name may be inside the fence: on its first line, above a SEARCH, or in a diff."""
    if block.is_a_diff and patches.is_patch(block.code):
        with suppress(Problem):
            files = patches.parse(block.code)
            if all(f.path and f.action != "delete" and f.to in ("", f.path) for f in files):
                return [
                    _Block("", block.above, f.added, f.path)
                    if f.action == "add"
                    else _Block(block.language, block.above, f.text, f.path)
                    for f in files
                ]
        return [] if "+++ " in block.code else [block]
    if (named := _NAMED_EDIT.split(block.code))[1:] and not named[0].strip():
        codes: dict[str, str] = {}
        for name, code in zip(named[1::2], named[2::2], strict=True):
            codes[name] = codes.get(name, "") + code
        return [dataclasses.replace(block, code=code, name=name) for name, code in codes.items()]
    first, _, rest = block.code.partition("\n")
    name = first.strip().removesuffix(":")
    is_a_label = task_names.labels(name) == [name] and _fits(block, name)
    # In a list of files, such as .gitignore, the first line is content.
    if is_a_label and rest.strip() and not set(_names_in(block.above)) - {name}:
        return [dataclasses.replace(block, code=rest, name=name)]
    return [block]


def _fenced(text: str) -> Iterator[_Block]:
    """The closed fences only, since an open one was cut off."""
    from markdown_it import MarkdownIt

    lines, done = _unnested(text.split("\n")), 0
    for token in MarkdownIt("zero").enable(["fence", "list"]).parse("\n".join(lines)):
        if token.type == "fence" and token.map and token.content.strip():
            first, stop = token.map
            if lines[stop - 1].strip().startswith(token.markup):
                language = re.split(r"[\s:]", token.info.strip().lower())[0]
                above = "\n".join(lines[done:first]).rstrip()
                yield _Block(language, f"{above} {token.info}", token.content)
            done = stop


def _unnested(lines: list[str]) -> list[str]:
    """Models fence a readme with the same marks as the blocks in it, which would cut it short."""
    lines, start, is_inside = [*lines, ""], None, False
    for at, line in enumerate(lines):
        if not (fence := re.fullmatch(r"\s*```([^`]*)", line)):
            continue
        # A bare fence opens a block if it follows a gap or a colon, and text follows it at once.
        opens = fence[1].strip() or (lines[at - 1].strip()[-1:] in ":" and lines[at + 1].strip())
        if start is None:
            start = at if re.match(r"(md|markdown)\b", fence[1]) else None
        elif is_inside or opens:
            is_inside = not is_inside
        else:
            for end in (start, at):
                lines[end] = lines[end].replace("```", "`" * 9)
            start = None
    return lines[:-1]
