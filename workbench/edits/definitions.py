"""Putting whole definitions into a source file, each in place of its namesake."""

import re
import textwrap
from collections import Counter

from workbench.code import syntax
from workbench.code.syntax import Definition
from workbench.edits import indents, snippets
from workbench.problem import Problem

_SECTION = re.compile(r"\s*(public|protected|private)\s*:?\s*")  # of a class in C++ or Ruby
_DOCSTRING = re.compile(r"(?ms)^\s*(\"{3}|'{3}).*?\1")
_OVERLOADING = (".java", ".cs", ".kt", ".kts", ".swift", ".h", ".hh", ".hpp", ".cc", ".cpp", ".cxx")
_TRAILER = ("if __name__", "module.exports")
# Syntax that only a method has. In Python, Rust and C++ a method looks like a function.
_METHODS = {
    "method_definition", "method_declaration", "constructor_declaration", "field_definition",
    "public_field_definition",
}  # fmt: skip
_RECEIVER = re.compile(r"\b(?:def|fn) \w+[^(]*\(\s*(?:&\s*(?:'\w+ )?)?(?:mut )?(self|cls)\b")
_ONLY_IN_A_CLASS = re.compile(
    r"(?m)^\s*@(staticmethod|classmethod|[\w.]*(property|abstractmethod|\.setter|\.deleter))\b"
    r"|\bfn .*\bSelf\b"
)
# What sets namesakes apart for good: a Go receiver's type, an impl's trait, a setter from a getter.
_ROLE = re.compile(
    r"(?m)^func \((?:\w+ +)?\*?(\w+)|^\s*(?:unsafe )?(impl)\b(?:<.*?>)?\s*(.+ for )?"
    r"|^\s*@\w+\.(setter|deleter)|^\s*(?:\w+ )*(set) [#\w]+\(\w+[,:)]"
    r"|^\s*(?:\w+ )*(extension) [\w.]+([^{]*[^{\s])?|^\s*def (self)\."
)


def graft(path: str, text: str, code: str) -> str:
    """`text` and `code` have LF line ends. Imports in `code` are added where they are missing."""
    # Where a grammar has gaps, a file that it cannot read may have an outline that is wrong.
    if not syntax.can_check(path) and not syntax.parses(path, text):
        raise Problem(f"Definitions cannot be replaced in {path}. Use replace_in_file.")
    new_lines, new, loose = snippets.split(path, code)
    if (not new or loose) and (fault := snippets.fault(path, code)):
        raise Problem(f"content does not parse ({fault}). Send whole definitions, corrected.")
    if not new or loose:
        raise Problem(
            "content must hold whole functions or classes, and nothing but imports besides. "
            "For other lines, use replace_in_file."
        )
    for definition in new:
        indented = code.split("\n")[definition.lines.start].startswith((" ", "\t"))
        text = _put(path, text, definition, new_lines, indented, _is_overloaded(definition, new))
    lines = text.split("\n")
    inside = {at for definition in new for at in definition.lines}
    imports = [
        line
        for at, line in enumerate(new_lines)
        if at not in inside and snippets.is_import(line) and line not in lines
    ]
    return snippets.with_imports(path, text, imports)


def members_left_out(path: str, text: str, code: str) -> list[str]:
    """The members that `text` has in the classes of `code`, and that `code` does not give."""
    given = snippets.outline(path, textwrap.dedent(code))
    classes, names = {d.owner for d in given if d.owner}, {d.name for d in given}
    found = syntax.definitions(path, text)
    return [d.name for d in found if d.owner in classes and d.name not in names]


def _is_overloaded(definition: Definition, among: list[Definition]) -> bool:
    return sum(other.name == definition.name for other in among) > 1


