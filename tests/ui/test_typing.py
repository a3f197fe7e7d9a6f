"""A key answers a review only when it stands alone."""

import asyncio
import string
import threading
import time

import pytest
from textual import events

from tests.calls import write
from tests.conftest import until
from tests.stand_in import Reply
from tests.ui.test_review import LINES, TWO_HUNKS


@pytest.fixture
def proposed(server, project):
    project["a.txt"] = LINES
    server.play(write("a.txt", TWO_HUNKS))


async def test_no_first_letter_of_a_sentence_answers(screen, project, proposed):
    async with screen(size=(80, 24)) as user:
        await user.send("Change @a.txt")
        await user.review("2 hunks")
        keys = {key for name in user.app.keymap.bindings for key in user.app.keymap.keys(name)}
        firsts = [" ", *sorted(keys & set(string.printable))]
        for text in ("now add a test too", "explain why", "eel", *(f"{k}x y" for k in firsts)):
            user.panes.focus_review()
            user.keys(text)
            await until(lambda text=text: user.panes.prompt.text == text, lambda: user.text)
            user.panes.prompt.clear()
        assert len(user.app.screen_stack) == 1 and "dropped" not in user.text
        assert user.panes.review.waiting and project["a.txt"] == LINES


@pytest.mark.parametrize("text", ["y[0] is wrong", "n+1 queries", ".env is missing", " and also"])
async def test_nor_does_one_that_a_sign_follows(screen, project, proposed, text):
    async with screen() as user:
        await user.send("Change @a.txt")
        await user.review("2 hunks")
        user.keys(text, gap=0.15)
        await until(lambda: user.panes.prompt.text == text, lambda: user.text)
        assert user.panes.review.waiting and "dropped" not in user.text


async def test_a_sentence_waits_whole_for_the_end_of_the_review(screen, server, project, proposed):
    async with screen() as user:
        await user.send("Change @a.txt")
        await user.review("2 hunks")
        user.keys("now add a test too\n", gap=0.1)
        await user.review("Queued for after this review: now add a test too")
        await user.press("y")
        await user.shows("Done.")
    assert project["a.txt"] == TWO_HUNKS and "now add a test too" in server.sent()


async def test_a_message_sent_during_the_closing_question_is_the_next_task(screen, server):
    server.play("It sorts.", "By name.")
    server.answers.append(Reply('{"next": "answer"}', gate=(gate := threading.Event())))
    async with screen() as user:
        await user.send("What does it do?")
        await until(lambda: server.questions)
        await user.send("By what?")
        await user.shows("Queued for the next step: By what?")
        gate.set()
        await user.shows("By name.")
        assert user.panes.prompt.text == "" and "By what?" in server.sent()


async def test_a_slow_typist_gets_longer(screen, project, proposed):
    async with screen() as user:
        user.keys("Change @a.txt now\n", gap=0.45, start=time.monotonic() - 9)
        await user.review("2 hunks")
        user.keys("yes but", gap=0.7)
        await until(lambda: user.panes.prompt.text == "yes but", lambda: user.text)
        assert user.panes.review.waiting


@pytest.mark.parametrize("how", ["after a pause", "all at once", "pasted"])
async def test_n_and_a_reason_reject(screen, server, project, proposed, how):
    async with screen() as user:
        await user.send("Change @a.txt")
        await user.review("2 hunks")
        user.keys("n", start=(now := time.monotonic()))
        if how == "pasted":
            user.app.post_message(events.Paste("use digits"))
        else:
            user.keys("use digits", start=now + (0.5 if how == "after a pause" else 0.1))
        user.keys("\n", start=now + 0.7)
        await user.shows("Rejected: write a.txt · use digits")
        await user.shows("Done.")
        assert not user.panes.prompt.text
    assert project["a.txt"] == LINES and "nuse" not in server.sent()


async def test_keys_in_a_quick_row_all_count(screen, project, proposed):
    async with screen() as user:
        await user.send("Change @a.txt")
        await user.review("2 hunks")
        user.keys("]] y", gap=0.25, start=time.monotonic() - 0.75)
        await user.shows("Done.")
    new = [line for line in TWO_HUNKS.splitlines() if line not in LINES.splitlines()]
    assert [line in project["a.txt"] for line in new] == [True, False]


async def test_three_times_y_approves_three_files(screen, server, project):
    server.play("".join(write(name, "1\n") for name in "abc"))
    async with screen() as user:
        await user.send("Go.")
        await user.review("Create c")
        for _ in "abc":
            user.keys("y")
            await asyncio.sleep(0.25)
        await user.shows("Done.")
    assert all(name in project for name in "abc")
