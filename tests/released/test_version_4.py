"""Permissions of version 4, a queue of version 2 and scores of version 1 still open whole.

The files in `version_4/` are evidence, so never regenerate or edit them.
"""

import shutil
from pathlib import Path

import pytest

from workbench import storage
from workbench.review.permissions import Permissions
from workbench.review.proposals import Fetch, OutsideRead
from workbench.session import scores
from workbench.session.queue_rows import rows_of
from workbench.session.queue_store import QueueStore


@pytest.fixture(autouse=True)
def stored(project):
    samples = Path(__file__).with_name("version_4")
    shutil.copytree(samples, storage.project_folder(project.root), dirs_exist_ok=True)


def test_folders_and_sites_stay_allowed(project):
    allows = Permissions(project.root).allows
    assert allows(OutsideRead("/srv/lib/a.py", "/srv/lib"))
    assert allows(Fetch("https://docs.example.org/a", "docs.example.org"))
    assert not allows(Fetch("https://example.org/a", "example.org"))


def test_tasks_know_what_they_build_on_and_collide_with(project):
    assert [row.warning for row in rows_of(QueueStore(project.root))] == [
        "collides with task 3 in kiln.txt",
        "builds on task 1 · collides with task 3 in kiln.txt",
        "collides with task 1 in kiln.txt · collides with task 2 in kiln.txt",
    ]


def test_an_attempt_is_kept_beside_the_real_commit(project):
    record = scores.load(project.root)
    (score,) = record.of("stand-in:latest")
    assert not score.why_not and "2 * a" in score.changes[0].after
    assert record.exercise(score.commit).message == "Offer double(a)"
