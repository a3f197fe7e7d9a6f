"""The panes, the prompt box and the commands."""

import re
import threading

import pytest
from textual import events

from tests.calls import command, edit, read, write
from tests.conftest import until
from tests.stand_in import Installed, Reply
from workbench.ui import themes


async def approve(user, server, reply, shown):
    server.play(reply)
    await user.send("Change it.")
    await user.review(shown)
    await user.press("y")
    await user.idle()


async def test_a_call_fills_the_tree_and_the_files_while_it_streams(screen, server):
    half = "<write_to_file><path>src/kiln.py</path><content>\nheat = 1\nhe"
    server.play(Reply("<think>private</think>Here it is.\n" + half, gate=threading.Event()))
    async with screen() as user:
        await user.send("Go.")
        await user.shows("content 2 lines")
        await user.shows("Thinking")
        await user.shows("<think>private</think>")
        assert [item.path for item in user.panes.files.blocks] == ["src/kiln.py"]
        await user.press("escape")
        await user.shows("Interrupted.")
        await until(server.hung_up.is_set)


async def test_the_wait_for_a_first_token_is_named(screen, server):
    server.play(Reply(gate=threading.Event()))
    async with screen() as user:
        await user.send("Go.")
        await until(lambda: re.search(r"reading the prompt, [1-9]\d* s", user.text))


async def test_underscores_in_an_answer_stay(screen, server):
    server.play("See **pkg/__init__.py** and _private_.")
    async with screen(size=(80, 24)) as user:
        await user.send("Go.")
        await user.shows("See pkg/__init__.py and _private_.")


async def test_selecting_a_call_shows_all_of_it(screen, server, project):
    project["a.txt"] = "first\nthe last line\n"
    server.play(read("a.txt"))
    async with screen(size=(80, 24)) as user:
        await user.send("Go.")
        await user.shows("Done.")
        await user.press("f3")
        await user.click("Read a.txt")
        await user.press("enter")
        await user.shows("the last line")


async def test_the_history_crosses_to_another_model_and_dialect(screen, server, project):
    server.models["other:latest"] = Installed(("completion", "tools"))
    server.models["embedder:latest"] = Installed(("embedding",))
    project["a.txt"] = "content\n"
    server.play(read("a.txt"))
    async with screen(model="stand-in") as user:
        await user.send("Go.")
        await user.shows("Done.")
        await user.click("other:latest")
        await user.shows("Now other:latest, with native calls")
        assert "embedder" not in user.text
        await user.send("More.")
        await until(lambda: len(server.chats) == 3)
    call, result = server.chats[2]["messages"][-4:-2]
    assert call["tool_calls"][0]["function"]["arguments"] == {"path": "a.txt"}
    assert (result["role"], result["content"]) == ("tool", "1| content\n")


async def test_a_paste_arrives_whole_and_sends_nothing(screen, server):
    async with screen() as user:
        user.app.post_message(events.Paste("一行目\r二行目\r"))
        await user.shows("二行目")
        await user.press("ctrl+j", "x")
        assert (user.panes.prompt.text, server.chats) == ("一行目\n二行目\n\nx", [])


async def test_paths_complete_and_earlier_messages_come_back_after_a_restart(screen, project):
    project["src/deep/kiln_heat.py"] = project["build/kiln_heat.py"] = ""
    project[".gitignore"] = "build/\n"
    async with screen() as user:
        await user.press(*"@klnht")
        await user.shows("@src/deep/kiln_heat.py")
        assert "build/" not in user.text
        await user.press("tab", "enter")
        await user.shows("Done.")
    async with screen() as user:
        await user.press("up")
        assert user.panes.prompt.text == "@src/deep/kiln_heat.py"


async def test_enter_right_behind_the_last_letters_sends_the_whole_command(screen):
    async with screen() as user:
        await user.press(*"/un")
        await user.shows("Take back the last task")
        user.panes.prompt.insert("do")
        user.panes.prompt.action_send()  # before the list has heard of those letters
        await user.shows("There is nothing to undo")


async def test_own_commands_run_unreviewed_and_reach_the_model_only_on_request(screen, server):
    async with screen() as user:
        await user.send("!echo $((6 * 7))00")
        await user.shows("attaches its output")
        await user.send("One.")
        await user.idle()
        await user.press("ctrl+s")
        await user.send("Two.")
        await until(lambda: len(server.chats) == 2)
    assert "4200" not in server.sent(0) and "4200" in server.sent(1)