def _put(
    path: str, text: str, new: Definition, new_lines: list[str], indented: bool, overloaded: bool
) -> str:
    start = _documented_from(new, new_lines)
    lines, code = text.split("\n"), new_lines[start : new.lines.stop]
    existing, head = syntax.definitions(path, text), _head(new, new_lines)
    peers = [d for d in existing if (d.kind in _METHODS) == (new.kind in _METHODS)]
    namesakes = [d for d in peers if d.name == new.name and _role(_head(d, lines)) == _role(head)]
    if new.kind in _METHODS:
        in_class = not path.endswith(".go")
    else:
        alike = {d.in_class for d in namesakes if _receiver(_head(d, lines)) == _receiver(head)}
        # Without a receiver to go by, the indent tells where all the functions are methods.
        is_plain = indented and not alike and not path.endswith((".py", ".pyi", ".rs"))
        functions = [d.in_class for d in existing if d.kind == new.kind]
        in_class = (is_plain and {*functions} == {True}) or _belongs_in_class(
            new.name, head, indented, alike, namesakes if alike else peers
        )
        namesakes = [d for d in namesakes if d.in_class == in_class]
    if new.kind == "impl_item" and len(namesakes) > 1:
        return _into_impls(path, text, new, new_lines, namesakes)
    namesakes = _overloads(path, new, namesakes, overloaded)
    if len(namesakes) > 1:
        owners = [*dict.fromkeys(d.owner for d in namesakes if d.in_class)]
        advice = f"Send it inside its class, one of: {', '.join(owners[:12])}."
        raise Problem(
            f"{path} defines {new.name} more than once. "
            + (advice if len(owners) > 1 else "Use replace_in_file.")
        )
    if not namesakes:
        return _append(path, lines, code, existing, in_class)
    old = namesakes[0]
    for other in existing:
        beside = other is not old and other.owner == old.owner
        shared = {other.lines[0], other.lines[-1]} & {old.lines[0], old.lines[-1]}
        if (beside and shared) or (
            other.name == old.owner != old.name and other.lines[0] in old.lines
        ):
            raise Problem(f"{new.name} shares a line with other code. Use replace_in_file.")
    return _replaced(path, text, old, new, new_lines)


def _replaced(path: str, text: str, old: Definition, new: Definition, new_lines: list[str]) -> str:
    if _leaves_out_members(path, text, old, new, new_lines):
        return _merged(path, text, old, new, new_lines)
    lines, start = text.split("\n"), _documented_from(new, new_lines)
    margin = indents.margin(new_lines[new.lines.start])
    code = [line.removeprefix(margin) for line in new_lines[start : new.lines.stop]]
    first = _documented_from(old, lines) if start < new.lines.start else old.lines.start
    own = [line for line in lines[first : old.lines.start] if _is_attribute(line)]
    if not any(map(_is_attribute, new_lines[start : new.lines.start])):
        code[new.lines.start - start : new.lines.start - start] = map(str.strip, own)
    lines[first : old.lines.stop] = _indented(code, lines[old.lines.start])
    return "\n".join(lines)


def _overloads(
    path: str, new: Definition, namesakes: list[Definition], with_others: bool
) -> list[Definition]:
    """Those with the same signature, or else all. One sent with other overloads is then new."""
    signature = new.heading.partition("{")[0].split()
    same = [d for d in namesakes if d.heading.partition("{")[0].split() == signature]
    return same if same or (with_others and path.endswith(_OVERLOADING)) else namesakes


def _is_attribute(line: str) -> bool:
    return line.lstrip().startswith("#[")


def _documented_from(definition: Definition, lines: list[str]) -> int:
    """The first of the doc comments and attributes that stand right above a definition."""
    first = definition.lines.start
    for at in reversed(range(first)):
        line = lines[at].lstrip()
        if line.startswith(("#[", "///", "/**", f"// {definition.name} ")):
            first = at
        elif not line.startswith(("*", "//")):
            break
    return first


def _members(path: str, text: str, holder: Definition) -> list[Definition]:
    inside = (
        d for d in snippets.outline(path, text) if d.lines.start in holder.lines and d != holder
    )
    return [d for d in inside if d.owner == holder.name]


def _leaves_out_members(
    path: str, text: str, old: Definition, new: Definition, new_lines: list[str]
) -> bool:
    """A member whose body comes back under another name is renamed, and not left out.

    The fields and comments round the members are left out if none of them is given. A class that
    lacks only some is losing those.
    """
    had, has = _members(path, text, old), _members(path, "\n".join(new_lines), new)
    lines, names = text.split("\n"), {d.name for d in had}
    absent = Counter(d.name for d in had) - Counter(d.name for d in has)
    missing = Counter(snippets.nameless(d, lines) for d in had if d.name in absent)
    renamed = Counter(snippets.nameless(d, new_lines) for d in has if d.name not in names)
    lacks_fields = _fields(old, had, lines) and not _fields(new, has, new_lines)
    lacks_comments = _between(old, had, lines) and not _between(new, has, new_lines)
    is_bare = has and (lacks_fields or (lacks_comments and not absent))
    return bool(missing - renamed or is_bare)


