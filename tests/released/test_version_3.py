"""Checkpoints of version 3, a draft of version 2 and a project's place still open whole.

The first release with those formats wrote the files in `version_3/`. Only the path in `place.json`
was changed. They are evidence, so never regenerate or edit them.
"""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from workbench.sandbox.draft import Draft
from workbench.sandbox.views import ScratchView
from workbench.undo import reverting
from workbench.workspace.paths import Workspace

SAMPLES = Path(__file__).with_name("version_3") / "project"


@pytest.fixture
def stored(home, project):
    project[".gitignore"], project[".env"] = ".env\n*.tmp\n", "A=2\n"
    project["its.txt"], project["mine.txt"] = "new\n", "mine\n"
    return shutil.copytree(SAMPLES, home / "projects/of-another-path")


def test_a_moved_project_is_undone_but_for_the_users_save(stored, project):
    with closing(sqlite3.connect(stored / "checkpoints.sqlite")) as database:
        database.executescript((stored / "checkpoints.sql").read_text("utf-8"))
    for entry in json.loads((stored / "place.json").read_text())["identity"]["entries"]:
        name, time = entry.split()
        os.utime(project.root / name.strip("'"), ns=(int(time), int(time)))
    assert reverting.undo(Workspace(project.root)).doubtful == {"mine.txt"}
    assert (project[".env"], project["its.txt"], project["mine.txt"]) == (
        "A=1\n",
        "old\n",
        "mine\n",
    )


def test_a_draft_knows_its_work_its_by_products_and_its_obstacles(stored, project):
    draft = Draft(ScratchView(Workspace(project.root), stored / "draft"))
    assert not draft.catch_up()
    assert [change.path for change in draft.changes()] == ["copy", "its.txt", "kept.tmp"]
    assert [extra.name for extra in draft.extras()] == ["other.tmp"]
    assert (draft.left_out(), list(draft.obstacles())) == (["other.tmp"], ["copy"])