async def test_undo_redo_diff_and_revert(screen, server, project):
    project["a.txt"] = "old\n"
    async with screen() as user:
        await approve(user, server, edit("a.txt", "old", "new"), "+ new")
        for line, text in (("/undo", "old\n"), ("/redo", "new\n")):
            await user.send(line)
            if line == "/undo":
                await user.shows("[x] a.txt")
                await user.press("enter")
            await until(lambda text=text: project["a.txt"] == text)
        await user.send("/diff")
        await user.shows("- old")
        await user.press("escape", "f4", "r")
        await user.click("Yes, revert it")
        await until(lambda: project["a.txt"] == "old\n")


async def test_the_files_pane_follows_an_edit_by_hand(screen, server, project):
    async with screen() as user:
        await approve(user, server, write("a.txt", "1\n"), "Create a.txt")
        await until(lambda: re.search(r"A a\.txt +\+1 ", user.text), lambda: user.text)
        for _ in range(50):  # the watcher starts a moment later
            project["a.txt"] = "1\n2\n3\n"
            await user.pilot.pause(0.3)
            if "edited since" in user.text:
                break
        assert re.search(r"A a\.txt \(edited since\) +\+3 ", user.text)


async def test_a_line_typed_during_an_undo_waits_for_it(screen, server, project):
    async with screen() as user:
        await approve(user, server, write("a.txt", "1\n"), "Create a.txt")
        for line in ("/undo", "/redo"):
            user.panes.prompt.post_message(user.panes.prompt.Sent(line))
        await user.shows("[x] a.txt")
        await user.press("enter")
        await until(lambda: user.text.count("1 file: a.txt") == 2, lambda: user.text)
    assert project["a.txt"] == "1\n"


async def test_undo_keeps_the_files_that_are_unticked(screen, server, project):
    async with screen() as user:
        await approve(user, server, command("touch a '[b]c' d"), "touch a")
        await user.send("/undo")
        await user.shows("[x] [b]c")
        await user.press("space")
        await user.shows("[ ] [b]c")
        await user.press("enter")
        await user.shows("Kept, as you chose: [b]c.")
        assert list(project.state()) == ["[b]c"]
        await user.send("/redo d")
        await until(lambda: sorted(project.state()) == ["[b]c", "d"])


async def test_retry_takes_back_the_last_turn_and_its_files(screen, server, project):
    async with screen() as user:
        await approve(user, server, write("a.txt", "first try\n"), "Create a.txt")
        server.play("Second try.")
        await user.send("/retry")
        await user.shows("Second try.")
    assert server.sent(2) == server.sent(0) and not project.state()


async def test_resume_restores_chat_calls_and_files(screen, server):
    async with screen() as user:
        await approve(user, server, "Remember me.\n" + write("a.txt", "1\n"), "Create a.txt")
        await user.send("/new")
        await until(lambda: "Remember me." not in user.text)
        await user.send("/resume")
        await user.shows("Resume a conversation")
        await user.press("enter")
        await user.shows("Remember me.")
        await user.shows("A a.txt")
        await user.shows("✓ Write a.txt")


async def test_commit_proposes_only_the_files_of_the_task(screen, server, project, git):
    project["mine.txt"] = "staged by the user\n"
    git("add", "mine.txt")
    async with screen() as user:
        await approve(user, server, write("a b.txt", "1\n"), "Create a b.txt")
        await user.send("/commit Add $(it)")
        await user.review("Add    a b.txt")
        await user.press("y")
        await user.idle()
    assert git("log", "-1", "--name-only", "--format=%s") == "Add $(it)\n\na b.txt\n"


async def test_a_finding_becomes_a_task_with_one_key(screen, server, project, git):
    project["kiln.txt"], project["glaze.txt"] = "1200\n", "lead\n"
    server.play(*["glaze.txt:1: Poisonous.\nkiln.txt:1: Too [b]hot[/b]."] * 2)
    async with screen(size=(80, 24)) as user:
        await user.send("/review")
        await user.shows("fix all 2")
        assert "Too [b]hot[/b]." in user.text.split("+ 1200")[1].split("\n")[1]
        await user.press("j", "f")
        await user.shows("Done.")
    assert "kiln.txt:1: Too [b]hot[/b].\n> 1200" in server.sent()
    assert "Poisonous" not in server.sent()


