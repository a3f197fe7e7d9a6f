"""The review, driven by keys and the mouse."""

import asyncio
import sys
import threading

from tests.calls import command, edit, write
from tests.conftest import until
from tests.stand_in import Reply

LINES = "".join(f"line {n}\n" for n in range(40))
TWO_HUNKS = LINES.replace("line 3\n", "three\n").replace("line 30\n", "thirty\n")


async def test_nothing_lands_before_y_and_what_was_shown_lands_after(screen, server, project):
    server.play(write("app/[id]/p.py", "x: list[int] = []\n"))
    async with screen(size=(80, 24)) as user:
        await user.send("Go.")
        await user.review("x: list[int] = []")
        assert "Create app/[id]/p.py" in user.text and not project.state()
        await user.press("y")
        await user.shows("Done.")
    assert project["app/[id]/p.py"] == "x: list[int] = []\n"


async def test_a_rejection_sends_its_reason_and_keeps_the_diff_in_files(screen, server, project):
    server.play(write("a.txt", "unwanted\n"))
    async with screen() as user:
        await user.send("Go.")
        await user.review("unwanted")
        await user.answer("n")
        await user.press(*"nay y", "enter")
        await user.shows("Done.")
        await user.press("f4", "enter")
        await user.shows("1 + unwanted")
    assert "nay y" in server.sent() and not project.state()


async def test_keys_meant_for_the_prompt_never_answer(screen, server, project):
    gate = threading.Event()
    server.play(Reply(write("a.txt", "hello\n"), gate=gate))
    async with screen() as user:
        await user.send("Go.")
        await user.press(*"ma")
        gate.set()
        while not user.panes.review.waiting:
            await user.press("y", "backspace")
        await user.press(*"ybe ny")
        assert user.panes.prompt.text == "maybe ny" and user.panes.review.waiting
        await user.review()
        await user.press(*"or")  # the typing goes on after a pause
        assert user.panes.prompt.text == "maybe nyor" and not project.state()


async def test_a_dropped_hunk_stays_out_and_the_model_is_told(screen, server, project):
    project["a.txt"] = LINES
    server.play(write("a.txt", TWO_HUNKS))
    async with screen() as user:
        await user.send("Change @a.txt")
        await user.review("2 hunks")
        await user.press("]")
        await user.answer(".")
        await user.shows("Drop or take this hunk")
        await user.press("space")
        await user.shows("2 hunks, 1 dropped")
        await user.press("ctrl+y")
        await user.shows("Done.")
    assert project["a.txt"] == LINES.replace("line 3\n", "three\n")
    assert "-thirty\n+line 30" in server.sent()


async def test_an_edit_in_place_keeps_the_line_ends(screen, server, project):
    project["a.txt"] = "\ufeffone\r\ntwo\r\n"
    server.play(edit("a.txt", "two", "three"))
    async with screen() as user:
        await user.send("Go.")
        await user.review("three")
        await user.press("e")
        await user.shows("^s")
        await user.press(*"my ", "ctrl+s")
        await user.review("edited")
        await user.press("y")
        await user.shows("Done.")
    assert project["a.txt"] == "\ufeffone\r\nmy three\r\n"


async def test_a_set_is_stepped_through_and_one_rejection_keeps_the_rest(screen, server, project):
    server.play("".join(write(name, f"text of {name}\n") for name in "abc"))
    async with screen() as user:
        await user.send("Go.")
        await user.review("file 1 of 3")
        await user.press("right")
        await user.review("file 2 of 3")
        await user.press("n", "enter")
        await user.review("file 3 of 3")
        await user.click("approve all")
        await user.shows("Done.")
    assert sorted(project.state()) == ["a", "c"]


async def test_a_yes_is_never_for_a_file_whose_change_has_scrolled_away(screen, server, project):
    project["a.txt"] = LINES
    server.play(edit("a.txt", "line 30", "thirty") + write("b.txt", LINES))
    async with screen() as user:
        await user.send("Go.")
        await user.review("file 1 of 2")
        while "+ thirty" in user.text:
            await user.press("down")
        await user.shows("file 2 of 2")
        assert "32   line 31" in user.text


