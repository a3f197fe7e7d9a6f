"""Other agents' tools and misshapen content, from the reply to the files."""

import json

import pytest

from tests.calls import block, call, write
from tests.stand_in import Reply
from workbench.edits import search_replace

LOOM = "def warp():\n    return 1\n\n\ndef weft():\n    n = 2\n    return 1\n"
THREE = LOOM.replace("n = 2", "n = 3")
NOTES = "# Yarn\n\nwool\nflax\n"
FILES = {"loom.py": LOOM, "notes.md": NOTES}
HUNK = "@@\n-    n = 2\n+    n = 3\n"
NOTES_DIFF = "--- a/notes.md\n+++ b/notes.md\n@@ -3,2 +3,2 @@\n wool\n-flax\n+silk\n"
BEFORE_AND_AFTER = "<before>\nn = 2\n</before>\n<after>\nn = 3\n</after>\n"
TWO_PAIRS = "<old>wool</old><new><b></new><old>flax</old><new>x</new>\n"
SILK = {"notes.md": NOTES.replace("flax", "silk")}


def native(tool, **arguments):
    return Reply(calls=[(tool, arguments)])


def envelope(*sections):
    return f"*** Begin Patch\n{''.join(sections)}*** End Patch"


def content(path, text):
    return native("write_to_file", path=path, content=text)


def numbered(text, form="{} | {}", first=1):
    return "".join(form.format(*row) + "\n" for row in enumerate(text.splitlines(), first))


