from contextlib import suppress

from workbench.dialects.spec import Parameter, ToolSpec
from workbench.problem import Problem
from workbench.tools.read_file import existing
from workbench.tools.tool import Arguments, Result, Tool, View, within
from workbench.workspace import syntax, textfile
from workbench.workspace.paths import is_secret
from workbench.workspace.tree import Walk

LANGUAGES = "Python, JavaScript, TypeScript, Java, Go, Rust, C and C++"


def plan(arguments: Arguments, view: View) -> Result:
    start = view.workspace.admit(arguments["path"] or ".")
    lines: list[str] = []
    if (view.workspace.root / start).is_dir():
        for name in filter(syntax.has_grammar, Walk(view.workspace, start).files()):
            with suppress(Problem, OSError):
                lines += _of_file(view, view.workspace.admit(name))
            if sum(map(len, lines)) > view.limit:
                break
    else:
        lines = _of_file(view, start)
    shown = within(lines, view.limit - 100)
    more = ["(More are not shown. Ask for one file or folder.)"] * (len(shown) < len(lines))
    return Result("\n".join(shown + more) or f"No definitions found. This reads {LANGUAGES}.")


def _of_file(view: View, name: str) -> list[str]:
    found = [] if is_secret(name) else outline(name, existing(view, name))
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
    ),
    plan,
    "read",
)