async def test_a_change_on_disk_shows_live_and_is_not_overwritten(screen, server, project):
    project["a.txt"] = LINES
    server.play(edit("a.txt", "line 30", "thirty"))
    async with screen() as user:
        await user.send("Go.")
        await user.review("thirty")
        while "just changed on disk" not in user.text:
            project["a.txt"] = "mine\n" + LINES
            await asyncio.sleep(0.2)
        await user.press("y")
        await user.review("this is a new diff")
        await user.click("approve")
        await user.shows("Done.")
    assert project["a.txt"] == "mine\n" + LINES.replace("line 30", "thirty")


async def test_an_allowed_command_is_not_asked_again_until_revoked(screen, server):
    server.play(command("echo one"), command("echo one more"), command("echo one; pwd"))
    async with screen() as user:
        await user.send("Go.")
        await user.review("Run in")
        await user.press("a")
        await user.click("For this conversation: echo, with other")
        await until(lambda: len(server.chats) == 3)
        await user.review("echo one; pwd")
        await user.press("escape")
        await user.idle()
        await user.send("/permissions")
        await user.shows("to revoke")
        await user.press("enter")
        await user.shows("Revoked")
        assert not user.session.review.permissions.rules()


async def test_controls_and_white_space_are_spelled_out(screen, server, project):
    project["a.txt"] = "keep\nend\n"
    server.play(write("a.txt", "keep  \nend\x1b[2K\u202e[red]x\n"))
    async with screen() as user:
        await user.send("Change @a.txt")
        await user.review("+ keep··")
        assert "end␛[2K⟨U+202E⟩[red]x" in user.text
        assert "\x1b" not in user.text and "\u202e" not in user.text


async def test_a_long_diff_can_be_split_zoomed_and_read_to_its_end(screen, server, project):
    server.letters_per_token = 5000
    project["a.txt"] = "".join(f"old {n}\n" for n in range(10_000))
    old = project["a.txt"].rstrip()
    server.play(edit("a.txt", old, old.replace("old", "new")))
    async with screen() as user:
        await user.send("Go.")
        await user.review("- old 0")
        await user.press("ctrl+o", "|", "end")
        await user.shows("+ new 9999")
        assert any("old 9999" in line and "new 9999" in line for line in user.text.split("\n"))
        assert "Tool calls" not in user.text


async def test_a_command_streams_and_can_be_left_running(screen, server, project):
    project["serve.py"] = "import time\nprint('listen' + 'ing', flush=True)\ntime.sleep(99)\n"
    server.play(command(f"{sys.executable} serve.py"))
    async with screen() as user:
        await user.send("Go.")
        await user.review("serve.py")
        await user.press("y")
        await user.shows("listening")
        await user.press("ctrl+l")
        await user.shows("1 in background")
        await user.shows("Done.")
        job = user.session.processes.background[1]
        assert job.running
    assert not job.running


async def test_the_bell_rings_only_when_the_terminal_is_out_of_focus(screen, server):
    server.play(write("a", "first\n"), write("b", "second\n"))
    async with screen() as user:
        rings = []
        user.app.bell = lambda: rings.append(1)
        await user.send("Go.")
        await user.review("Create a")
        assert not rings
        user.app.app_focus = False
        user.panes.review.action_approve()
        await until(lambda: rings)


async def test_a_draft_that_goes_on_after_a_pause_makes_no_rule(screen, server):
    server.play(Reply(command("echo hello"), gate=(gate := threading.Event())))
    async with screen() as user:
        await user.send("Go.")
        await user.press(*"plan ")
        gate.set()
        await user.review("Run in")
        await user.press("a", "enter")
        await user.shows("Queued for after this review: plan a")
        assert user.panes.review.waiting and not user.session.review.permissions.rules()
