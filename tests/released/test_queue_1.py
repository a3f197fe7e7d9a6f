"""A queue in version 1 of its format still opens whole.

The first release with a queue wrote the files in `queue_1/`. Only its empty lock files and folders
were left out. They are evidence, so never regenerate or edit them.
"""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.calls import finish, read, write
from tests.sealing import FIXED, UNITTEST, lay_out, needs_a_seal
from workbench.problem import Problem
from workbench.session.queue_rows import rows_of
from workbench.session.queue_store import QueueStore


@pytest.fixture
def store(project):
    lay_out(project)
    project[".env"], project["notes.md"] = "KEY=1\n", "Sums.\n"
    store = QueueStore(project.root)
    shutil.copytree(Path(__file__).with_name("queue_1"), store.folder)
    return store


def test_each_task_is_listed(store):
    assert [(row.name, row.status, row.size, row.last_words) for row in rows_of(store)] == [
        ("2", "question", "1 file +1 −0", "Which colour?"),
        ("3", "question", "", "Read .env?"),
        ("4", "fixed", "1 file +1 −1", "Fixed the sum."),
        ("4.1", "fixed", "1 file +2 −1", "Fixed the sum."),
        ("5", "waiting", "", ""),
    ]
    assert rows_of(store)[-1].title == "Später: 日本語"
    assert store.landing_of("1") and store.add("Another.").id == "6"


def test_a_newer_format_is_refused_and_left_alone(store):
    file = store.folder / "queue.json"
    file.write_text(newer := json.dumps(json.loads(file.read_bytes()) | {"version": 3}))
    with pytest.raises(Problem, match="newer Workbench"):
        store.add("Another.")
    assert file.read_text() == newer


@needs_a_seal
@pytest.mark.skipif(sys.platform != "linux", reason="the drafts are upper layers of an overlay")
async def test_its_drafts_go_on_and_land(store, agent, server, project, cli):
    assert cli("queue", "land", "4", "--approve=writes", "--test", UNITTEST).returncode == 0
    assert project["calc.py"] == FIXED
    queue = (await agent.open(test_command="true")).queue
    await queue.drop("5")
    await queue.reply("2", "Teal.")
    await queue.review("3")
    server.play(write("more.txt", "teal\n") + finish(), read(".env"))
    await queue.run(agent.session.model, 1, lambda text: None)
    assert "Paint it." in server.sent(0) and "KEY=1" in server.sent()
    assert (await queue.review("2")).landed
    assert (project["paint.txt"], project["more.txt"]) == ("undecided\n", "teal\n")
