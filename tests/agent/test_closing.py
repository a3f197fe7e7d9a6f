"""A model that stops with nothing changed is asked what it meant, and its code is not lost."""

import pytest

from tests.calls import KILN, block, call, edit, fenced, finish, read, write
from tests.sealing import FIXED, UNITTEST, WRONG, lay_out
from tests.stand_in import MODEL, Reply
from workbench import events
from workbench.models import profiles
from workbench.review.permissions import Decision

COOL = fenced("def cool():\n    return 3\n")
GOES_ON = {"next": "continue"}


def options(server, key="block_1"):
    return server.questions[-1]["format"]["properties"][key]["enum"]


@pytest.mark.parametrize("abilities", [("completion",), ("completion", "tools")], ids=len)
async def test_it_is_asked_once_on_the_cached_prompt_while_the_user_reads(agent, server, abilities):
    server.models[MODEL].abilities, shown = abilities, []
    server.answers = [Reply('{"next": "answer"}', before=lambda: shown.extend(agent.events))]
    server.play("It negates.")
    assert (await agent.do()).text == "It negates."
    (first,), (question,) = server.chats, server.questions
    assert question["messages"][: len(first["messages"])] == first["messages"]
    assert question.get("tools") == first.get("tools")
    assert any(isinstance(event, events.Reply) for event in shown)


async def test_next_i_will_is_followed_by_the_call(agent, server, project):
    server.answers = [GOES_ON]
    server.play("Next I will write it.", write("a.py", "a = 1\n"), "Written.")
    assert (await agent.do()).text == "Written." and "a.py" in project
    assert len(server.questions) == 1


async def test_promises_alone_are_no_success(agent, server):
    server.answers = [GOES_ON] * 9
    server.play(*["Next I will write it."] * 9)
    ending = await agent.do()
    assert (ending.outcome, ending.answer) == ("failed", "Next I will write it.")
    assert len(server.chats) == 2


@pytest.mark.parametrize("stop", ["Next, the tax.", finish()])
async def test_an_open_item_brings_the_question_in_its_own_task_only(agent, server, stop):
    server.play(call("update_todo_list", todos="[x] total\n[ ] tax") + write("a", "1\n"), stop)
    await agent.do()
    assert "tax" in server.questions[0]["messages"][-1]["content"]
    assert "1 to-do item open: tax" in agent.notices
    server.play(write("b", "1\n"))
    await agent.do()
    assert len(server.questions) == 1


async def test_a_report_on_a_change_and_a_plan_bring_no_question(agent, server, project):
    server.play(write("a.py", "a = 1\n"), "Use it so, in b.py:\n" + fenced("import a\n"))
    await agent.do()
    agent.session.set_mode("plan")
    await agent.do()
    assert not server.questions and "b.py" not in project


@pytest.mark.parametrize(
    "reply",
    [
        "### `new.py`\n\n" + fenced("x = 1\n") + "Run it:\n" + fenced("python new.py\n", "sh"),
        "1. **File: new.py**\n\n   ```py\n   x = 1\n   ```\n",
        "Datei: new.py\n" + fenced("x = 1\n"),
        fenced("x = 1\n", "python:new.py"),
        fenced("new.py\nx = 1\n"),
    ],
)
async def test_a_block_goes_to_the_new_file_that_the_reply_names(agent, server, project, reply):
    server.answers = [{"block_1": "new.py"}]
    server.play(reply)
    ending = await agent.do("Build it.")
    assert project["new.py"] == "x = 1\n" and (ending.text, len(server.chats)) == (reply.strip(), 1)
    assert "was a code block" in agent.reviews[0].proposal.warnings[0]
    assert [read.call.id for read in agent.all(events.CallRead)] == [agent.reviews[0].call_id]


@pytest.mark.parametrize("answer", [{}, {"block_1": "other.py"}, Reply("Eh?"), Reply("[1]{")])
async def test_nothing_is_written_unless_the_model_picks_a_place(agent, server, project, answer):
    project["kiln.py"], server.answers = KILN, [answer]
    server.play(f"kiln.py:\n{COOL}")
    assert (await agent.do("Explain kiln.py")).outcome == "finished" and not agent.reviews
    assert ("did not say where" in agent.notices) == bool(answer)


