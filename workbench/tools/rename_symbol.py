import re

from workbench.code import syntax
from workbench.dialects.spec import Parameter, ToolSpec
from workbench.problem import Problem
from workbench.review.proposals import Edit
from workbench.tools import new_content
from workbench.tools.read_file import existing
from workbench.tools.tool import Arguments, Result, Tool, ToolAccess
from workbench.workspace.search import FileSearch

MAX_FILES = 100


def plan(arguments: Arguments, access: ToolAccess) -> Edit | Result:
    old, new, workspace = arguments["symbol"], arguments["to"], access.workspace
    if not all(re.fullmatch(r"[\w$]+", name) for name in (old, new)):
        raise Problem("symbol and to must each be one bare name.")
    word = _whole(old)
    start = workspace.admit(arguments.get("path") or ".")
    if not workspace.locate(start).is_dir():
        before = existing(access, start)
        after, count = re.subn(word, new, before)
        if not count:
            raise Problem(f"{start} does not hold the name {old}.")
        edit = new_content.proposal(access, start, before, after)
        is_taken = re.search(_whole(new), before)
        return (
            edit.repaired(edit.after, f"{start} already has the name {new}.") if is_taken else edit
        )
    search = FileSearch(workspace, start, word)
    found = [name for name, text in search.texts() if re.search(word, text)]
    code = [name for name in found if syntax.has_grammar(name)]
    others = ", ".join([name for name in found if name not in code][:20])
    notes = [others and f"It is left as it is in {others}. Give one as the path to change it."]
    if not code or len(code) > MAX_FILES:
        many = f"Over {MAX_FILES} files name {old}. Give a folder as the path."
        raise Problem(f"{many if code else f'No code names {old}.'} {notes[0]}".strip())
    return Result(
        "\n".join(filter(None, ["Each file's result follows.", *notes, *search.notes()])),
        stands_for=tuple({"path": name, "symbol": old, "to": new} for name in code),
    )


def _whole(name: str) -> str:
    return rf"(?<![\w$]){re.escape(name)}(?![\w$])"


TOOL = Tool(
    ToolSpec(
        "rename_symbol",
        "Replace a whole word in all code.",
        (Parameter("symbol"), Parameter("to"), Parameter("path", required=False)),
        synonyms="rename_identifier",
    ),
    plan,
    "write",
)