UPDATE = envelope("*** Update File: loom.py\n" + HUNK)
PAIRS = [{"old_string": "n = 2", "new_string": "n = 9"}, {"oldText": "9", "newText": "3"}]
TO_THREE = [
    call("replace_in_file", path="loom.py", diff=f"---\n+++\n\n{HUNK}"),
    native("Edit", file_path="loom.py", old_string="n = 2", new_string="n = 3"),
    native("edit", filePath="loom.py", oldString="2\n", newString="3\n", replaceAll=False),
    native("MultiEdit", file_path="loom.py", edits=PAIRS),
    native("edit_file", path="loom.py", edits=json.dumps(PAIRS)),
    native("edit", replacements=[{"filePath": "loom.py", **pair} for pair in PAIRS]),
    native("file_editor", command="str_replace", path="loom.py", old_str="2", new_str="3"),
    call("search_and_replace", path="loom.py", search="\n    n = 2\n", replace="\n    n = 3\n"),
    call("str_replace_editor", command="str_replace", path="loom.py", old_str="2", new_str="3"),
    native("edit_file", path="loom.py", edits=[{"before": "n = 2", "after": "n = 3"}]),
    native("edit_file", path="loom.py", edits=[{"from": "n = 2", "to": "n = 3"}]),
    native("edit_file", **{"path": "loom.py", "from": "n = 2", "to": "n = 3"}),
    call("edit_file", path="loom.py", edits='[{"old": """  n = 2\n""", "new": """  n = 3\n"""}]'),
    '<tool_call>{"name": "edit", "arguments": {"path": "loom.py", "edits": '
    "[{'old': '''n = 2''', 'new': '''n = 3'''}]}}</tool_call>",
    '<atem:function_calls>\n<atem:invoke name="edit">\n'
    '<atem:parameter name="path">loom.py</atem:parameter>\n'
    '<atem:parameter name="old">n = 2</atem:parameter>\n'
    '<atem:parameter name="new">n = 3</atem:parameter>\n</atem:invoke>\n</atem:function_calls>',
    native("run_bash", command=f"apply_patch <<'EOF'\n{UPDATE}\nEOF\n"),
    native("apply_patch", patchText=UPDATE),
    native("shell", command=["apply_patch", UPDATE]),
    native("container.exec", cmd=["bash", "-lc", f"apply_patch <<'EOF'\n{UPDATE}\nEOF\n"]),
    f"<apply_patch>\n{UPDATE}\n</apply_patch>",
    f"<|channel|>commentary to=functions.apply_patch<|message|>{UPDATE}",
    f"Changing it.\n{UPDATE}\n",
    call("replace_in_file", path="loom.py", diff=f"\n```diff\n{HUNK}```\n"),
    call("apply_diff", path="loom.py", diff=block(":start_line:9\n-------\nn = 2", "n = 3")),
    native("edit<|channel|>commentary", path="loom.py", diff=block("n = 2", "n = 3")),
]
LANDS = [
    (
        native("apply_patch", input=envelope(
            "*** Add File: new/a.txt\n+one\n+\n+-two\n", "*** Delete File: notes.md\n",
            "*** Update File: loom.py\n*** Move to: mill.py\n" + HUNK)),
        {"new/a.txt": "one\n\n-two\n", "notes.md": None, "loom.py": None, "mill.py": THREE},
    ),
    (
        native("apply_patch", patch="diff --git a/loom.py b/mill.py\nsimilarity index 100%\n"
            "rename from loom.py\nrename to mill.py\ndiff --git a/notes.md b/notes.md\n"
            f"index 1..2 100644\n{NOTES_DIFF}--- /dev/null\n+++ b/x\n@@ -0,0 +1 @@\n+x\n"
            "\\ No newline at end of file\n"),
        {"loom.py": None, "mill.py": LOOM, "x": "x", **SILK},
    ),
    (
        envelope("*** Update File: loom.py\n@@ def warp():\n-    return 1\n+    return 0\n"),
        {"loom.py": LOOM.replace("1", "0", 1)},
    ),
    (
        envelope("*** Update File: loom.py\n@@\n     return 1\n+# end\n*** End of File\n"),
        {"loom.py": LOOM + "# end\n"},
    ),
    (envelope("*** Delete File: notes.md\n*** Add File: notes.md\n+x\n"), {"notes.md": "x\n"}),
    (
        native("edit", path="loom.py", old_string="return 1", new_string="pass", replace_all=True),
        {"loom.py": LOOM.replace("return 1", "pass")},
    ),
    (
        native("edit", path="loom.py", old_string="n = 2", new_string="n = 2\n    m = n"),
        {"loom.py": LOOM.replace("n = 2", "n = 2\n    m = n")},
    ),
    (
        native("edit", path="notes.md", old_string="wool\n", new_string="=======\n"),
        {"notes.md": NOTES.replace("wool", "=======")},
    ),
    (native("edit", path="a.txt", old_string="", new_string="x\n"), {"a.txt": "x\n"}),
    (
        native("str_replace_editor", command="insert", path="notes.md", insert_line=3, new_str="x"),
        {"notes.md": NOTES.replace("wool", "wool\nx")},
    ),
    (call("replace_definition", path="notes.md", diff=block("flax", "silk")), SILK),
    (call("replace_definition", path="loom.py", diff=BEFORE_AND_AFTER), {"loom.py": THREE}),
    (call("replace_in_file", path="notes.md", diff=TWO_PAIRS), {"notes.md": "# Yarn\n\n<b>\nx\n"}),
    (native("shell", command=["touch", "a b;c"]), {"a b;c": ""}),
    (native("shell", command="mkdir d"), {}),
    (content("fix.patch", NOTES_DIFF), {"fix.patch": NOTES_DIFF}),
    (content("expected.txt", NOTES_DIFF), {"expected.txt": NOTES_DIFF}),
    (content("a.py", 'print("a\\nb\\n")'), {"a.py": 'print("a\\nb\\n")'}),
    (content("a.sh", "printf 'a\\n\\nb\\n'"), {"a.sh": "printf 'a\\n\\nb\\n'"}),
    (content("a.txt", "C:\\new\\notes"), {"a.txt": "C:\\new\\notes"}),
    (content("a.psv", "1 | wool\n2 | flax\n"), {"a.psv": "1 | wool\n2 | flax\n"}),
    (content("notes.md", numbered(NOTES)), {"notes.md": numbered(NOTES)}),
]  # fmt: skip
REPAIRED = [
    (content("loom.py", json.dumps(THREE)[1:-1]), {"loom.py": THREE}),
    (write("a.json", '{\\n  \\"a\\": \\"\\\\n\\"\\n}\n'), {"a.json": '{\n  "a": "\\n"\n}\n'}),
    (content("notes.md", NOTES_DIFF), SILK),
    (content("notes.md", block("flax", "silk")), SILK),
    (content("notes.md", numbered(SILK["notes.md"])), SILK),
    (content("new.py", numbered(LOOM, "{:6}\t{}")), {"new.py": LOOM}),
    (content("new.py", numbered(LOOM)), {"new.py": LOOM}),
    (native("edit", path="notes.md", old="3→wool\n4→flax", new="3→wool\nsilk"), SILK),
    (native("edit", path="notes.md", old="wool\\nflax", new="wool\\nsilk"), SILK),
    (native("edit", path="notes.md", diff=json.dumps(block("flax", "silk"))[1:-1]), SILK),
]
SENT_BACK = [
    (native("edit", path="loom.py", old_string="return 1", new_string="x"), "lines 2 and 7"),
    (native("edit", path="loom.py", old_string="n = 2"), "new_string"),
    (native("edit", path="loom.py", old_string="", new_string="x"), "empty"),
    (native("edit", path="loom.py", edits=[*PAIRS, {"old": "hemp", "new": ""}]), "Edit 3"),
    (native("edit", path="loom.py", edits=json.dumps(PAIRS)[:-9]), "valid JSON"),
    (native("edit", path="loom.py", edits=PAIRS, dryRun=True), "dry run"),
    (native("edit", path="loom.py", diff=NOTES_DIFF), "is for notes.md"),
    (native("write", path="notes.md", content="hemp\n", append=True), "cannot append"),
    (native("delete_file", path="loom.py", content="n = 9\n"), "not in the file"),
    (call("replace_in_file", path="loom.py", diff="<before>n = 2</before>\n"), "no SEARCH"),
    (native("delete_file", path="loom.py", to="weave"), "removes a whole file"),
    (native("str_replace_editor", command="undo_edit", path="loom.py"), "undo_edit"),
    (native("apply_patch", input=UPDATE.removesuffix("*** End Patch")), "End Patch"),
    (envelope("*** Add File: a\n+x\n*** Update File: notes.md\n" + HUNK), "No file of the patch"),
    (envelope("*** Add File: a\n+x\n*** Add File: ../b\n+x\n"), "No file of the patch"),
    (envelope("*** Update File: loom.py\n@@\n-    return 1\n+    pass\n"), "more than one"),
    (content("a.md", "# Yarn\\n\\nwool\\n"), "real line breaks"),
    (content("a.py", "# Yarn\\nwool = 1\\n"), "real line breaks"),
    (content("loom.py", NOTES_DIFF), "is a diff"),
    (content("notes.md", NOTES_DIFF.replace("wool", "hemp")), "not in the file"),
    (content("loom.py", numbered(THREE.partition("\n\n\n")[2], first=5)), "from line 5"),
    ("TOOL: write_to_file\npath: a\ncontent: x", "cannot be read"),
]