async def test_a_block_that_names_no_file_may_go_to_any_that_was_shown(agent, server, project):
    project["kiln.py"], project["room.py"], project["notes.md"] = KILN, "import kiln\n", "Hot.\n"
    server.answers = [{"block_1": "room.py"}]
    server.play(fenced("def pair():\n    return 2\n") + "I added it.")
    await agent.do("@kiln.py @room.py @notes.md: add pair")
    assert {"kiln.py", "room.py"} < {*options(server)} and "notes.md" not in options(server)
    assert project["room.py"] == "import kiln\n\n\ndef pair():\n    return 2\n"


async def test_a_bare_method_goes_to_the_class_that_the_model_picks(agent, server, project):
    box = "class {}:\n    def size(self):\n        return {}\n"
    project["a.py"] = box.format("Oven", 1) + box.format("Kiln", 1)
    server.answers = [{"block_1": "class Kiln in a.py"}]
    server.play(fenced("def size(self):\n    return 2\n"))
    await agent.do("@a.py")
    assert options(server)[:2] == ["class Oven in a.py", "class Kiln in a.py"]
    assert project["a.py"] == box.format("Oven", 1) + box.format("Kiln", 2)


async def test_placed_code_stands_in_the_prompt_once_and_costs_no_tools(agent, server, project):
    server.models[MODEL].abilities = ("completion", "tools")
    project["kiln.py"], server.answers = KILN, [{"block_1": "kiln.py"}]
    server.play(COOL)
    await agent.do("Fix kiln.py.")
    await agent.do("Thanks.")
    assert project["kiln.py"] == KILN.replace("2", "3")
    assert str(server.chats[-1]["messages"]).count("return 3") == 1
    assert server.chats[-1]["tools"] and profiles.profile_of(MODEL) == profiles.Profile()


async def test_a_second_block_after_a_failed_check_is_placed_too(agent, server, project):
    lay_out(project)
    server.answers = [{"block_1": "calc.py"}] * 2
    server.play(*(fenced(code.partition("\n\n")[0] + "\n") for code in (WRONG, FIXED)))
    assert (await agent.do("@calc.py", test_command=UNITTEST)).outcome == "finished"
    assert project["calc.py"] == FIXED


async def test_a_block_after_a_refused_write_is_placed(agent, server, project):
    project["kiln.py"], server.answers = KILN, [{"block_1": "kiln.py"}]
    server.play(write("a", "1\n") + edit("kiln.py", "not there", "3"), COOL)
    await agent.do("Fix kiln.py.")
    assert project["kiln.py"] == KILN.replace("2", "3")


async def test_a_rejected_block_goes_back_with_the_reason(agent, server, project):
    project["kiln.py"], server.answers = KILN, [{"block_1": "kiln.py"}]
    agent.answers = [Decision(False, "Make it 4.")]
    server.play(COOL)
    await agent.do("Fix kiln.py.")
    assert "Make it 4." in server.last_said(1) and project["kiln.py"] == KILN


async def test_loose_lines_are_asked_for_as_an_edit_and_then_fail(agent, server, project):
    project["kiln.py"], server.answers = KILN, [{"block_1": "part of kiln.py"}] * 2
    server.play(*["Change the line to\n" + fenced("return 9\n")] * 2)
    ending = await agent.do("Fix kiln.py.")
    assert "replace_in_file" in server.last_said(1) and project["kiln.py"] == KILN
    assert ending.outcome == "failed" and "kiln.py is as it was" in ending.cause


async def test_one_whole_file_is_not_written_over_another(agent, server):
    server.answers = [{"block_1": "new.py", "block_2": "new.py"}]
    server.play(fenced("x = 1\n") + "or\n" + fenced("x = 2\n"))
    await agent.do("Create new.py.")
    assert not agent.reviews


@pytest.mark.parametrize("reply", [fenced("def heat():\n    return 1\n"), "```python\nx = 1\n"])
async def test_a_quotation_and_a_cut_off_block_have_no_place(agent, server, project, reply):
    project["kiln.py"] = KILN
    server.play(reply)
    await agent.do("Fix kiln.py.")
    assert list(server.questions[0]["format"]["properties"]) == ["next"]


@pytest.mark.parametrize(
    "reply",
    [
        fenced(f"a.py\n{block('a = 1', 'a = 2')}\nJustfile\n{block('b', 'c')}"),
        f"a.py\n{fenced(block('a = 1', 'a = 2'))}Justfile\n"
        + fenced(f"Justfile\n{block('b', 'c')}"),
    ],
)
async def test_search_markers_under_a_files_name_need_no_question(agent, server, project, reply):
    project["a.py"], project["Justfile"] = "a = 1\n", "b\n"
    server.play(reply)
    await agent.do()
    assert (project["a.py"], project["Justfile"], server.questions) == ("a = 2\n", "c\n", [])


