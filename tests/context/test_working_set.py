import pytest

from tests.calls import call, command, edit, read, write
from tests.stand_in import MODEL, Reply
from workbench import events
from workbench.problem import Problem


def text(name, lines):
    return "".join(f"{name} line {n} of the text\n" for n in range(lines))


@pytest.fixture(autouse=True)
def small_window(server):
    server.models[MODEL].context = 8192
    server.letters_per_token = 400


def grows_only_at_its_end(server):
    sent = [server.sent(at) for at in range(len(server.chats))]
    return all(later.startswith(sent[at]) for at, later in enumerate(sent[1:]))


async def test_an_old_log_goes_before_the_files_of_this_task(agent, server, project):
    project["log"] = text("log", 300)
    for name in "abcde":
        project[name] = text(name, 110)
    server.play(command("cat log"), "Seen.", *map(read, "abcde"))
    await agent.do("Run it.")
    await agent.do("Now compare them.")
    assert len(agent.all(events.Compacted)) == 1 and "log line 150" not in server.sent()
    assert all(f"{name} line {n} " in server.sent() for name in "abcde" for n in (0, 109))


@pytest.mark.parametrize("abilities", [("completion",), ("completion", "tools")])
async def test_a_file_being_edited_outlasts_many_reads(agent, server, project, abilities):
    server.models[MODEL].abilities = abilities
    project["work"] = text("work", 150)
    steps = [read("work"), edit("work", "work line 7 of the text", "changed " * 60)]
    for n in range(28):
        project[f"f{n}"] = text(f"f{n}", 120)
        steps.append(read(f"f{n}"))
    server.play(*steps)
    assert (await agent.do()).outcome == "finished"
    assert len(agent.all(events.Compacted)) > 3
    for at in range(2, len(server.chats)):
        whole = str(server.chats[at]["messages"])
        assert whole.count("work line 149 of") == 1 and "changed " * 60 in whole


async def test_the_lines_being_edited_stay_with_their_edits(agent, server, project):
    project["log"], project["big"] = text("log", 200), text("big", 3000)
    server.play(
        command("cat log"),
        "Seen.",
        call("read_file", path="big", start_line=2000, end_line=2100),
        edit("big", "big line 2010 of the text", "new\n" * 90 + "last new"),
        *(command(f"cat log; echo {n}") for n in range(3)),
    )
    await agent.do("Run it.")
    await agent.do("Change it.")
    assert agent.all(events.Compacted) and not agent.all(events.Shown)
    assert all(line in server.sent() for line in ("big line 1999 ", "big line 2099 ", "last new"))


async def test_files_read_for_the_next_edit_outlast_a_finished_one(agent, server, project):
    server.models[MODEL].context = 16384
    project["base"] = text("base", 450)
    steps = [read("base"), edit("base", "base line 7 of the text", "done")]
    for n in range(12):
        project[f"u{n}"] = text(f"u{n}", 160)
        steps.append(read(f"u{n}") + (edit(f"u{n - 1}", f"u{n - 1} line 7 of", "x") if n else ""))
    server.play(*steps)
    await agent.do()
    assert 1 <= len(agent.all(events.Compacted)) <= 2 and "base line 400" not in server.sent()
    assert all(f"u{n} line 159" in server.sent(n + 3) for n in range(12))


async def test_an_open_to_do_list_is_shown_again_now_and_then(agent, server):
    steps = (command(f"echo {n}") for n in range(7))
    server.play(call("update_todo_list", todos="[x] One\n[ ] Two"), *steps)
    await agent.do()
    assert [server.sent(at).count("Your to-do list") for at in (5, 6, 8)] == [0, 1, 1]


async def test_one_reading_cannot_push_out_the_file_being_edited(agent, server, project):
    project["work"], project["other"] = text("work", 240), text("other", 2000)
    reads = read("other") + call("read_file", path="other", start_line=500)
    server.play(read("work"), edit("work", "work line 7 of the text", "seven"), reads)
    await agent.do()
    assert "work line 239" in server.sent() and "other line 1 " in server.sent()


async def test_the_newest_read_of_the_file_in_the_question_stays(agent, server, project):
    project["docs/big.txt"] = text("big", 3000)
    steps = [call("read_file", path="docs/big.txt", start_line=2000, end_line=2100)]
    for n in range(12):
        project[f"f{n}"] = text(f"f{n}", 150)
        steps.append(read(f"f{n}"))
    server.play(*steps)
    await agent.do("What does big.txt say?")
    assert agent.all(events.Compacted) and "big line 2050 " in server.sent()


