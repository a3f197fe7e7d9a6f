from itertools import islice

from workbench.dialects.spec import Parameter, ToolSpec, is_true
from workbench.problem import Problem
from workbench.tools.tool import Arguments, Result, Tool, ToolAccess, within
from workbench.workspace.tree import Walk, leads_to_a_folder

MAX_ENTRIES = 300


def plan(arguments: Arguments, access: ToolAccess) -> Result:
    name = access.workspace.admit(arguments.get("path") or ".")
    if not access.workspace.locate(name).is_dir():
        raise Problem(f"{name} is not a folder. The project's top folder is '.'.")
    recursive = is_true(arguments, "recursive")
    walk = Walk(access.workspace, name, recursive=recursive)
    found = [
        f"{path}/" if leads_to_a_folder(entry) else path
        for path, entry in islice(walk, MAX_ENTRIES + 1)
    ]
    shown = sorted(within(found[:MAX_ENTRIES], access.limit - 400))
    if len(shown) < len(found):
        shown.append("(More entries are not shown. List one folder at a time.)")
    return Result("\n".join(filter(None, [*(shown or ["(empty folder)"]), walk.note()])))


TOOL = Tool(
    ToolSpec(
        "list_files",
        "List a folder.",
        (Parameter("path", required=False), Parameter("recursive", "boolean", required=False)),
        synonyms="list_dir list_directory ls",
        listed=False,
    ),
    plan,
    "read",
)
