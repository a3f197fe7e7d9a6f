import re

from workbench.code import references, syntax
from workbench.dialects.spec import Parameter, ToolSpec
from workbench.problem import Problem
from workbench.tools.tool import Arguments, Result, Tool, ToolAccess, within
from workbench.workspace.search import FileSearch

MAX_LINES = 100


def plan(arguments: Arguments, access: ToolAccess) -> Result:
    # Of `Cart.total()` or `cart::total`, only the last name can be looked for.
    names = re.findall(r"\w+", arguments["symbol"].partition("(")[0])
    if not names:
        raise Problem("symbol must be a name, such as that of a function or class.")
    name = names[-1]
    search = FileSearch(
        access.workspace, access.workspace.admit(arguments.get("path") or "."), name
    )
    definitions, uses, elsewhere = list[str](), list[str](), list[str]()
    for path, text in search.texts():
        if name not in text:
            continue
        lines, outline = text.split("\n"), syntax.definitions(path, text)
        for number in references.lines(path, text, name):
            line = lines[number - 1].strip()
            around = [d for d in outline if number - 1 in d.lines]
            if around and around[-1].name == name and line.startswith(around[-1].heading):
                definitions.append(f"{path}:{number}: (defined) {line[:200]}")
            else:
                place = f"(in {'.'.join(d.name for d in around)}) " if around else ""
                kind = uses if syntax.has_grammar(path) else elsewhere
                kind.append(f"{path}:{number}: {place}{line[:200]}")
    found = definitions + uses + elsewhere
    shown = within(found[:MAX_LINES], access.limit - 600)
    if len(shown) < len(found):
        shown.append(f"({len(found) - len(shown):,} more are not shown. Give a path.)")
    return Result(
        "\n".join(filter(None, [*(shown or [f"No code names {name}."]), *search.notes()]))
    )


TOOL = Tool(
    ToolSpec(
        "find_references",
        "Find a name's uses.",
        (Parameter("symbol"), Parameter("path", required=False)),
        synonyms="find_usages find_symbol list_code_usages",
        listed=False,
    ),
    plan,
    "read",
)
