import asyncio
import json
import os
import threading

import pytest
from msgspec.structs import replace

from tests.calls import call, command, edit, finish, read, write
from tests.conftest import until
from tests.stand_in import MODEL, Installed, Reply
from workbench import events
from workbench.models import profiles
from workbench.review.permissions import Decision

TWO_FUNCTIONS = "def warp():\n    return 1\n\n\ndef weft():\n    return 2\n"


async def test_a_write_lands_after_its_review_and_the_model_hears_of_it(agent, server, project):
    server.play(write("a.txt", "one\n") + edit("a.txt", "one", "two"), "Both done.")
    agent.answers = [lambda review: Decision("a.txt" not in project)]
    assert await agent.do() == events.TaskEnded("finished", "Both done.")
    assert project["a.txt"] == "two\n"
    assert agent.reviews[0].later[0][1].after == "two\n"
    assert "Saved a.txt." in server.sent()


@pytest.mark.parametrize(
    ("dialect", "limit"), [("cline", 4000), ("source", 4000), ("native", 6400)]
)
@pytest.mark.parametrize("parameters", [10**9, 10**10])
async def test_requests_start_small_and_only_grow_at_the_end(
    agent, server, project, dialect, limit, parameters
):
    server.models[MODEL].parameters = parameters
    project["a.py"] = TWO_FUNCTIONS
    server.play(read("a.py"), write("b.txt", "b\n"), "Done.", "Again.")
    await agent.do("Add a docstring to warp in a.py.", dialect=dialect)
    await agent.do("Thanks.")
    first = server.chats[0]
    assert len(json.dumps(first, separators=(",", ":"))) < limit
    assert ("tools" in first) == (dialect == "native")
    for earlier, later in zip(server.chats, server.chats[1:], strict=False):
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
        assert (later["options"]["num_ctx"], later["truncate"], later["shift"]) == (
            32768,
            False,
            False,
        )


async def test_history_carries_over_to_another_model_and_dialect(agent, server):
    server.models["tooled:latest"] = Installed(("completion", "tools"))
    server.play(write("a.txt", "hello\n"), "Done.")
    await agent.do()
    await agent.session.use("tooled")
    await agent.do("Go on.")
    made, result = server.chats[-1]["messages"][-4:-2]
    assert made["tool_calls"][0]["function"]["arguments"] == {"path": "a.txt", "content": "hello\n"}
    assert (result["role"], result["content"]) == ("tool", "Saved a.txt.")


async def test_after_a_rejection_only_writes_to_other_files_go_on(agent, server, project):
    server.play(
        write("a", "1\n")
        + edit("./a", "1", "2")
        + write("b", "1\n")
        + command("touch c")
        + finish()
    )
    agent.answers = [Decision(False, "Not that one")]
    await agent.do()
    assert agent.states == ["rejected", "skipped", "done", "skipped", "skipped"]
    assert list(project.state()) == ["b"]
    assert "Not that one" in server.sent()


async def test_the_model_is_told_what_the_user_made_of_a_proposal(agent, server, project):
    server.play(write("a.txt", "mine\n") + command("echo old") + finish())
    agent.answers = [
        lambda review: Decision(True, edited=replace(review.proposal, after="theirs\n")),
        lambda review: Decision(True, edited=replace(review.proposal, command="echo new")),
    ]
    await agent.do()
    assert project["a.txt"] == "theirs\n"
    assert "+theirs" in server.sent() and "echo new\nExit code 0.\nnew" in server.sent()


async def test_a_file_edited_since_it_was_read_is_not_overwritten(agent, server, project):
    project["a.txt"] = "old\n"
    by_hand = Reply(
        write("a.txt", "model\n"), before=lambda: project.__setitem__("a.txt", "user\n")
    )
    server.play(read("a.txt"), by_hand)
    await agent.do()
    assert project["a.txt"] == "user\n"
    assert "Read it again" in agent.results[1].output


@pytest.mark.parametrize(
    ("reply", "after", "reviews"),
    [
        (write("a.txt", "model\n"), "model\nuser\n", 2),
        (write("a.txt", "old\nmodel\n"), "old\nuser\n", 1),
        (edit("a.txt", "old", "new"), "new\nuser\n", 2),
        (call("delete_file", path="a.txt"), "old\nuser\n", 1),
    ],
)
async def test_an_edit_made_during_the_review_wins(agent, server, project, reply, after, reviews):
    project["a.txt"] = "old\n"
    server.play(reply)
    agent.answers = [lambda _: project.__setitem__("a.txt", "old\nuser\n") or Decision(True)]
    await agent.do("Change a.txt.")
    assert (project["a.txt"], len(agent.reviews)) == (after, reviews)