@pytest.fixture
def play(agent, server, project):
    async def changes(reply):
        for name, text in FILES.items():
            project[name] = text
        server.play(reply)
        await agent.do("Change @loom.py and @notes.md.")
        now = {n: data.decode() for n, (_, data) in project.state().items() if data is not False}
        return {name: now.get(name) for name in now | FILES if now.get(name) != FILES.get(name)}

    return changes


@pytest.mark.parametrize("reply", TO_THREE)
async def test_every_agents_edit_is_the_same_edit(play, reply):
    assert await play(reply) == {"loom.py": THREE}


@pytest.mark.parametrize(("reply", "changes"), LANDS)
async def test_a_correct_call_lands_as_written(play, agent, reply, changes):
    assert await play(reply) == changes
    assert set(agent.states) == {"done"}
    assert not any(getattr(review.proposal, "repairs", ()) for review in agent.reviews)


@pytest.mark.parametrize(("reply", "changes"), REPAIRED)
async def test_a_repair_is_named_in_the_review(play, agent, reply, changes):
    assert await play(reply) == changes
    assert agent.reviews[0].proposal.repairs


async def test_a_deletion_with_some_text_removes_that_alone_and_says_so(play, agent):
    warp = "def warp():\n    return 1\n"
    changes = await play(call("delete_file", path="loom.py", content=warp))
    assert changes == {"loom.py": LOOM.removeprefix(warp)}
    assert "only that is removed" in agent.reviews[0].proposal.warnings[0]


@pytest.mark.parametrize(("reply", "why"), SENT_BACK)
async def test_a_doubtful_call_changes_nothing_and_the_model_hears_why(play, server, reply, why):
    assert await play(reply) == {}
    assert why in server.sent()


async def test_an_unknown_argument_is_reported(play, server):
    assert await play(native("write", path="a", content="x", colour="red")) == {"a": "x"}
    assert "no parameter colour" in server.sent()


async def test_a_command_runs_in_the_folder_that_it_names(play, project):
    project["shed/keep"] = ""
    reply = native("shell", command=["sh", "-c", "true; touch a"], workdir="shed")
    assert await play(reply) == {"shed/keep": "", "shed/a": ""}


@pytest.mark.parametrize(
    "reply",
    [
        native("Read", file_path="loom.py", offset=5, limit=2),
        native("str_replace_editor", command="view", path="loom.py", view_range=[5, 6]),
        native("repo_browser.open_file", path="loom.py", line_start=5, line_end=6),
    ],
)
async def test_a_range_of_lines_is_read_in_any_spelling(play, agent, reply):
    await play(reply)
    assert agent.results[0].output.startswith("5| def weft():\n6|     n = 2\n\n[Lines 5-6")


async def test_glob_finds_files(play, agent):
    await play(native("Glob", pattern="**/*.py"))
    assert agent.results[0].output == "loom.py"


def test_every_match_is_counted_and_each_line_named_once():
    with pytest.raises(Exception, match="4 matches, on lines 2, 5 and 8"):
        search_replace.apply("\nf(x, x)\n\n\ng(x)\n\n\nh(x)\n", block("x", "y"))
