"""Carrying an edit over to a file that was saved while the edit was under review."""

from msgspec.structs import replace

from workbench.problem import Problem
from workbench.tools.proposals import Edit
from workbench.workspace import textfile
from workbench.workspace.merging import merge
from workbench.workspace.paths import Workspace


def rebased(edit: Edit, workspace: Workspace) -> Edit | None:
    """The same change to the file as it is now, to be reviewed anew. None on a conflict."""
    try:
        now = textfile.read(workspace, edit.path)
        if now is None or now == edit.before:
            return None
        textfile.check_faithful(workspace, edit.path, now)
    except Problem:
        return None
    merged = merge(*(text.encode() for text in (edit.before or "", now, edit.after)))
    if merged is None:
        return None
    note = f"{edit.path} was saved during the review. This is the change again, with that kept."
    warnings = edit.warnings if note in edit.warnings else (*edit.warnings, note)
    return replace(edit, before=now, after=merged.decode(), executable=False, warnings=warnings)
