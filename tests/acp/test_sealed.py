from tests.calls import finish, read, write
from tests.sealing import BROKEN, FIXED, TESTS, UNITTEST, WRONG, needs_a_seal

pytestmark = needs_a_seal


async def test_a_request_comes_with_its_trial(editor, project, server):
    project["calc.py"], project["test_calc.py"] = BROKEN, TESTS
    server.play(write("calc.py", FIXED.replace("-a", "a")), write("calc.py", FIXED))
    editor.answers = ["reject"]
    await editor.start("--trial", "--test", UNITTEST)
    await editor.say("Go.")
    assert editor.shown(0)[1].startswith("Verdict: broken")
    assert editor.shown(1)[1].startswith("Verdict: fixed")
    assert project["calc.py"] == FIXED


async def test_a_draft_is_one_request(editor, project, server):
    project["calc.py"] = BROKEN
    server.play(read("calc.py"), write("calc.py", WRONG) + write("new.txt", "new\n"), finish())
    editor.answers = ["reject"]
    await editor.start(read=True, write=True)
    await editor.say("/draft Go.")
    assert editor.shown()[0] == [("calc.py", BROKEN, WRONG), ("new.txt", None, "new\n")]
    assert list(project.state()) == ["calc.py"]

    editor.buffers["calc.py"] = BROKEN + "# typed\n"
    await editor.say("/draft review")
    assert (project["calc.py"], project["new.txt"]) == (WRONG + "# typed\n", "new\n")
    assert len(editor.requests) == 3  # it was shown again, with the typed line
    assert {call["status"] for call in editor.calls} <= {"completed", "failed"}
