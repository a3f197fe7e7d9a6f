from itertools import islice

from workbench.dialects.spec import Parameter, ToolSpec
from workbench.problem import Problem
from workbench.tools.tool import Arguments, Result, Tool, ToolAccess, within
from workbench.workspace.globs import Glob, entries
from workbench.workspace.tree import Walk

MAX_FILES = 200


def plan(arguments: Arguments, access: ToolAccess) -> Result:
    workspace = access.workspace
    folder = workspace.admit(arguments.get("path") or ".")
    if not workspace.locate(folder).is_dir():
        raise Problem(f"{folder} is not a folder. The project's top folder is '.'.")
    glob = Glob(arguments["pattern"].replace(f"{workspace.root}/", "./"), folder)
    walk = Walk(workspace, folder)
    found = list(
        islice((name for name, _ in entries(workspace, walk, glob, folder)), MAX_FILES + 1)
    )
    if not found:
        hint = "No file matches. * stands for any letters, as in *cart*.py."
        return Result(f"{hint}\n{walk.note()}".rstrip())
    shown = sorted(within(found[:MAX_FILES], access.limit - 100))
    if len(shown) < len(found):
        shown.append("(More files are not shown. Narrow the pattern.)")
    return Result("\n".join(shown))


TOOL = Tool(
    ToolSpec(
        "find_files",
        "Find files by glob.",
        (Parameter("pattern"), Parameter("path", required=False)),
        synonyms="glob find_file find_by_name file_search glob_file_search",
        listed=False,
    ),
    plan,
    "read",
)
