from workbench.dialects import bodies, loose_json
from workbench.dialects.spec import Parameter, ToolSpec, is_true
from workbench.edits import search_replace
from workbench.problem import Problem
from workbench.review.proposals import Edit
from workbench.tools import new_content
from workbench.tools.read_file import absent
from workbench.tools.tool import Arguments, Tool, ToolAccess


def plan(arguments: Arguments, access: ToolAccess) -> Edit:
    name = access.workspace.admit(arguments["path"])
    before, pairs = access.text(name), _pairs(arguments)
    creates = pairs and not pairs[0].old  # as other agents' edit tools do
    if before is None and not creates:
        raise absent(access, name, "Create it with write_to_file.")
    with new_content.hints_on_a_miss(name):
        if pairs:
            edited = search_replace.apply_pairs(before or "", pairs)
        elif "diff" in arguments:
            edited = search_replace.apply(
                before or "", arguments["diff"], is_true(arguments, "replace_all")
            )
        else:
            new_content.refuse_if_changed(access, name, before)  # only a number places it
            edited = _inserted(before or "", arguments)
    return new_content.proposal(access, name, before, edited.text, edited.repairs)


def _pairs(arguments: Arguments) -> list[search_replace.Pair]:
    """The old and new strings of the call: its own, or a list of them in `diff`."""
    diff, entries = arguments.get("diff", "").strip(), []
    if diff.startswith(("[", "{")) and "\n<<<<<<< SEARCH" not in diff:
        entries = _entries(diff)
    elif tagged := _tagged_entries(diff):
        entries = tagged
    elif diff and "old_string" in arguments:
        raise Problem("Give either diff, or old_string and new_string.")
    if "old_string" in arguments:
        entries.insert(0, dict(arguments))
    if not all("old_string" in entry and "new_string" in entry for entry in entries):
        raise Problem("Each edit needs both old_string and new_string, so nothing changed.")
    return [
        search_replace.Pair(
            e["old_string"], e["new_string"], is_true({**arguments, **e}, "replace_all")
        )
        for e in entries
    ]


def _entries(diff: str) -> list[dict[str, str]]:
    if (entries := loose_json.listed(diff)) is None:
        raise Problem("The list of edits is not whole, valid JSON, so nothing changed.")
    return [TOOL.spec.bind(entry)[0] if isinstance(entry, dict) else {} for entry in entries]


def _tagged_entries(diff: str) -> list[dict[str, str]]:
    """Pairs of elements, such as <before> and <after>, if the diff holds nothing else."""
    found, rest = bodies.elements(diff)
    entries = [
        TOOL.spec.bind({name: bodies.unframed(text) for name, text in found[at : at + 2]})[0]
        for at in range(0, len(found), 2)
    ]
    are_pairs = all(entry.keys() == {"old_string", "new_string"} for entry in entries)
    return entries if are_pairs and not rest.strip() else []


def _inserted(before: str, arguments: Arguments) -> search_replace.Edited:
    line = arguments.get("insert_line", "").strip()
    if not line.isdecimal() or len(line) > 9 or "new_string" not in arguments:
        raise Problem("To insert, give new_string, and the line before it as insert_line.")
    return search_replace.Edited(search_replace.insert(before, int(line), arguments["new_string"]))


TOOL = Tool(
    ToolSpec(
        "replace_in_file",
        "Edit a file. Quote only enough to be unique, even part of a line, in blocks of:\n"
        "<<<<<<< SEARCH\nold\n=======\nnew\n>>>>>>> REPLACE",
        (
            Parameter("path"),
            Parameter("diff", "text"),
            Parameter("replace_all", "boolean", required=False, advanced=True),
            Parameter("old_string", "text", required=False, listed=False, instead_of="diff"),
            Parameter("new_string", "text", required=False, listed=False),
            Parameter("insert_line", "integer", required=False, listed=False, instead_of="diff"),
        ),
        synonyms="edit_file apply_diff search_replace search_and_replace str_replace edit "
        "multi_edit replace replace_string_in_file multi_replace_string_in_file edit_block",
    ),
    plan,
    "write",
)