@pytest.mark.parametrize(
    "reply",
    [
        fenced(block("b = 2", "b = 3"), ""),
        fenced("--- a/z.cfg\n+++ b/z.cfg\n@@ -1,2 +1,2 @@\n a = 1\n-b = 2\n+b = 3\n", "diff"),
        "In z.cfg:\n" + fenced(" a = 1\n-b = 2\n+b = 3\n", "diff"),
    ],
    ids=["nameless", "diff", "bare diff"],
)
async def test_a_diff_in_a_fence_may_be_a_change(agent, server, project, reply):
    project["z.cfg"], project["y.cfg"] = "a = 1\nb = 2\n", "c = 3\n"
    server.answers = [{"block_1": "z.cfg"}]
    server.play(reply)
    await agent.do("@y.cfg @z.cfg")
    assert project["z.cfg"] == "a = 1\nb = 3\n"


@pytest.mark.parametrize("lead", ["", "kiln.py:\n", "Here is `oven/kiln.py` as it should be:\n"])
async def test_a_short_name_stands_for_the_file_that_was_shown(agent, server, project, lead):
    project["src/oven/kiln.py"] = KILN
    server.play(lead + COOL)
    await agent.do("Fix kiln.py.")
    assert options(server) == ["src/oven/kiln.py", "all of src/oven/kiln.py", "none"]


async def test_no_place_lies_outside_the_project_or_in_a_secret_file(agent, server, project):
    project[".env"] = "A=1\n"
    server.play("../up.txt, /etc/x.txt, .git/y.txt or `.env`:\n" + fenced("A=1\n", ""))
    await agent.do()
    assert list(server.questions[0]["format"]["properties"]) == ["next"]


async def test_a_project_in_blocks_lands_whole(agent, server, project):
    files = {
        "src/main.c": "int main() {}\n",
        "Makefile": "all:\n\tcc src/main.c\n",
        "README.md": "# Demo\n\n```sh\nmake\n```\n\nLayout:\n```\nsrc\n```\n\nThe end.\n",
    }
    languages = zip(files.items(), ["c", "make", "markdown"], strict=True)
    server.play("".join(f"**{name}**\n{fenced(text, info)}" for (name, text), info in languages))
    server.answers = [{f"block_{n}": name for n, name in enumerate(files, 1)}]
    assert (await agent.do("Ein kleines Programm")).outcome == "finished"
    assert {name: project[name] for name in files} == files and len(server.chats) == 1


async def test_a_call_with_a_short_name_is_told_the_whole_one(agent, server, project):
    project["src/oven/kiln.py"] = KILN
    server.play(read("src/oven/kiln.py"), edit("kiln.py", "2", "3"))
    await agent.do()
    assert not agent.reviews and "Do you mean src/oven/kiln.py?" in server.last_said(2)


@pytest.mark.parametrize(
    ("name", "info"), [("App.tsx", "typescript"), ("App.js", "jsx"), ("a.h", "cpp")]
)
async def test_a_kindred_language_fits_the_file(agent, server, project, name, info):
    server.answers = [{"block_1": name}]
    server.play(f"**{name}**\n" + fenced("f();\n", info))
    await agent.do()
    assert project[name] == "f();\n"


async def test_code_that_moves_to_a_new_file_is_no_quotation(agent, server, project):
    project["kiln.py"], server.answers = KILN, [{"block_1": "cool.py"}]
    server.play("**cool.py**\n" + fenced("def cool():\n    return 2\n"))
    await agent.do("Split @kiln.py")
    assert project["cool.py"] == "def cool():\n    return 2\n"


async def test_a_diff_may_also_create_a_file(agent, server, project):
    project["a.txt"], server.answers = "1\n", [{"block_1": "a.txt", "block_2": "b.txt"}]
    edited = "--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-1\n+2\n"
    server.play(fenced(f"{edited}--- /dev/null\n+++ b/b.txt\n@@ -0,0 +1 @@\n+3\n", "diff"))
    await agent.do("@a.txt")
    assert (project["a.txt"], project["b.txt"]) == ("2\n", "3\n")