async def test_a_pinned_file_stays_and_is_kept_current(agent, server, project):
    project["a b.txt"] = "first state\n"
    for n in range(8):
        project[f"f{n}"] = text(f"f{n}", 200)
    session = await agent.open()
    await session.context.pin("a b.txt")
    server.play("Yes.", *(read(f"f{n}") for n in range(8)))
    await agent.do("One.")
    project["a b.txt"] = "second state\n"
    await agent.do("Two.")
    assert "first state" in server.sent(0) and server.sent(1).startswith(server.sent(0))
    assert all("second state" in server.sent(at) for at in range(1, 10))
    assert "first state" not in server.sent()
    name = (await session.conversations())[0].id
    await session.load()
    await session.load(name)
    assert [file.name for file in session.context.files() if file.pinned] == ["a b.txt"]
    await session.context.drop('@"a b.txt"')
    await agent.do("Three.")
    assert "second state" not in server.sent()


async def test_a_drop_takes_one_attachment_and_leaves_the_other(agent, server, project):
    project["src/a"], project["b"] = "AAA\n", "BBB\n"
    server.play(read("src/a"), write("src/c", "CCC\n" * 100))
    await agent.do("@src/a @b")
    await agent.session.context.drop("src")
    await agent.do("More.")
    assert "BBB" in server.sent() and "AAA" not in server.sent() and "CCC" not in server.sent()


@pytest.mark.parametrize(
    ("name", "why"),
    [(".env", "passwords"), ("none", "no file"), ("big", "room for"), ("..", "outside")],
)
async def test_what_cannot_be_pinned_is_refused(agent, project, name, why):
    project[".env"], project["big"] = "K=1\n", text("big", 2000)
    session = await agent.open()
    with pytest.raises(Problem, match=why):
        await session.context.pin(name)
    assert not session.context.files()


@pytest.mark.parametrize(("window", "words"), [(8192, 100), (32768, 430)])
async def test_a_summary_fits_the_window_heeds_the_user_and_has_the_facts(
    agent, server, window, words
):
    server.models[MODEL].context = window
    server.play(
        call("update_todo_list", todos="[x] Write it\n[ ] Test it"),
        *(write(f"f{n}", f"body {n}\n") for n in range(13)),
        command("sleep 30 &"),
        "Done.",
        Reply("An account."),
    )
    await agent.do()
    await agent.session.context.compact("the port numbers")
    assert f"under {words} words" in server.sent() and "the port numbers" in server.sent()
    assert server.sent().startswith(server.sent(-2))
    await agent.do("More.")
    for fact in ("An account.", "so far: f0, f1", "job:1: sleep 30", "[ ] Test it", "port numbers"):
        assert fact in server.sent()
    assert "body 12" in server.sent()


async def test_a_folders_instructions_come_once_when_work_enters_it(agent, server, project):
    project["web/AGENTS.md"] = "\ufeffWEB RULE\r\n"
    project["web/ui/claude.md"], project["api/AGENTS.md"] = "UI RULE", "API RULE"
    project["web/node_modules/x/AGENTS.md"] = "FOREIGN RULE"
    names = ("top", "web/ui/a", "web/b", "web/node_modules/x/c")
    for name in names:
        project[name] = f"in {name}\n"
    server.play(*map(read, names))
    await agent.do()
    assert "RULE" not in server.sent(1) and grows_only_at_its_end(server)
    assert server.sent(2).index("WEB RULE") < server.sent(2).index("UI RULE")
    assert server.sent().count("RULE") == 2 and "Using web/AGENTS.md." in agent.notices


async def test_a_folders_instructions_cannot_link_to_a_secret(agent, server, project):
    project[".env"], project["web/a"], project["web/b"] = "KEY=hunter2\n", "a\n", "b\n"
    (project.root / "web/AGENTS.md").symlink_to("../.env")
    server.play(read("web/a"), read("web/b"))
    await agent.do()
    assert "hunter2" not in server.sent() and agent.notices.count("not used") == 1


async def test_a_summary_keeps_the_plan_that_is_being_carried_out(agent, server):
    session = await agent.open()
    session.set_mode("plan")
    server.play("1. THE FIRST STEP", "Begun.", "An account.")
    await agent.do("Plan it.")
    session.set_mode("review")
    await agent.do("Go.")
    await session.context.compact()
    await agent.do("More.")
    assert "plan mode:\n1. THE FIRST STEP" in server.sent() and "Begun." not in server.sent()