def _own_lines(holder: Definition, members: list[Definition], lines: list[str]) -> list[str]:
    """The code of a class that is in none of its members: its heading, and fields and the like."""
    inside = {at for member in members for at in member.lines}
    others = _DOCSTRING.sub("", "\n".join(lines[at] for at in holder.lines if at not in inside))
    return [
        line
        for line in others.split("\n")
        if not line.lstrip().startswith(snippets.COMMENT) and not _SECTION.fullmatch(line)
        if line.strip(" \t{}.;…") not in ("", "pass", "end")
    ]


def _fields(holder: Definition, members: list[Definition], lines: list[str]) -> list[str]:
    margin = indents.margin(lines[holder.lines.start])
    return [line for line in _own_lines(holder, members, lines) if indents.margin(line) != margin]


def _between(holder: Definition, members: list[Definition], lines: list[str]) -> bool:
    """Whether a class holds fields or comments besides its members."""
    margin = indents.margin(lines[holder.lines.start])
    return any(
        indents.margin(lines[at]) != margin and lines[at].strip(" \t.…") not in ("", "pass")
        for at in holder.lines
        if not any(at in member.lines for member in members)
    )


def _into_impls(
    path: str, text: str, new: Definition, new_lines: list[str], impls: list[Definition]
) -> str:
    """Rust allows a type several impl blocks, so find the one that has the members that came."""
    names = {d.name for d in _members(path, "\n".join(new_lines), new)}
    having = [d for d in impls if names & {member.name for member in _members(path, text, d)}]
    if len(having) > 1:
        raise Problem(f"These belong to different impl blocks of {new.name}. Send each alone.")
    return _merged(path, text, (having or impls)[0], new, new_lines)


def _merged(path: str, text: str, old: Definition, new: Definition, new_lines: list[str]) -> str:
    """`text` with the members and fields of `new` added to `old`, or put for their namesakes."""
    lines, members = text.split("\n"), _members(path, "\n".join(new_lines), new)
    whole = "\n".join(lines[old.lines.start : old.lines.stop])
    for member in members:
        if member.lines.start == new.lines.start:
            raise Problem(f"Give {member.name} lines of its own, or use replace_in_file.")
        whole = _with_member(path, whole, member, new_lines, _is_overloaded(member, members))
    merged = whole.split("\n")
    for line in _own_lines(new, members, new_lines):
        _with_line(path, merged, line, is_heading=line.strip() == new.heading)
    lines[old.lines.start : old.lines.stop] = merged
    if not snippets.parses(path, "\n".join(lines)) and snippets.parses(path, text):
        raise Problem(f"This does not fit into {old.name}. Use replace_in_file.")
    return "\n".join(lines)


def _with_member(
    path: str, holder: str, member: Definition, new_lines: list[str], overloaded: bool
) -> str:
    """`holder` is the text of one class. It gains the member, or has it replaced."""
    lines, (outer, *_) = holder.split("\n"), snippets.outline(path, holder)
    own, head = _members(path, holder, outer), _head(member, new_lines)
    start = _documented_from(member, new_lines)
    code = textwrap.dedent("\n".join(new_lines[start : member.lines.stop])).split("\n")
    namesakes = [d for d in own if d.name == member.name and _role(_head(d, lines)) == _role(head)]
    namesakes = _overloads(path, member, namesakes, overloaded)
    if len(namesakes) > 1 or len(lines) == 1 or (own and own[0].lines.start == 0):
        raise Problem(f"It is not clear where {member.name} goes. Use replace_in_file.")
    if namesakes:
        return _replaced(path, holder, namesakes[0], member, new_lines)
    section = _section(new_lines[: member.lines.start])
    if peers := [d for d in own if _section(lines[: d.lines.start]) == section]:
        at, code = peers[-1].lines.stop, _indented(code, lines[peers[-1].lines.start])
    else:
        at = len(lines) if path.endswith((".py", ".pyi")) else len(lines) - 1
        inner = (t for t in lines if t.strip() and indents.margin(t) != indents.margin(lines[0]))
        usual = indents.margin(lines[0]) + "    "
        code = _indented(code, next((t for t in inner if not _SECTION.fullmatch(t)), usual))
        if _section(lines[:at]) != section:
            code.insert(
                0, indents.margin(lines[0]) + section + ("" if path.endswith(".rb") else ":")
            )
    lines[at:at] = ["", *code]
    return "\n".join(lines)


