"""Converting between proposals, which a person reads, and changes, which hold bytes."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress

from workbench.problem import Problem
from workbench.review.proposals import Edit, FileChange, Move, Proposal, Removal, Write
from workbench.undo import writes
from workbench.workspace import notebooks, textfile
from workbench.workspace.changes import (
    MAX_FILE_BYTES,
    NEW_FOLDER,
    UMASK,
    Change,
    Content,
    LargeFile,
    State,
    alike,
    data_of,
    examine,
    whole,
)
from workbench.workspace.paths import Workspace, is_secret

_USUAL_MODES = {0o644, 0o755, 0o664 & ~UMASK, 0o775 & ~UMASK}


def exposes_a_secret(proposal: Proposal) -> bool:
    """The seal hides a secret file by its name, so a move would let sealed code read it."""
    return isinstance(proposal, Move) and any(map(is_secret, proposal.files))


def to_changes(write: Write, workspace: Workspace, earlier: Iterable[Change] = ()) -> list[Change]:
    """What a write would change, if it followed the `earlier` changes."""
    known = {change.path: change.after for change in earlier}

    def current(name: str) -> State | None:
        path = workspace.locate(name)
        return known[name] if name in known else whole(path, *examine(path))

    def readable(name: str) -> State | None:
        if (state := current(name)) and not isinstance(state, Content | LargeFile):
            raise Problem(f"{name} is no file that can be read. Use a command for it.")
        return state

    if isinstance(write, Edit):
        return [of_edit(write, readable(write.path), workspace.encoding)]
    gone = [Change(name, current(name), None) for name in dict.fromkeys([*write.files, write.path])]
    if not isinstance(write, Move):
        return gone
    return gone + [
        Change(write.to + name.removeprefix(write.path), None, readable(name))
        for name in write.files
    ]


def of_edit(edit: Edit, old: State | None, encoding: str) -> Change:
    data = textfile.encode(edit.after, edit.path, encoding, data_of(old))
    mode = old.mode if old else stat.S_IFREG | (0o777 if edit.executable else 0o666) & ~UMASK
    return Change(edit.path, old, Content.of(data, mode))


def as_edited(change: Change, edit: Edit, encoding: str) -> Change:
    """The change with the text that the user made of it in the review."""
    assert change.after
    data = textfile.encode(edit.after, edit.path, encoding, data_of(change.after))
    return Change(change.path, change.before, Content.of(data, change.after.mode))


def to_proposal(change: Change, workspace: Workspace) -> Proposal:
    name, before, after = change.path, change.before, change.after
    old_text, new_text = _text(name, before, workspace), _text(name, after, workspace)
    warnings: list[str] = []
    if change.only_folder and after and (before or not alike(after, NEW_FOLDER)):
        return FileChange(name, f"This folder gets the mode {_mode(after)}.")
    if change.only_folder:
        return FileChange(name, f"This empty folder is {'made' if after else 'removed'}.")
    if not after:
        fingerprint = writes.fingerprint(workspace, name)
        return Removal(name, (name,), fingerprint, old_text, warnings=tuple(warnings))
    if before and before.mode != after.mode:
        warnings.append(f"Its mode goes from {_mode(before)} to {_mode(after)}.")
    elif not before and stat.S_ISREG(after.mode) and stat.S_IMODE(after.mode) not in _USUAL_MODES:
        warnings.append(f"Its mode is {_mode(after)}.")
    if (
        notebooks.is_notebook(name)
        and new_text is not None
        and (old_text is not None or not before)
    ):
        with suppress(Problem):
            from_text = textfile.encode(new_text, name, workspace.encoding, data_of(before))
            if from_text != data_of(after):
                warnings.append("Its outputs or metadata are new too, and are not shown.")
    if new_text is not None and new_text != old_text and (old_text is not None or not before):
        executable = not before and bool(after.mode & stat.S_IXUSR)
        return Edit(name, old_text, new_text, executable, warnings=tuple(warnings))
    detail = f"It was {_described(before)}, and becomes {_described(after)}."
    return FileChange(name, detail, warnings=tuple(warnings))


def _mode(state: State) -> str:
    risks = {
        stat.S_ISUID: "runs as its owner",
        stat.S_ISGID: "runs as its group",
        stat.S_IWOTH: "anyone can write to it",
    }
    found = [risk for bit, risk in risks.items() if state.mode & bit and stat.S_ISREG(state.mode)]
    return f"{stat.S_IMODE(state.mode):o} ({', '.join([stat.filemode(state.mode), *found])})"


def _text(name: str, state: State | None, workspace: Workspace) -> str | None:
    """None unless the text stands for exactly these bytes."""
    if not isinstance(state, Content) or not stat.S_ISREG(state.mode):
        return None
    if len(state.data) > textfile.MAX_BYTES:
        return None
    try:
        text = textfile.decode(state.data, name, workspace.encoding)
        return text if textfile.is_faithful(state.data, name, workspace.encoding) else None
    except Problem:
        return None


def _described(state: State | None) -> str:
    if not isinstance(state, Content):
        return f"a file of over {MAX_FILE_BYTES // 10**6} MB" if state else "nothing"
    if stat.S_ISLNK(state.mode):
        return f"a link to {os.fsdecode(state.data)!r}"
    return f"a file of {len(state.data):,} bytes"
