from itertools import pairwise

import pytest

from tests.aids.conftest import KILN, answer, last_said
from tests.calls import call, edit, finish, read, write
from tests.sealing import needs_a_seal
from tests.stand_in import MODEL
from workbench import events
from workbench.review.permissions import Decision

TASKS = [
    "Fix the bug but do not delete a.py",
    "a.py has a debug print. Remove it.",
    "Rename a.py, make a movie app",
    "What does a.py do?",
    "a.pyを削除しないで",
]


async def test_the_words_of_a_task_change_nothing_that_we_send(agent, server, project, small):
    project["a.py"], sent = KILN, set()
    session = await agent.open()
    for task in TASKS:
        server.chats.clear()
        server.play(write("a.py", KILN), "I did it.", "I did it.")
        await session.prompt(task)
        sent.add("".join(server.sent(n).replace(task, "TASK") for n in range(len(server.chats))))
        await session.load()
    assert len(sent) == 1 and "<delete_file>\n<path>a.py" not in sent.pop()


@pytest.mark.parametrize("wanted", ["b.py", "none"])
async def test_it_is_asked_for_what_it_left_out(agent, server, project, small, wanted):
    server.play(write("a.py", "a = 1\n") + finish(), answer(wanted), write("b.py", "b = 1\n"))
    assert (await agent.do("Erstelle a.py und b.py.")).outcome == "finished"
    assert ("b.py" in project) == (wanted == "b.py")


async def test_a_file_that_is_wanted_and_never_written_fails_the_task(agent, server, small):
    server.play(*["Done.", answer("notes.md")] * 3)
    ending = await agent.do("notes.md fehlt noch.")
    assert ending.outcome == "failed" and "has not written notes.md" in ending.text


async def test_a_file_that_a_task_names_is_not_missing_if_any_folder_has_it(agent, server, project):
    project["src/deep/App.java"] = project["my notes.txt"] = "x" * 50_000
    server.play(finish())
    ending = await agent.do("Is App.java, or my notes.txt, about Ember.js?")
    assert ending.outcome == "finished" and len(server.chats) == 1


@pytest.mark.parametrize(("wanted", "outcome"), [("change", "failed"), ("answer", "finished")])
@pytest.mark.parametrize("reply", ["Done.", "I made it hotter.\n\nDone."])
async def test_the_last_word_is_no_work(agent, server, project, small, reply, wanted, outcome):
    project["kiln.py"] = KILN
    server.play(*[reply, answer(wanted)] * 3)
    assert (await agent.do("Mach es heißer.")).outcome == outcome


@pytest.mark.parametrize("size", [10**9, 30 * 10**9])
async def test_a_futile_write_is_asked_for_again_a_bounded_number_of_times(
    agent, server, project, size
):
    server.models[MODEL].parameters = size
    project["kiln.py"] = KILN
    server.play(write("kiln.py", KILN) + finish(), *["I did it."] * 9)
    ending = await agent.do("Fix kiln.py.")
    assert len(server.chats) == 3
    assert size > 10**9 or server.sent(1).count("def cool") == 1
    assert last_said(server, 1).endswith("fix it in kiln.py.")
    assert ending.outcome == "failed" and "has not changed any file" in ending.text


async def test_coaching_never_argues_with_a_rejection(agent, server, small):
    agent.answers = [Decision(False)]
    server.play(write("a.py", "a = 1\n"))
    await agent.do("Create a.py.")
    assert len(server.chats) == 2 and not agent.all(events.Nudge)


@pytest.mark.parametrize("again", ["yes", "no"])
async def test_a_reason_may_ask_for_another_try(agent, server, small, again):
    agent.answers = [Decision(False, "Nenn es b.")]
    server.play(write("a.py", "a = 1\n"), "I will.", answer(again))
    await agent.do("Create a.py.")
    assert last_said(server, -1).endswith("write the corrected a.py.") == (again == "yes")


async def test_a_model_that_calls_well_is_told_once_of_a_missing_file(agent, server, project):
    server.play(write("a.py", "a = 1\n"), finish(), write("b.py", "b = 1\n"))
    assert (await agent.do("Create a.py and b.py.")).outcome == "finished"
    assert "There is no b.py" in last_said(server, 2) and len(server.chats) == 4