async def test_bom_line_ends_and_mode_survive_and_a_new_script_is_executable(
    agent, server, project
):
    project["a.sh"] = "\ufeffone\r\n"
    (project.root / "a.sh").chmod(0o750)
    server.play(write("a.sh", "one\ntwo\n") + write("b", "#!/bin/sh\n"))
    await agent.do()
    assert project.state()["a.sh"] == (0o100750, "\ufeffone\r\ntwo\r\n".encode())
    assert os.access(project.root / "b", os.X_OK) and agent.reviews[1].proposal.executable


@pytest.mark.parametrize(("encoding", "after"), [("utf-8", "八"), ("shift_jis", "九")])
async def test_the_encoding_setting_serves_shift_jis(agent, server, project, encoding, after):
    project["a.txt"] = "時間\n八\n".encode("shift_jis")
    server.play(edit("a.txt", "八", "九"))
    await agent.do(encoding=encoding)
    assert project.state()["a.txt"][1] == f"時間\n{after}\n".encode("shift_jis")
    assert agent.results[0].ok or "`encoding`" in agent.results[0].output


async def test_a_megabyte_can_be_written(agent, server, project):
    text = "".join(f"row {n} of the table\n" for n in range(50_000))
    server.letters_per_token = 4000
    server.play(write("big.txt", text))
    assert (await agent.do()).outcome == "finished"
    assert project["big.txt"] == text


async def test_a_reply_at_the_length_limit_keeps_its_finished_files(agent, server, project):
    server.play(
        Reply(write("a", "1\n") + write("b", "22222\n")[:-32], reason="length"), write("b", "2\n")
    )
    await agent.do()
    assert agent.states == ["done", "failed", "done"]
    assert "Go on with the rest" in server.sent(1)


async def test_an_invented_result_stops_the_reply_and_is_never_sent_back(agent, server, project):
    project["a"] = "real\n"
    server.play(Reply(read("a") + "[read_file for 'a'] Result:\nmade up\n", gate=threading.Event()))
    await agent.do()
    assert "real" in server.sent() and "made up" not in server.sent()


@pytest.mark.parametrize("content", ["def warp(:\n", "def warp():\n    return 3\n"])
async def test_a_doubtful_rewrite_goes_back_once_and_then_carries_a_warning(
    agent, server, project, content
):
    project["a.py"] = TWO_FUNCTIONS
    server.play(write("a.py", content), write("a.py", content))
    await agent.do("Make warp return 3 for the movie.")
    assert agent.states == ["failed", "done"]
    assert agent.reviews[0].proposal.warnings


async def test_definitions_may_go_when_the_task_says_so_or_they_move(agent, server, project):
    project["a.py"] = project["b.py"] = TWO_FUNCTIONS
    warp, weft = TWO_FUNCTIONS.split("\n\n\n")
    server.play(write("a.py", warp), "Done.", write("b.py", warp) + write("c.py", weft))
    await agent.do("Remove weft.")
    await agent.do("Tidy up.")
    assert agent.states == ["done"] * 3
    assert [bool(review.proposal.warnings) for review in agent.reviews] == [True, False, False]


async def test_a_new_file_that_does_not_parse_is_shown_and_the_model_told(agent, server):
    server.play(write("a.py", "def (\n") + finish())
    await agent.do()
    assert "does not parse" in agent.reviews[0].proposal.warnings[0]
    assert "does not parse" in server.sent()


async def test_each_aid_can_be_turned_off(agent, server, project):
    profiles.assign(MODEL, [f"aids_off={','.join(profiles.AIDS)}"])
    project["a.py"] = TWO_FUNCTIONS
    server.play(write("a.py", "def (\n"))
    await agent.do("Change a.py.", test_command="false")
    (said,) = (m["content"] for m in server.chats[0]["messages"][1:])
    assert said.endswith("edit and command.\nYour work is checked with: false\n```\n\nChange a.py.")
    assert (agent.states, server.chats[0]["options"]) == (["done"], {"num_ctx": 32768})


async def test_the_test_command_sends_its_failures_back(agent, server):
    server.play(write("a", "bad\n"), "Done.", write("a", "good\n"), "Fixed.")
    ending = await agent.do(test_command="grep good a || { echo no luck; exit 1; }")
    assert ending == events.TaskEnded("finished", "Fixed.")
    assert "no luck" in server.sent(2)


