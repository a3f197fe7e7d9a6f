import asyncio
import threading
import time

import pytest

from tests.calls import write
from tests.conftest import until
from tests.stand_in import MODEL, Handler, Reply
from workbench import events
from workbench.models import pace, prefix
from workbench.models.chat import Message, Request
from workbench.review.permissions import Decision


@pytest.fixture
def slow_warming(monkeypatch):
    """Events for when the server starts to read ahead, and for letting it finish."""
    reading, finish, answer = threading.Event(), threading.Event(), Handler.api_chat

    def api_chat(handler, body):
        if body["options"].get("num_predict") == 1:
            reading.set()
            finish.wait(30)
        answer(handler, body)

    monkeypatch.setattr(Handler, "api_chat", api_chat)
    yield reading, finish
    finish.set()


async def test_enter_lets_the_reading_finish_and_so_does_an_interrupt(agent, server, slow_warming):
    reading, finish = slow_warming
    session = await agent.open()
    session.warm()
    await until(reading.is_set)
    task = asyncio.create_task(agent.do())
    await until(lambda: agent.all(events.Waiting))
    await asyncio.sleep(0.2)
    session.cancel()
    assert (await task).outcome == "interrupted"
    task = asyncio.create_task(agent.do())
    await asyncio.sleep(0.2)
    assert not server.chats
    finish.set()
    assert (await task).outcome == "finished"


async def test_reading_for_another_prompt_is_not_waited_for(agent, slow_warming):
    session = await agent.open()
    session.warm()
    await until(slow_warming[0].is_set)
    await session.set_dialect("source")
    assert (await asyncio.wait_for(agent.do(), 20)).outcome == "finished"
    assert "to drop the interrupted prompt" in agent.all(events.Waiting)[0].what


def waits_for_replies(agent):
    return [event for event in agent.all(events.Waiting) if "prompt" in event.what]


async def test_the_time_to_read_comes_from_the_measured_pace_and_the_new_part(agent, server):
    await agent.do("Load it.")
    server.play(Reply("Done.", before=lambda: time.sleep(pace.MIN_SECONDS)))
    for text in ("one " * 500, "two " * 2000, "Short."):
        await agent.do(text)
    _, unmeasured, long, short = (event.seconds for event in waits_for_replies(agent))
    assert unmeasured == 0 and long > 3 * pace.MIN_SECONDS and short < long / 10
    assert await pace.Pace(server.url).seconds_for(MODEL, 8000) > 3 * pace.MIN_SECONDS


def test_all_after_a_changed_message_is_unread():
    def request(*texts):
        return Request(MODEL, 4096, [Message("tool", text * 1000) for text in texts])

    sizes = [prefix.unread_bytes(request(*texts), request(*"abc")) for texts in ("abcd", "axcd")]
    assert [size // 1000 for size in sizes] == [1, 3]


def read_ahead(server):
    bodies = [body for path, body, *_ in server.requests if path == "/api/chat"]
    return [body["messages"] for body in bodies if body["options"].get("num_predict") == 1]


async def test_a_reply_is_read_while_its_review_is_open(agent, server, slow_warming):
    reading, finish = slow_warming

    async def look(_):
        await until(reading.is_set)
        assert len(server.chats) == 1
        asyncio.get_running_loop().call_later(0.2, finish.set)
        return Decision(True)

    agent.answers.append(look)
    server.play(
        write("a", "a long file\n" * 99), Reply("Done.", before=lambda: finish.is_set() or 1 / 0)
    )
    assert (await agent.do()).text == "Done."
    (*same, started), (*real, result) = read_ahead(server)[0], server.chats[1]["messages"]
    assert same == real and result["content"].startswith(started["content"][:10])


async def test_a_finished_task_is_read_as_the_next_message_will_show_it(agent, server):
    server.models[MODEL].abilities = ("completion", "tools", "thinking")
    server.play(Reply("An answer.", "A thought."))
    await agent.do()
    agent.session.warm()
    await until(lambda: read_ahead(server))
    await agent.do("And now?")
    *same, placeholder = read_ahead(server)[0]
    assert same == server.chats[1]["messages"][:-1]
    assert placeholder == {"role": "user", "content": ""}


async def test_a_file_pinned_between_tasks_is_read_as_it_will_be_sent(agent, server, project):
    server.models[MODEL].abilities, project["a.txt"] = ("completion", "tools"), "pinned words"
    await agent.do()
    await agent.session.context.pin("a.txt")
    agent.session.warm()
    await until(lambda: read_ahead(server))
    await agent.do("And now?")
    (*same, started), (*real, message) = read_ahead(server)[0], server.chats[1]["messages"]
    assert same == real and message["content"].startswith(started["content"])
    assert "pinned words" in started["content"]


async def test_a_full_context_is_left_in_the_cache_for_making_room(agent, server):
    server.models[MODEL].context = 4096
    server.play(" ".join(map(str, range(2500))))
    await agent.do()
    agent.session.warm()
    await agent.session.keep_loaded()
    await asyncio.sleep(0.2)
    assert not read_ahead(server)


async def test_the_wait_after_an_interrupt_is_named(agent, server):
    await agent.do()
    arrived, go_on = threading.Event(), threading.Event()
    server.play(Reply(before=lambda: (arrived.set(), go_on.wait(30))))
    task = asyncio.create_task(agent.do())
    await until(arrived.is_set)
    agent.session.cancel()
    await task
    go_on.set()
    for _ in range(2):
        await agent.do()
    *_, after, later = (event.what for event in waits_for_replies(agent))
    assert "interrupted prompt" in after and later == "reading the prompt"


@pytest.mark.parametrize("path", ["", "/v1"])
async def test_the_server_s_counts_show_a_hit_and_a_miss(agent, server, path):
    agent.url += path
    server.play(*(Reply("Done.", cached=cached) for cached in (0, 3500, 0)))
    for text in ("word " * 1500, "Again.", "And again."):
        await agent.do(text)
    assert [reply.cached_tokens for reply in agent.all(events.Reply)] == [0, 3500, 0]
    assert agent.notices.count("tokens again, as its cache no longer matched") == 1


async def test_a_reading_again_is_explained_beforehand(agent, server):
    server.models[MODEL].abilities = ("completion", "tools", "thinking")
    looks = [Reply("", f"Thought {n}. " * 9, [("list_files", {"path": "." * n})]) for n in (1, 2)]
    looks[0].thinking = " ".join(map(str, range(900)))
    server.play(*looks, "Done.")
    await agent.do()
    await agent.do()
    *steps, last = (event.what for event in waits_for_replies(agent)[1:])
    assert set(steps) == {"reading the prompt"} and "drops the thinking" in last
