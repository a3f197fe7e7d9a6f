from tests.calls import call, finish, write
from tests.conftest import until
from tests.sealing import BROKEN, FIXED, UNITTEST, lay_out, needs_a_seal

pytestmark = needs_a_seal


async def test_tasks_are_queued_answered_landed_and_undone(screen, server, project, monkeypatch):
    lay_out(project)
    server.play(
        call("ask_followup_question", question="Which [b]colour[/b]?"),
        write("calc.py", FIXED) + finish(),
        write("paint.txt", "teal\n") + finish(),
    )
    async with screen((80, 24), test=UNITTEST) as app:
        rung = []
        monkeypatch.setattr(app.app, "bell", lambda: rung.append(True))
        for line in ("/queue Paint it.", "/queue Fix calc.py", "/queue run"):
            await app.send(line)
        await until(lambda: rung, lambda: app.text)
        await app.send("/queue")
        for text in ("Asks: Which [b]colour[/b]?", "✓ fixed", "1 file +1 −1"):
            await app.shows(text)
        await app.press("down", "enter")
        await app.review("return a + b")
        await app.press("y")
        await app.shows("landed    Fix calc.py")
        assert project["calc.py"] == FIXED
        await app.press("enter")
        await app.shows("Reply to task 1")
        await app.press(*"teal", "enter")
        await app.shows("Task 1 is back in the queue")
        await app.send("/queue run")
        await until(lambda: len(server.chats) == 3 and not app.session.queue.runner.busy)
        assert "teal" in server.sent() and "paint.txt" not in project

        await app.send("/queue")
        await app.shows("landed    Fix calc.py")
        await app.press("down", "enter")
        await app.shows("[x] calc.py")
        await app.press("enter")
        await app.shows("Restored 1 file")
        assert project["calc.py"] == BROKEN

        await app.send("/queue land 1")
        await app.review("teal")
        await app.press("y")
        await app.shows("Task 1 has landed")
        await app.send("/queue")
        await app.shows("undone    Fix calc.py")
