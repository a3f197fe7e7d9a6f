from workbench.undo.writes import Writer
from workbench.workspace.changes import Change, Content, examine


def write_file(workspace, task, call, name, before, after):
    """Land one write, as an approved edit would."""
    now = examine(workspace.root / name)[0]
    mode = now.mode if now else Content.of(b"").mode
    old = None if before is None else Content.of(before, mode)
    return Writer(workspace, task, call).write_all([Change(name, old, Content.of(after, mode))])
