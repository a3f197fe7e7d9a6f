from contextlib import suppress

from workbench.code import syntax
from workbench.dialects.spec import Parameter, ToolSpec
from workbench.problem import Problem
from workbench.tools.read_file import existing
from workbench.tools.tool import Arguments, Result, Tool, ToolAccess, within
from workbench.workspace import textfile
from workbench.workspace.paths import is_secret
from workbench.workspace.tree import Walk

LANGUAGES = "Python, JavaScript, TypeScript, Java, Go, Rust, C and C++"


def plan(arguments: Arguments, access: ToolAccess) -> Result:
    start = access.workspace.admit(arguments["path"] or ".")
    lines: list[str] = []
    if access.workspace.locate(start).is_dir():
        for name in filter(syntax.has_grammar, Walk(access.workspace, start).files()):
            with suppress(Problem, OSError):
                lines += _of_file(access, access.workspace.admit(name))
            if sum(map(len, lines)) > access.limit:
                break
    else:
        lines = _of_file(access, start)
    shown = within(lines, access.limit - 100)
    if len(shown) < len(lines):
        shown.append("(More are not shown. Ask for one file or folder.)")
    return Result("\n".join(shown) or f"No definitions found. This reads {LANGUAGES}.")


def _of_file(access: ToolAccess, name: str) -> list[str]:
    found = [] if is_secret(name) else outline(name, existing(access, name))
    return [name, *found] if found else []


def outline(name: str, text: str) -> list[str]:
    return [
        f"{'    ' if d.owner else '  '}{d.lines.start + 1}-{d.lines.stop}: {d.heading}"
        for d in syntax.definitions(name, textfile.plain(text))
    ]


TOOL = Tool(
    ToolSpec(
        "list_code_definition_names",
        "Outline source files.",
        (Parameter("path"),),
        synonyms="list_code_definitions list_definitions",
        listed=False,
    ),
    plan,
    "read",
)
