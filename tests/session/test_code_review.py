"""`/review`: what is compared, what the model is sent, and what is made of its answer."""

import json

import pytest

from tests.calls import read, write
from tests.sealing import BROKEN, FIXED, UNITTEST, lay_out, needs_a_seal
from tests.stand_in import MODEL
from workbench.problem import Problem


def found(*findings):
    names = ("path", "line", "problem")
    return json.dumps({"findings": [dict(zip(names, one, strict=True)) for one in findings]})


async def review(agent, wanted=""):
    changes = (agent.session or await agent.open()).changes
    await changes.review(made := await changes.prepare_review(wanted))
    return made


@pytest.fixture
def branch(git, project):
    """`hotter` has one commit, and the trunk has moved on since."""
    git("branch", "-M", "main")
    git("checkout", "-qb", "hotter")
    project["kiln.txt"], project[".env"] = "1200\n", "KEY=hunter3\n"
    git("mv", "old.txt", "moved [x].txt")
    git("commit", "-qam", "Raise the heat")
    git("checkout", "-q", "main")
    project["trunk.txt"] = "later\n"
    git("add", ".")
    git("commit", "-qm", "Move on")


@pytest.mark.parametrize(
    ("here", "wanted"),
    [("main", "hotter"), ("main", "main..hotter"), ("hotter", ""), ("hotter", "main")],
)
async def test_a_branch_is_compared_from_its_fork(agent, server, git, branch, here, wanted):
    git("checkout", "-q", here)
    server.play(found(("kiln.txt", 1, "Too hot.")))
    made = await review(agent, wanted)
    assert [file.path for file in made.files] == [".env", "kiln.txt", "moved [x].txt"]
    assert made.is_checked_out == (here == "hotter") and "kiln.txt:1: Too hot." in agent.notices
    assert "Raise the heat" in server.sent() and "-900\n+1| 1200" in server.sent()
    assert "hunter" not in server.sent()
    assert made.task_for(made.findings).endswith("kiln.txt:1: Too hot.\n> 1200")


async def test_uncommitted_work_has_its_new_files_and_is_read_in_parts(agent, server, project, git):
    for name in ("a.txt", "b.txt", "build/out.txt"):
        project[name] = "".join(f"{name} has a line {n}\n" for n in range(900))
    project["uv.lock"], project["logo.png"] = "pinned\n", b"\x89PNG\x00"
    server.play(*[found(("a.txt", 3, "Odd."))] * 9)
    made = await review(agent)
    sent = "".join(server.sent(at) for at in range(len(server.chats)))
    assert len(server.chats) > 2 and made.is_whole and len(made.findings) == 1
    assert all(sent.count(f"| {name}.txt has a line") == 900 for name in "ab")
    assert "build/out" not in sent and "pinned" not in sent and "uv.lock" in made.notes[0]


async def test_a_guided_model_is_shown_no_code_but_the_change(agent, server, project, git):
    server.models[MODEL].parameters = 10**9
    project["shop.py"] = "PRICE = 5\n"
    server.play(found())
    assert (await review(agent)).is_whole
    assert "PRICE = 5" in server.sent() and len(server.chats[-1]["messages"]) == 2


async def test_a_known_secret_in_the_diff_is_masked(agent, server, project, git, monkeypatch):
    key = "sk-live-4f9a27c1d8e6b3057a1c"
    monkeypatch.setenv("SHOP_API_KEY", key)
    project["shop.py"] = f"KEY = '{key}'\n"
    server.play(found())
    await review(agent)
    assert "KEY = '[hidden secret]'" in server.sent() and key not in server.sent()


async def test_a_new_file_in_a_moved_ones_place_is_shown(agent, project, git):
    git("mv", "kiln.txt", "oven.txt")
    project["kiln.txt"] = "see oven.txt\n"
    shown = [(file.path, file.before) for file in (await review(agent)).files]
    assert shown == [("kiln.txt", "900\n"), ("oven.txt", None)]


@pytest.mark.parametrize(
    ("answer", "places"),
    [
        (found(), []),
        (f"```json\n{found(('./kiln.txt', '1-2', 'Hot.'))}\n```", [("kiln.txt", 1)]),
        (found(("kiln.txt", 1, "Hot."), ("kiln.txt", 2, "Cut"))[:-6], [("kiln.txt", 1)]),
        (found(("elsewhere.txt", 1, "Hot.")), [("", 0)]),
        ("1. `kiln.txt:1`: Too hot.", [("kiln.txt", 1)]),
        ('{"findings": [{"pa', None),
    ],
)
async def test_an_answer_is_read_as_far_as_it_goes(agent, server, project, git, answer, places):
    project["kiln.txt"] = "1200\n"
    server.play(answer, answer)
    made = await review(agent)
    assert ([(f.path, f.line) for f in made.findings] if made.is_whole else None) == places


@pytest.mark.parametrize(
    ("wanted", "said"),
    [("", "nothing to review"), ("hoter", "'hotter'"), ("--output=x", "knows no branch")],
)
async def test_what_cannot_be_reviewed_says_why(agent, project, branch, wanted, said):
    with pytest.raises(Problem, match=said):
        await review(agent, wanted)
    assert "x" not in project


@needs_a_seal
async def test_a_branch_gets_its_verdict_without_a_checkout(agent, server, project, git):
    lay_out(project)
    git("add", ".")
    git("commit", "-qm", "Add sums")
    git("checkout", "-qb", "mended")
    project["calc.py"] = FIXED
    git("commit", "-qam", "Mend sums")
    git("checkout", "-q", "-")
    await (await agent.open(test_command=UNITTEST)).review.choose_trials(True)
    server.play(found())
    made = await review(agent, "mended")
    assert made.trial.fixed == ("test_sum",) and project["calc.py"] == BROKEN
    assert made.evidence.summary == "every changed line ran"


async def test_the_reviewer_may_look_up_callers_but_not_write(agent, server, project, git):
    project["kiln.txt"], project["old.txt"] = "1200\n", "old\n"
    answer = {"path": "kiln.txt", "line": 1, "problem": "Too hot.", "severity": "high"}
    server.play(read("old.txt") + write("new.txt", "x\n"), json.dumps({"findings": [answer]}))
    made = await review(agent)
    assert "1| old" in server.sent() and "new.txt" not in project and not agent.reviews
    assert "kiln.txt:1: [high] Too hot." in made.report()