@pytest.mark.parametrize("folder", [".workbench", ".claude"])
async def test_a_markdown_file_adds_a_command_and_a_typo_names_the_nearest(
    screen, server, project, folder
):
    project[f"{folder}/commands/audit.md"] = "Audit $ARGUMENTS closely."
    async with screen() as user:
        await user.send("/audit the kiln")
        await user.shows("Done.")
        assert "Audit the kiln closely." in server.sent()
        await user.send("/udno now")
        await user.shows("'undo'")


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("/help", "Getting started"),
        ("/context", "tokens"),
        ("/inspect", "{{ .Prompt }}"),
        ("/export", "Saved the conversation"),
        ("/plan", "plan mode"),
        ("/dialect source", "with source calls"),
        ("/compact", "ummar"),
        ("/rewind", "Go back to before"),
        ("/trial off", "no longer tested"),
        ("/queue reply 7 go on", "There is no task"),
        ("/init", "AGENTS.md"),
        ("/mcp", "No MCP server"),
        ("/settings", "sandbox_processes"),
        ("/jobs", "No command is in the background"),
    ],
)
async def test_each_command_answers(screen, line, shown):
    async with screen() as user:
        await user.send("Hello.")
        await user.shows("Done.")
        await user.idle()
        await user.send(line)
        await user.shows(shown)


async def test_the_palette_runs_the_same_commands(screen):
    async with screen() as user:
        await user.press("ctrl+p", *"/plan")
        await user.shows("Turn plan mode")
        await user.pilot.pause(0.5)
        await user.press("enter")
        await user.shows("the model can only read")


async def test_scrolling_up_stays_put_and_search_and_copy_work(screen, server):
    gate = threading.Event()
    text = "".join(f"- item {n}\n" for n in range(200)) + "\n```py\nx = [1]\n```\n"
    server.play(Reply(text, gate=gate), "More.")
    async with screen(size=(80, 24)) as user:
        await user.send("Go.")
        await user.shows("x = [1]")
        await user.press("pageup")
        top = user.panes.chat.top
        user.session.inbox.queued.append("And?")
        gate.set()
        await user.idle()
        assert user.panes.chat.top == top and "More." not in user.text
        await user.press("ctrl+f", *"item 17", "enter")
        await user.shows("• item 17")
        await user.press("escape", "f8")
        await until(lambda: user.app.clipboard.strip() == "x = [1]")


async def test_text_is_selected_with_the_mouse(screen, server):
    server.play("alpha beta gamma")
    async with screen(size=(80, 24)) as user:
        await user.send("Go.")
        await user.shows("gamma")
        y, line = next((y, t) for y, t in enumerate(user.text.split("\n")) if "beta" in t)
        await user.pilot.mouse_down(offset=(line.index("beta"), y))
        await user.pilot.hover(offset=(line.index("beta") + 3, y))
        await user.pilot.mouse_up(offset=(line.index("beta") + 3, y))
        await user.press("ctrl+c")
        assert user.app.clipboard == "beta"


async def test_keys_can_be_rebound(screen, server, project, home):
    (home / "settings.toml").write_text('[keys]\nreview_approve = "j"\n')
    server.play(write("a", "1\n"))
    async with screen() as user:
        await user.send("Go.")
        await user.review("j approve")
        await user.press("j")
        await user.shows("Done.")
    assert "a" in project


async def test_a_theme_of_ones_own_reloads_on_save(screen, home):
    dark = themes.load("dark").textual_theme.background
    text = themes.available()["dark"].read_text()
    mine = home / "themes" / "mine.toml"
    mine.parent.mkdir()
    mine.write_text(text)
    async with screen() as user:
        await user.send("/theme mine")
        await until(lambda: user.app.palette.name == "mine")

        def reloaded():
            mine.write_text(text.replace(dark, "#102030"))
            return user.app.screen.styles.background.hex == "#102030"

        while not reloaded():
            await user.pilot.pause(0.3)


async def test_a_pull_can_be_cancelled_and_resumed_and_a_delete_asks(screen, server):
    server.pull_gate = threading.Event()
    async with screen() as user:

        async def pull():
            await user.press("p")
            await user.shows("Get a model")
            await user.press("ctrl+u", *"fresh", "enter")
            await user.click("Yes")

        await user.press("f2")
        await pull()
        await user.shows("1.0 GB of 4.0 GB")
        await user.press("escape")
        await user.shows("Cancelled")
        server.pull_gate.set()
        await pull()
        await user.shows("is ready")
        await user.shows("  fresh:latest")
        await user.press("home", "d")
        await user.shows("from the server's disk?")
        assert len(server.models) == 2
        await user.click("Yes, delete it")
        await until(lambda: len(server.models) == 1)


async def test_warming_sends_the_start_that_the_first_request_extends(screen, server):
    def warmed():
        return [body for _, body, *_ in server.requests if body.get("messages")]

    async with screen() as user:
        await until(warmed)
        await user.send("Go.")
        await user.shows("Done.")
    warm, real = warmed()[:2]
    assert warm["options"] == real["options"] | {"num_predict": 1}
    assert real["messages"][:-1] == warm["messages"]