def _section(above: list[str]) -> str:
    labels = [found[1] for line in above if (found := _SECTION.fullmatch(line))]
    return labels[-1] if labels else "public"


def _with_line(path: str, lines: list[str], line: str, is_heading: bool) -> None:
    """Put a line that is no member, such as a field, into the lines of a class."""
    text = "\n".join(lines)
    outer, *_ = snippets.outline(path, text)
    members = _members(path, text, outer)
    loose = [at for at in range(len(lines)) if not any(at in d.lines for d in members)]
    heading = next(at for at in loose if lines[at].strip().startswith(outer.heading))
    if any(lines[at].strip() == line.strip() for at in loose):
        return
    if is_heading:  # A shorter heading only says which class is meant.
        if not set(re.findall(r"\w+", line)) <= set(re.findall(r"\w+", lines[heading])):
            lines[heading] = _indented([line.strip()], lines[heading])[0]
        return
    if line.lstrip().startswith("@") and not line[0].isspace():
        lines.insert(heading, _indented([line], lines[heading])[0])
        return
    field, first = line.partition("=")[0].strip(" \t;"), members[0]
    placed = _indented([line.strip()], lines[first.lines.start])
    for at in loose:
        if lines[at].partition("=")[0].strip(" \t;") == field:
            lines[at : at + 1] = placed if "=" in line else [lines[at]]
            return
    above = range(heading, _documented_from(first, lines))
    lines[max(at for at in above if lines[at].strip()) + 1 : 0] = placed


def _belongs_in_class(
    name: str, head: str, indented: bool, alike: set[bool], rivals: list[Definition]
) -> bool:
    """`alike` has `in_class` of each namesake that takes the same receiver, or likewise none."""
    receiver = _receiver(head)
    if _ONLY_IN_A_CLASS.search(head) or (indented and (receiver or True in alike)):
        return True
    if receiver and len(alike) == 1:
        return True in alike
    if receiver == "self" and not alike:
        return True
    if indented:
        doubtful = any(d.in_class for d in rivals)
    else:
        doubtful = True in alike and bool(receiver or False not in alike)
    if doubtful:
        raise Problem(
            f"It is not clear whether {name} belongs in a class. Indent it as it must stand in "
            "the file, or use replace_in_file."
        )
    return False


def _head(definition: Definition, lines: list[str]) -> str:
    """Its decorators and heading, and the next line where the parameters start only there."""
    own = lines[definition.lines.start : definition.lines.stop]
    at = next((n for n, line in enumerate(own) if line.strip().startswith(definition.heading)), 0)
    return "\n".join(own[: at + 2 if definition.heading.endswith("(") else at + 1])


def _receiver(head: str) -> str:
    match = _RECEIVER.search(head)
    return match[1] if match else ""


def _role(head: str) -> tuple[str, ...]:
    match = _ROLE.search(head)
    return match.groups("") if match else ()


def _append(
    path: str, lines: list[str], code: list[str], existing: list[Definition], in_class: bool
) -> str:
    neighbours = [d for d in existing if (d.in_class if in_class else not d.owner)]
    if in_class and len({d.owner for d in neighbours}) != 1:
        raise Problem("It is not clear which class this method belongs to. Use replace_in_file.")
    if neighbours:
        members = reversed(neighbours) if in_class else ()
        public = (d for d in members if _section(lines[: d.lines.start]) == "public")
        last = next(public, neighbours[-1]).lines
        at, code = last.stop, _indented(code, lines[last.start])
    else:
        end = len(lines) if lines[-1] else len(lines) - 1
        at = next((n for n, line in enumerate(lines) if line.startswith(_TRAILER)), end)
    gap = ["", ""] if path.endswith(".py") and not in_class else [""]
    lines[at:at] = gap + code if at else code
    return "\n".join(lines)


def _indented(code: list[str], like: str) -> list[str]:
    return [indents.margin(like) + line if line.strip() else line for line in code]
