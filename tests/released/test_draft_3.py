"""A draft of version 3 still opens whole. Never regenerate or edit the files in `draft_3/`."""

import shutil
from pathlib import Path

from workbench.sandbox.draft import Draft
from workbench.sandbox.views import ScratchView
from workbench.workspace.paths import Workspace


def test_a_draft_knows_the_change_that_the_workspace_shared_for_a_while(project, tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("draft_3"), tmp_path / "draft")
    project["a.txt"] = "1\n2\n3\n"
    draft = Draft(ScratchView(Workspace(project.root), folder))
    assert not draft.catch_up()
    assert [change.after.data for change in draft.changes()] == [b"one\n2\nthree\n"]