@pytest.mark.parametrize(
    ("first", "second", "fault"),
    [("a.py", "b.py", "it still uses old"), ("b.py", "a.py", "a.py has no new")],
)
async def test_the_other_side_of_a_broken_import_is_asked_for(
    agent, server, project, small, first, second, fault
):
    project["a.py"], project["b.py"] = "def old():\n    pass\n", "from a import old as f\r\n"
    server.play(*(write(n, project[n].replace("old", "new")) + finish() for n in (first, second)))
    assert (await agent.do("a.py, b.py: old → new")).outcome == "finished"
    assert len(server.chats) == 2 and f"b.py:1: {fault}" in last_said(server, 1)
    assert "from a import" not in last_said(server, 1)  # It has been shown already.


@needs_a_seal
@pytest.mark.parametrize("mode", ["review", "draft"])
@pytest.mark.parametrize("filler", [0, 900])
async def test_an_unseen_file_with_a_broken_import_goes_back_with_its_text(
    agent, server, project, small, mode, filler
):
    others = "".join(f"\n\ndef other_{n}():\n    return {n}\n" for n in range(filler))
    project["a.py"] = "def old():\n    pass\n"
    project["test_a.py"] = f"from a import old\n{others}\n\ndef test_it():\n    assert not old()\n"
    server.play(write("a.py", "def new():\n    pass\n") + finish())
    session = await agent.open()
    session.set_mode(mode)
    await session.prompt("Rename old in a.py.")
    said = last_said(server, 1)
    assert "assert not old()" not in server.sent(0) and len(said) < 6000
    assert "from a import old" in said and "assert not old()" in said


@pytest.mark.parametrize("size", [10**9, 30 * 10**9])
@pytest.mark.parametrize(
    ("ending", "defines", "uses"),
    [
        ("py", "def old():\n    pass\n", "from a import old\n"),
        ("ts", "export function old() {}\n", "import { old } from './a';\n"),
    ],
    ids=["py", "ts"],
)
async def test_an_import_left_broken_fails_the_task(
    agent, server, project, size, ending, defines, uses
):
    server.models[MODEL].parameters = size
    project[f"a.{ending}"], project[f"b.{ending}"] = defines, uses
    server.play(write(f"a.{ending}", defines.replace("old", "new")) + finish())
    result = await agent.do(f"Tidy up @a.{ending}")
    assert result.outcome == "failed" and "half done" in result.text
    assert f"it still uses old, which is no longer in a.{ending}" in server.sent()


@pytest.mark.parametrize("renamed", ["yes", "no"])
async def test_a_copy_may_have_been_meant_as_a_move(agent, server, project, small, renamed):
    project["a.py"] = "x = 1\n"
    server.play(write("b.py", "x = 1\n") + finish(), answer(renamed))
    await agent.do("a.py → b.py")
    assert last_said(server, -1).endswith("Delete a.py.") == (renamed == "yes")


@pytest.mark.parametrize(
    ("reply", "requests"),
    [
        (write("a.py", "a = 1\n") + "Done.", 1),
        (write("a.py", "a = 1\n") + "Done. Now the rest.", 2),
        (write("a.py", "a = (\n") + "Done.", 3),
        (write("a.py", "a = 1\n") + read("a.py") + "Done.", 2),
    ],
)
async def test_one_word_ends_a_task_after_writes_that_went_well(
    agent, server, small, reply, requests
):
    server.play(reply)
    assert (await agent.do("Create a.py.")).outcome == "finished"
    assert len(server.chats) == requests


LOG = "TypeError: no heat\n  at kiln.py:2"


async def test_a_later_log_follows_an_example_and_the_prompt_still_only_grows(
    agent, server, project, small
):
    project["kiln.py"] = KILN
    for _ in range(2):
        server.play(write("kiln.py", project["kiln.py"] + "# mended\n") + "Done.", "Gladly.")
        await agent.do(LOG)
        await agent.do("Thanks.")
    assert [server.sent(n).count("IndexError") for n in range(4)] == [0, 0, 1, 1]
    for earlier, later in pairwise(chat["messages"] for chat in server.chats):
        assert later[: len(earlier)] == earlier


@pytest.mark.parametrize("wanted", ["fix", "answer"])
async def test_mere_advice_on_a_log_is_followed_up(agent, server, project, small, wanted):
    project["kiln.py"], fixed = KILN, KILN.replace("1", "9")
    server.play("Return 9.", answer(wanted), write("kiln.py", fixed) + "Done.")
    assert (await agent.do(LOG)).outcome == "finished"
    assert project["kiln.py"] == (fixed if wanted == "fix" else KILN)


