"""Between proposals, which a person reads, and the files that a scratch view holds."""

import os
import stat
from collections.abc import Iterable

from workbench.checks.project_tools import is_test
from workbench.problem import Problem
from workbench.tools.proposals import Edit, FileChange, Move, Proposal, Removal, Write
from workbench.workspace import textfile, writes
from workbench.workspace.paths import Workspace, is_secret
from workbench.workspace.sandbox.draft import DraftChange
from workbench.workspace.sandbox.views import Pending
from workbench.workspace.states import examine

CHANGES_TESTS = "This changes the tests, so that they pass says less."


def bares_a_secret(proposal: Proposal) -> bool:
    """Under another name, sealed code could read it."""
    return isinstance(proposal, Move) and any(map(is_secret, proposal.files))


def pending(write: Write, workspace: Workspace, earlier: Iterable[Pending] = ()) -> list[Pending]:
    """The files as they would be after a write that follows the `earlier` ones."""
    known = {file.name: file for file in earlier}

    def current(name: str) -> Pending:
        state, data = examine(workspace.locate(name))
        if state and data is None:
            raise Problem(f"{name} is too large for a scratch view. Use a command for it.")
        return known.get(name) or Pending(name, data, state.mode if state else 0)

    if isinstance(write, Edit):
        data = textfile.encode(write.after, write.path, workspace.encoding)
        mode = current(write.path).mode or stat.S_IFREG | (0o755 if write.executable else 0o644)
        return [Pending(write.path, data, mode)]
    gone = [Pending(name, None, 0) for name in dict.fromkeys([*write.files, write.path])]
    if not isinstance(write, Move):
        return gone
    return gone + [
        Pending(write.to + file.name.removeprefix(write.path), file.data, file.mode)
        for file in map(current, write.files)
    ]


def proposal(change: DraftChange, workspace: Workspace) -> Proposal:
    before, new, name = change.before, change.new, change.new.name
    old_text = _text(change.old, before.mode, workspace) if before else None
    new_text = _text(new.data, new.mode, workspace)
    warnings = [CHANGES_TESTS] if is_test(name) else []
    if new.data is None:
        fingerprint = writes.fingerprint(workspace, name)
        return Removal(name, (name,), fingerprint, old_text, warnings=tuple(warnings))
    if before and before.mode != new.mode:
        warnings.append(
            f"Its mode goes from {stat.filemode(before.mode)} to {stat.filemode(new.mode)}."
        )
    if new_text is not None and new_text != old_text and (old_text is not None or not before):
        executable = not before and bool(new.mode & stat.S_IXUSR)
        return Edit(name, old_text, new_text, executable, warnings=tuple(warnings))
    was = _described(change.old, before.mode) if before else "nothing"
    detail = f"It was {was}, and becomes {_described(new.data, new.mode)}."
    return FileChange(name, detail, warnings=tuple(warnings))


def _text(data: bytes | None, mode: int, workspace: Workspace) -> str | None:
    """None unless the text stands for exactly these bytes."""
    if data is None or not stat.S_ISREG(mode) or len(data) > textfile.MAX_BYTES:
        return None
    try:
        text = textfile.decode(data, "", workspace.encoding)
        return text if textfile.encode(text, "", workspace.encoding) == data else None
    except Problem:
        return None


def _described(data: bytes | None, mode: int) -> str:
    if data is None:
        return "a file too large to keep"
    if stat.S_ISLNK(mode):
        return f"a link to {os.fsdecode(data)!r}"
    return f"a file of {len(data):,} bytes"
