from collections.abc import Iterable

from workbench.dialects.spec import Parameter, ToolSpec, is_true
from workbench.tools import find_files, read_file
from workbench.tools.tool import Arguments, Result, Tool, ToolAccess, number, within
from workbench.workspace.search import FileSearch, Hit

MAX_MATCHES = 100
MAX_CONTEXT = 20


def plan(arguments: Arguments, access: ToolAccess) -> Result:
    path, around = arguments.get("path") or ".", number(arguments, "context_lines")
    if not arguments.get("regex"):
        return find_files.plan(
            {"path": path, "pattern": arguments.get("file_pattern") or "*"}, access
        )
    kept = read_file.kept_output(path, access)
    folder = access.workspace.admit(path if kept is None else ".")
    glob = arguments.get("file_pattern", "")
    search = FileSearch(
        access.workspace, folder, arguments["regex"], glob, min(around, MAX_CONTEXT)
    )
    files = search.by_file(MAX_MATCHES + 1, None if kept is None else [(path, kept)])
    total, limit = sum(map(len, files)), access.limit - 600
    if is_true(arguments, "files_only"):
        shown = within([hits[0].path for hits in files[:MAX_MATCHES]], limit)
        is_cut = len(shown) < len(files)
    else:
        shown, is_cut = _spread(files, limit)
    notes = [
        "(More matches are not shown. Narrow the search.)" * is_cut,
        f"(At most {MAX_CONTEXT} lines of context are shown.)" * (around > MAX_CONTEXT),
    ]
    lines = [*(shown or ["No matches."] * (not total)), *notes, *search.notes()]
    return Result("\n".join(filter(None, lines)), matches=min(total, MAX_MATCHES + 1))


def _spread(files: list[list[Hit]], limit: int) -> tuple[list[str], bool]:
    """The lines, and whether some are left out. Files take turns, so none crowds out another."""
    turns = sorted((at, number) for number, hits in enumerate(files) for at in range(len(hits)))
    count = MAX_MATCHES
    while True:
        found = _lines(files[n][at] for n, at in sorted(turn[::-1] for turn in turns[:count]))
        if (shown := within(found, limit)) == found or count == 1:
            return shown, shown != found or len(turns) > count
        count = count * 3 // 4 or 1


def _lines(hits: Iterable[Hit]) -> list[str]:
    """As grep has it: `:` marks a match, `-` a line near one, and `--` a gap."""
    rows: dict[tuple[str, int], str] = {}
    for hit in hits:
        if hit.near and rows and (hit.path, min(hit.line, hit.near[0][0]) - 1) not in rows:
            rows[hit.path, -hit.line] = "--"
        for line, text in sorted([*hit.near, (hit.line, hit.text)]):
            if line == hit.line:
                rows[hit.path, line] = f"{hit.path}:{line}: {text}"
            else:
                rows.setdefault((hit.path, line), f"{hit.path}-{line}- {text}")
    return list(rows.values())


TOOL = Tool(
    ToolSpec(
        "search_files",
        "Find lines, or files.",
        (
            Parameter("path", required=False),
            Parameter("regex", "text", required=False),
            Parameter("file_pattern", required=False),
            Parameter("context_lines", "integer", required=False, advanced=True),
            Parameter("files_only", "boolean", required=False, advanced=True),
        ),
        synonyms="grep grep_search search_code search_file",
    ),
    plan,
    "read",
)
