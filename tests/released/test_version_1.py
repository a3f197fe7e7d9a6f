"""What release 0.1.0 stored still opens whole.

That release wrote the files in `version_1/`, or accepted those that a person types. Only the
workspace's path in the journal was changed. They are evidence, so never regenerate or edit them.
"""

import hashlib
import json
import os
import re
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.calls import command, finish, write
from tests.conftest import WORKBENCH
from tests.stand_in import Installed

SAMPLES = Path(__file__).with_name("version_1")
[JOURNAL] = SAMPLES.glob("project/conversations/*.jsonl")
BEFORE = {"kiln.py": b"HEAT = 900\r\n", "old.txt": b"old\n", "notes/glaze.txt": b"tenmoku\n"}
AFTER = {
    "kiln.py": b"HEAT = 1200\r\n",
    "new/shelf.txt": "棚\n".encode("cp932"),
    "recipes/glaze.txt": b"tenmoku\n",
    "fired.txt": b"fired\n",
}


@pytest.fixture(autouse=True)
def stored(home, project, server):
    server.models["potter:7b"] = Installed(abilities=("completion", "thinking"))
    shutil.copytree(SAMPLES / "home", home, dirs_exist_ok=True)
    # Spelled out, since the folder's name is a part of the format.
    name = hashlib.sha256(os.fsencode(project.root.resolve())).hexdigest()[:16]
    folder = shutil.copytree(SAMPLES / "project", home / "projects" / name)
    with closing(sqlite3.connect(folder / "checkpoints.sqlite")) as database:
        database.executescript((folder / "checkpoints.sql").read_text("utf-8"))
    for path, content in AFTER.items():
        project[path] = content
        (project.root / path).chmod(0o644)
        (project.root / path).parent.chmod(0o755)


def files(project):
    return {name: data for name, (_, data) in project.state().items() if data}


def test_a_journal_is_listed_and_resumed(cli, server):
    lines = JOURNAL.read_text("utf-8").splitlines()
    assert {json.loads(line)["type"] for line in lines} == {
        "journal", "model", "user_message", "nudge", "reply", "proposal", "approved",
        "files_changed", "tool_result", "notice", "compacted", "rewound", "task_ended",
    }  # fmt: skip
    assert "What is a kiln?" in cli("sessions").stdout
    done = cli("run", "And now?", "--resume", JOURNAL.stem)
    assert done.returncode == 0 and "damaged" not in done.stderr
    rest = server.sent(0)
    for text in (
        "We spoke of ovens.", "Look at @log.txt", "COLOUR=blue", "42", "Keep the cellar.",
        "窯を熱くして\nand tidy up.", "HEAT = 1200", "Moved notes to recipes.", "Deleted old.txt.",
        "echo fired > fired.txt", "The kiln is hot.", "The user put back", "And now?",
    ):  # fmt: skip
        assert text in rest
        rest = rest.partition(text)[2]
    for summarised_dropped_or_rewound in ("An oven for clay.", "cone six", "A wrong"):
        assert summarised_dropped_or_rewound not in server.sent(0)


def test_checkpoints_undo_and_redo(cli, project):
    assert (cli("undo").returncode, files(project)) == (0, BEFORE)
    assert (cli("redo").returncode, files(project)) == (0, AFTER)


def test_each_kind_of_rule_is_listed(cli):
    assert cli("permissions").stdout.splitlines() == [
        "1  all writes",
        "2  commands that start with: echo fired",
        "3  the MCP tool tides add",
        "4  this repository's test command: echo trusted",
    ]


def test_rules_move_to_format_2_whole(cli, home):
    cli("permissions", "--revoke", "1")
    [file] = home.glob("projects/*/permissions.json")
    old = json.loads((SAMPLES / "project/permissions.json").read_text())
    new = json.loads(file.read_text())
    assert (new["version"], new["rules"]) == (4, old["rules"][1:])


def test_rules_and_settings_apply(cli, server, project):
    server.play(write("a.txt", "釉\n") + command("echo fired twice") + command("echo other"))
    done = cli("run", "Go.")
    assert done.returncode == 3 and "echo other" in done.stdout
    assert "fired twice\n" in done.stderr
    assert files(project)["a.txt"] == "釉\n".encode("cp932")


def test_a_trusted_test_command_runs_unasked(cli, server, project, home):
    (home / "profiles.json").unlink()  # which turns the tests off
    project[".workbench/settings.toml"] = 'version = 1\ntest_command = "echo trusted"\n'
    server.play(write("a.txt", "a\n"), finish())
    done = cli("run", "Go.")
    assert done.returncode == 0 and "trusted" in done.stderr.splitlines()


def test_a_profile_applies(cli, server, home):
    (home / "settings.toml").unlink()  # which names a model and a dialect too
    lines = cli("run", "Go.", "--json").stdout.splitlines()
    chosen = next(event for event in map(json.loads, lines) if event["type"] == "model")
    assert (chosen["model"], chosen["dialect"]) == ("potter:7b", "source")
    assert server.chats[0]["think"] is False
    sampling = {"temperature": 0.3, "top_p": 0.8, "top_k": 30, "min_p": 0.05, "repeat_penalty": 1.1}
    assert server.chats[0]["options"].items() >= (sampling | {"num_ctx": 12288}).items()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_the_screen_takes_the_theme_and_what_was_typed(project):
    from tests.terminal import Terminal

    with Terminal(WORKBENCH, project.root) as terminal:
        terminal.wait_for("ready")
        terminal.wait_for("tidy", terminal.type("\x1b[A"))
        # The background, #2b1d14, which Textual may round down.
        assert re.search(rb"48;2;4[23];29;20", terminal.output)
