from workbench.dialects.spec import Parameter, ToolSpec
from workbench.tools.tool import Arguments, Result, Tool, ToolAccess, within
from workbench.workspace.search import Search

MAX_MATCHES = 100


def plan(arguments: Arguments, access: ToolAccess) -> Result:
    folder = access.workspace.admit(arguments.get("path") or ".")
    search = Search(access.workspace, folder, arguments["regex"], arguments.get("file_pattern", ""))
    found = [f"{hit.path}:{hit.line}: {hit.text}" for hit in search.hits(MAX_MATCHES + 1)]
    shown = within(found[:MAX_MATCHES], access.limit - 600)
    if len(shown) < len(found):
        shown.append("(More matches are not shown. Narrow the search.)")
    return Result("\n".join(filter(None, [*(shown or ["No matches."]), *search.notes()])))


TOOL = Tool(
    ToolSpec(
        "search_files",
        "Find lines by regex.",
        (
            Parameter("path", required=False),
            Parameter("regex", "text"),
            Parameter("file_pattern", required=False),
        ),
        synonyms="grep grep_search search_code search_file",
    ),
    plan,
    "read",
)