async def test_only_the_user_is_warned_of_a_removal_that_the_task_names(
    agent, server, project, small
):
    project["kiln.py"] = KILN
    server.play(write("kiln.py", KILN.replace("def cool():\n    return 2\n", "")) + "Done.")
    await agent.do("cool aus kiln.py entfernen.")
    assert agent.reviews[0].proposal.warnings == ("It loses these definitions: cool.",)
    assert len(server.chats) == 1 and "cool" not in project["kiln.py"]


@pytest.mark.parametrize("mends", [True, False])
async def test_giving_up_after_a_refused_edit_is_no_success(agent, server, project, small, mends):
    project["kiln.py"] = KILN
    second = edit("kiln.py", "2", "3") + finish() if mends else "No change was made."
    server.play(edit("kiln.py", "not there", "3"), "No change was made.", second, "None.")
    ending = await agent.do("Fix kiln.py.")
    assert "Nothing has changed yet" in last_said(server, 2)
    assert (ending.outcome, "3" in project["kiln.py"]) == ("finished" if mends else "failed", mends)


@pytest.mark.parametrize(
    "reply",
    [
        call("replace_definition", path="kiln.py", content="HEAT = 3\n"),
        call("replace_in_file", path="kiln.py", content="HEAT = 3\n"),
        call("replace_in_file", path="kiln.py", diff="HEAT = 3\n"),
    ],
)
async def test_a_guided_model_that_needs_a_diff_is_shown_one(agent, server, project, small, reply):
    project["kiln.py"] = KILN
    server.play(reply)
    await agent.do("Fix kiln.py.")
    assert "SEARCH" not in server.sent(0) and agent.results[0].output.count("<<<<<<< SEARCH") == 1


async def test_a_saved_file_does_not_hide_a_refused_one(agent, server, project, small):
    project["kiln.py"] = KILN
    server.play(edit("kiln.py", "not there", "3") + write("b.py", "b = 1\n"), "Done.")
    server.play(edit("kiln.py", "2", "3") + finish())
    assert (await agent.do("Fix kiln.py.")).outcome == "finished" and "3" in project["kiln.py"]
    assert "If the task is done" not in last_said(server, 1)
    assert "kiln.py is still as it was" in last_said(server, 2)


@pytest.mark.parametrize(
    "text",
    [f"# Le four.\n{KILN}", f'"""Der Ofen."""\n{KILN}', KILN.replace("return 1", "return  1")],
)
async def test_a_change_to_comments_or_layout_alone_is_a_change(
    agent, server, project, small, text
):
    project["kiln.py"] = KILN
    server.play(write("kiln.py", text) + "Done.")
    assert (await agent.do("Ändere kiln.py.")).outcome == "finished"
    assert project["kiln.py"] == text and len(server.chats) == 1


async def test_after_several_futile_files_none_is_singled_out(agent, server, project, small):
    project["kiln.py"] = project["oven.py"] = KILN
    server.play(write("kiln.py", KILN) + write("oven.py", KILN))
    await agent.do("Fix kiln.py or oven.py.")
    assert last_said(server, 1).endswith("fix it in the file that the task is about.")


async def test_a_made_up_path_is_told_the_files_that_were_shown(agent, server, project, small):
    project["kiln.py"], project["notes.md"] = KILN, "Hot.\n"
    server.play(call("replace_definition", path="Heat.py", content="def heat():\n    pass\n"))
    await agent.do("Fix kiln.py as notes.md says.")
    assert "does not exist. You were shown kiln.py. " in agent.results[0].output


@pytest.mark.parametrize(("name", "is_shown"), [("notes.md", True), ("long.py", False)])
async def test_a_diffs_form_is_shown_only_if_needed(agent, server, project, small, name, is_shown):
    project[name] = "".join(f"def f{n}():\n    return {n}\n\n\n" for n in range(400))
    server.play(call("replace_definition", path=name, content="def f7():\n    return 1 + 1\n"))
    await agent.do("Hello.")
    refusal = agent.results[0].output
    assert "replace_in_file" in refusal and ("<<<<<<< SEARCH" in refusal) == is_shown