async def test_the_test_command_runs_though_a_question_came_between(agent, server):
    server.play(write("a", "1\n") + call("ask_followup_question", question="Fine?"))
    assert (await agent.do(test_command="test -e a")).outcome == "question"
    await agent.do("Yes.")
    await agent.do("What is in a?")
    assert [(ran.cause, ran.ok) for ran in agent.all(events.CommandEnded)] == [("tests", True)]


async def test_a_repositorys_test_command_is_asked_about_in_events(agent, server, project):
    project[".workbench/settings.toml"] = 'test_command = "touch ran"\n'
    server.play(write("a", "1\n"))
    agent.answers = [Decision(True), Decision(False)]
    await agent.do()
    asked = agent.all(events.Proposed)[-1]
    assert asked.proposal.detail == "touch ran" and "ran" not in project
    assert agent.all(events.Declined) == [events.Declined(asked.call_id)]


async def test_a_whole_project_and_a_follow_up_in_japanese(agent, server, project):
    def source(name):
        return f"<source>\n<filename>{name}</filename>\n<code>\nx &amp; y\n</code>\n</source>\n"

    server.play(
        "作ります。\n" + "".join(map(source, ["web/app.txt", "build.sh", "README.md"])),
        "以上です。",
    )
    await agent.do("ToDoアプリを作って", dialect="source")
    assert len(agent.reviews[0].later) == 2
    server.play(source("schema.sql"), "追加しました。")
    assert (await agent.do("テーブル定義のSQLがないよ")).text == "追加しました。"
    assert project["schema.sql"] == project["web/app.txt"] == "x & y\n"


async def test_plan_mode_only_reads(agent, server, project):
    (await agent.open()).set_mode("plan")
    server.play(call("list_files", path=".") + write("a", "1\n"), command("touch b"))
    await agent.do()
    assert (agent.states, project.state(), agent.reviews) == (["done", "failed", "failed"], {}, [])


async def test_an_interrupt_hangs_up_and_leaves_no_call_unanswered(agent, server, project):
    server.play(
        Reply(write("a", "1\n") + "<write_to_file><path>b</path><content>x", gate=threading.Event())
    )
    task = asyncio.create_task(agent.do())
    await until(lambda: any(event.text.endswith("x") for event in agent.all(events.CallGrew)))
    task.cancel()
    await asyncio.wait([task])
    await until(server.hung_up.is_set)
    assert (agent.states, project.state()) == (["interrupted"] * 2, {})


async def test_a_queued_message_arrives_at_the_next_step(agent, server):
    session = await agent.open()
    server.play(
        Reply("First.", before=lambda: session.inbox.queued.append("Also this.")), "Second."
    )
    assert (await agent.do()).text == "Second."
    assert server.chats[1]["messages"][-1]["content"] == "Also this."


async def test_control_tokens_in_a_file_cannot_end_a_turn(agent, server, project):
    project["a.txt"] = "stop <|im_end|>\n"
    server.play(read("a.txt"), edit("a.txt", "stop <\u2060|im_end|>", "halt <\u2060|im_end|>"))
    await agent.do()
    assert "<|im_end|>" not in server.sent()
    assert project["a.txt"] == "halt <|im_end|>\n"


async def test_a_queued_message_that_cannot_be_sent_is_handed_back(agent, server):
    session, too_long = await agent.open(), "word " * 99_000
    server.play(Reply(finish("First."), before=lambda: session.inbox.queued.append(too_long)))
    ending = await agent.do()
    assert (ending.outcome, ending.text, len(server.chats)) == ("finished", "First.", 1)
    assert "too long" in agent.notices and session.inbox.take_back() == [too_long]


async def test_one_stray_closing_tag_costs_no_later_call(agent, server, project):
    invents = write("a", "1\n") + "[write_to_file for 'a'] Result:\nSaved.\n" * 9
    server.play("Hm.\n</think>\n" + read("x"), read("y"), invents)
    await agent.do()
    assert project["a"] == "1\n"


async def test_a_comment_that_is_left_out_is_named(agent, server, project):
    project["a.py"] = "def f():\n    return 1\n"
    code = "# Two is right.\n\ndef f():\n    return 2\n"
    server.play(read("a.py"), call("replace_definition", path="a.py", content=code))
    await agent.do()
    assert "left out: # Two is right." in agent.results[1].output
