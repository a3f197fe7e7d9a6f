"""Trials, drafts and confined commands, by keys."""

from tests.calls import command, write
from tests.sealing import BROKEN, FIXED, UNITTEST, WRONG, lay_out, needs_a_seal

pytestmark = needs_a_seal


async def test_one_yes_and_reviews_arrive_tested(screen, server, project, home):
    (home / "settings.toml").write_text(f"test_command = {UNITTEST!r}\n")
    lay_out(project)
    server.play(write("calc.py", WRONG), write("calc.py", FIXED + "print(oops)\n"))
    async with screen() as user:
        await user.send("Go.")
        await user.review("test each change")
        assert "-m unittest" in user.text
        await user.press("ctrl+t")
        await user.review("send it back")
        await user.press("ctrl+t")
        await user.shows("6 != 5")
        await user.press("escape")
        await user.review()
        await user.press("<")
        await user.review("✗ undefined name 'oops'")
        assert "6 != 5" in server.sent() and project["calc.py"] == BROKEN
        await user.press("]")
        await user.answer("space")
        await user.review("✓ fixes test_sum")
        await user.press("y")
        await user.shows("Done.")
    assert project["calc.py"] == FIXED


async def test_evidence_is_marked_and_each_part_has_its_key(screen, server, project):
    lay_out(project)
    guarded = FIXED.replace("    return a + b", "    if a < 0:\n        return 0\n    return a + b")
    server.play(write("calc.py", guarded + "\n\nSPARE = 1\n"))
    async with screen(test=UNITTEST, trial=True) as user:
        await user.send("Mend @calc.py")
        await user.review("The fix works without this hunk.")
        assert "return 0  ○ no test ran this" in user.text
        await user.answer("-")
        await user.review("1 changed line never ran")
        await user.answer("*")
        await user.review("Queued")
        await user.press("y")
        await user.shows("Done.")
    assert project["calc.py"] == guarded and "Add one that does.\ncalc.py: 3" in server.sent()


async def test_what_the_seal_hides_is_opened_and_revoked(screen, server, project, monkeypatch):
    lay_out(project)
    project["test_calc.py"] += "\n\nimport os\n\nURL = os.environ['DATABASE_URL']\n"
    monkeypatch.setenv("DATABASE_URL", "sqlite://")
    server.play(write("calc.py", FIXED))
    async with screen(test=UNITTEST, trial=True) as user:
        await user.send("Mend @calc.py")
        await user.review("= open")
        await user.answer("=")
        await user.click("Yes, open it")
        await user.review("✓ fixes test_sum")
        await user.press("y")
        await user.idle()
        await user.send("/permissions")
        await user.click("may read the variable DATABASE_URL")
        await user.shows("Revoked")
        assert not user.session.review.granted()


async def test_a_draft_lands_whole_and_one_yes_is_enough_once_it_is_seen(screen, server, project):
    server.play(command("seq 100 > a; cp a b"), "Done.", command("echo 2 > b"), "Again.")
    async with screen() as user:
        await user.send("/draft Go.")
        await user.review("file 1 of 2")
        assert [item.path for item in user.panes.files.blocks] == ["a", "b"]
        await user.press("y")
        await user.review("file 2 of 2")
        await user.answer("n")
        await user.press(*"two", "enter")
        await user.review("Again.")
        assert not project.state() and "y approve file" in user.text
        while "all seen" not in user.text:
            await user.press("pagedown")
        await user.press("y")
        await user.shows("Landed 2 files")
        await user.shows("A b")
    assert project["a"].endswith("100\n") and project["b"] == "2\n"


async def test_a_command_is_previewed_and_run_unconfined(screen, server, project, home, tmp_path):
    (home / "settings.toml").write_text('sandbox = "on"\n')
    server.play(command(f"echo made > a; touch {tmp_path}/outside"))
    async with screen() as user:
        await user.send("Go.")
        await user.review("Run confined")
        await user.press("ctrl+t")
        await user.shows("+ made")
        assert not project.state() and not (tmp_path / "outside").exists()
        await user.press("escape")
        await user.review()
        await user.press("%")
        await user.shows("Done.")
    assert (tmp_path / "outside").exists()


async def test_a_save_during_the_review_brings_a_new_verdict(screen, server, project):
    lay_out(project)
    server.play(write("calc.py", FIXED))
    async with screen(test=UNITTEST, trial=True) as user:
        await user.send("Mend @calc.py")
        await user.review("✓ fixes test_sum")
        project["test_calc.py"] = project["test_calc.py"].replace("3), 5)", "3), -1)")
        await user.review("✗ breaks test_sum")
        assert "✓ fixes test_sum" not in user.text.rpartition("calc.py")[2]
