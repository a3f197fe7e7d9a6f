import os
import stat
from contextlib import suppress

from workbench.dialects.spec import Parameter, ToolSpec
from workbench.problem import Problem
from workbench.review.proposals import Removal
from workbench.tools import new_content
from workbench.tools.tool import Arguments, Tool, ToolAccess
from workbench.undo import writes
from workbench.workspace.changes import MAX_FILE_BYTES
from workbench.workspace.paths import Workspace


def plan(arguments: Arguments, access: ToolAccess) -> Removal:
    workspace = access.workspace
    name = workspace.admit(arguments["path"], follow=False)
    files, warnings = files_of(workspace, name)
    text = None
    if not workspace.locate(name).is_symlink():
        with suppress(Problem):  # a folder or a binary file is shown by name
            text = access.text(name)
    new_content.refuse_if_changed(access, name, text)
    return Removal(name, files, writes.fingerprint(workspace, name), text, warnings=warnings)


def files_of(workspace: Workspace, name: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The files at or under a path, and a warning for those that undo cannot bring back."""
    if name == ".":
        raise Problem("The project's own folder cannot be moved or deleted.")
    if not os.path.lexists(workspace.locate(name)):
        raise Problem(f"{name} does not exist. Find the file with search_files.")
    found = {n: workspace.locate(n).lstat() for n in writes.contents_of(workspace, name)}
    files = tuple(n for n, status in found.items() if not stat.S_ISDIR(status.st_mode))
    large = [n for n in files if found[n].st_size > MAX_FILE_BYTES]
    return files, tuple(
        f"{n} is over {MAX_FILE_BYTES // 10**6} MB: this cannot be undone." for n in large
    )


TOOL = Tool(
    ToolSpec(
        "delete_file",
        "Delete a file or folder.",
        (Parameter("path"),),
        synonyms="remove_file delete",
    ),
    plan,
    "write",
)
