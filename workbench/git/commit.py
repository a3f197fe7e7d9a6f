"""Choosing the files of a git commit. Other changes stay staged or unstaged as they are."""

import os
import shutil
from pathlib import Path

from msgspec.structs import replace

from workbench import system
from workbench.edits import diffs
from workbench.events import FilesChanged, Journalled
from workbench.problem import Problem
from workbench.review.proposals import Commit
from workbench.visible import counted, encodable, listed, one_line
from workbench.workspace import branches, git, textfile
from workbench.workspace.paths import Workspace, is_secret

_NAMED = 8  # files in a warning
_FILE_BYTES = 300  # the least of a diff that is worth showing
_DIFFS, _DIFF_CHARACTERS = 60, 60_000
_MERGES = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")
_SECRETS = "may hold passwords or keys"


def find(workspace: Workspace, events: list[Journalled], everything: bool) -> Commit:
    """The conversation's changes; with none, what is staged; with none of that either, all."""
    root, touched, codes = workspace.root, _touched(events), _status(workspace)
    changed = {name: code for name, code in codes.items() if code != "!!" and name[-1] != "/"}
    if conflicts := [name for name, code in changed.items() if "U" in code or code in ("AA", "DD")]:
        raise Problem(f"Resolve and `git add` these conflicts first: {_listed(conflicts)}.")
    folders = tuple(name for name, code in codes.items() if code == "!!" and name.endswith("/"))
    unseen = [name for name in touched if codes.get(name) == "!!" or name.startswith(folders)]
    ours = [] if everything else [name for name in touched if name in changed]
    inner = git.changes_within(root)
    if not everything and not ours and (elsewhere := sorted({*touched} & {*inner})):
        raise Problem(
            f"This conversation's changes belong to another repository: {_listed(elsewhere)}. "
            "Commit them in that folder. /commit all takes the changes outside it."
        )
    # Git ends a merge only with all that is staged.
    is_merging = any(git.own_file(root, name).exists() for name in _MERGES)
    takes_the_index = is_merging or not (everything or ours)
    staged = _staged(workspace) if takes_the_index else {}
    if ours:
        why_not = "this conversation did not change them (/commit all takes them too)"
        left = [n for n in changed if n not in ours and not (is_merging and changed[n][1] == " ")]
    elif not everything and (staged or is_merging):
        why_not = "their changes are not staged (/commit all takes them too)"
        left = [name for name, code in changed.items() if code[1] != " "]
    else:
        why_not = f"they are new and {_SECRETS}"
        left = [name for name, code in changed.items() if code == "??" and is_secret(name)]
    taken = sorted(changed.keys() - left)
    files = {name: _verb(workspace, name, changed[name], name in touched) for name in taken}
    unstaged = {
        name: verb for name, verb in files.items() if is_merging and changed[name][1] != " "
    }
    if staged or is_merging:
        prefix = git.ask(root, "rev-parse", "--show-prefix").rstrip("\n")
        files = {prefix + name: verb for name, verb in unstaged.items()} | staged
    groups = {
        "Left out, since git ignores them": unseen,
        "Left out, since they belong to another repository": inner,
        f"Left out, since {why_not}": left,
        f"Included, and {_SECRETS}": [n for n in files if is_secret(n) and files[n] != "Remove"],
    }
    warnings = tuple(f"{why}: {_listed(names)}." for why, names in groups.items() if names)
    if is_merging:
        warnings = ("This ends the merge, so it takes all that is staged.", *warnings)
    elif not files:
        raise Problem(" ".join(["Git sees no change to commit.", *warnings]))
    return Commit("", files, bool(staged) or is_merging, unstaged, warnings=warnings)


def commands(root: Path, commit: Commit, index: Path) -> tuple[str, dict[str, str], str]:
    """The command, its variables, and a command for after it has succeeded.

    Files are added to a copy of the index, made at `index`, so a refusal leaves the real one.
    """
    # Hooks would inherit this flag, and their patterns would then match no file.
    literal, files = "--literal-pathspecs", commit.unstaged if commit.staged else commit.files
    steps = [["commit", "-m", commit.message]]
    if not files:
        return system.quote(["git", *steps[0]]), {}, ""
    if present := [path for path, verb in files.items() if verb != "Remove"]:
        steps.insert(0, [literal, "add", "--force", "--", *present])
    if gone := [path for path, verb in files.items() if verb == "Remove"]:
        options = ("--quiet", "--cached", "--force", "--ignore-unmatch")
        steps.insert(0, [literal, "rm", *options, "--", *gone])
    if commit.staged or branches.commit_named(root, "HEAD"):
        if (real := git.own_file(root, "index")).exists():
            shutil.copy2(real, index)
        steps[:0] = [] if commit.staged else [["read-tree", "--reset", "HEAD"]]
    return (
        " && ".join(system.quote(["git", *step]) for step in steps),
        {"GIT_INDEX_FILE": str(index)},
        system.quote(["git", literal, "reset", "--quiet", "--", *files]),
    )


def _staged(workspace: Workspace) -> dict[str, str]:
    """Of the whole repository, since a commit of the index takes all of that."""
    options = ("--cached", "--name-status", "--no-renames", "--no-relative", "-z")
    words = git.ask(workspace.root, "diff", *options).split("\0")
    verbs = {"A": "Add", "D": "Remove"}
    return {
        path: verbs.get(code, "Update") for code, path in zip(words[::2], words[1::2], strict=False)
    }


def changes(workspace: Workspace, found: Commit, limit: int) -> str:
    """Each file's diff against the last commit, with an equal share of `limit` bytes."""
    shown = list(found.files.items())[: max(limit // _FILE_BYTES, 1)]
    sections = []
    for path, verb in shown:
        text = encodable(f"{verb} {path}\n{_diff(workspace, found, path, verb)}")
        sections.append(text.encode()[: limit // len(shown)].decode(errors="ignore"))
    if more := len(found.files) - len(shown):
        sections.append(f"And {counted(more, 'more file')}.")
    return "\n".join(sections)


def diffs_of(workspace: Workspace, found: Commit) -> dict[str, str]:
    """For the review. A file whose diff is long, or that is far down a long list, has none."""
    files = list(found.files.items())[:_DIFFS]
    texts = {path: encodable(_diff(workspace, found, path, verb)) for path, verb in files}
    return {path: text for path, text in texts.items() if 0 < len(text) <= _DIFF_CHARACTERS}


def of_changes(workspace: Workspace, events: list[Journalled]) -> Commit:
    """As `find`, but it never falls back on the user's own changes."""
    found = find(workspace, events, everything=False)
    if found.staged or not found.files.keys() <= set(_touched(events)):
        raise Problem("Git sees no change in its files.")
    if secrets := list(filter(is_secret, found.files)):
        raise Problem(f"{_listed(secrets)} {_SECRETS}. Look at it, and commit it yourself.")
    left = [path for path in _touched(events) if path not in found.files]
    left = [path for path in left if workspace.locate(path).is_file()]
    return replace(found, warnings=(f"Git leaves out {_listed(left)}.",) * bool(left))


def must_be_clean(workspace: Workspace, paths: list[str]) -> None:
    """For a commit that is to hold one task's change to these files, and nothing else."""
    codes = _status(workspace)
    if any(git.own_file(workspace.root, name).exists() for name in _MERGES):
        raise Problem("Git is in the middle of a merge. End that first, or land without a commit.")
    if dirty := [path for path in paths if codes.get(path, "!!") != "!!"]:
        raise Problem(
            f"Uncommitted changes to {_listed(dirty)} would end up in the task's commit. "
            "Commit them first, or land without a commit."
        )


def _diff(workspace: Workspace, found: Commit, path: str, verb: str) -> str:
    if is_secret(path):
        return ""
    try:
        staged = found.staged
        if staged and found.unstaged:  # The commit of a merge takes these from the workspace.
            prefix = git.ask(workspace.root, "rev-parse", "--show-prefix").rstrip("\n")
            if path.startswith(prefix) and path.removeprefix(prefix) in found.unstaged:
                path, staged = path.removeprefix(prefix), False
        if verb == "Add" and not staged and not workspace.locate(path).is_symlink():
            return diffs.compare(None, textfile.read(workspace, path)).as_text()
        against, magic = ("--cached", "top,literal") if staged else ("HEAD", "literal")
        text = git.ask(workspace.root, "diff", "-U2", against, "--", f":({magic}){path}")
    except (Problem, OSError):  # it is no text
        return ""
    return "".join(text.partition("\n@@")[1:]).lstrip("\n")


def _touched(events: list[Journalled]) -> list[str]:
    """Without the files whose changes were all undone."""
    made = [(e.cause, c) for e in events if isinstance(e, FilesChanged) for c in e.changes]
    first = {change.path: change.before for _, change in reversed(made)}
    undone = {c.path: cause == "undo" and c.after == first[c.path] for cause, c in made}
    return sorted(path for path, is_undone in undone.items() if not is_undone)


def _status(workspace: Workspace) -> dict[str, str]:
    try:
        return git.status(workspace.root, "--untracked-files=all", "--ignored=matching")
    except Problem as problem:
        raise Problem(f"{problem}\nIf this is no repository, run `git init` first.") from None


def _verb(workspace: Workspace, path: str, code: str, is_ours: bool) -> str:
    """A removal that is staged holds even if the file is still there, unless we wrote it since."""
    is_untracked_now = code[0] == "D" and (not is_ours or is_secret(path))
    if is_untracked_now or not os.path.lexists(workspace.locate(path)):
        return "Remove"
    return "Add" if code[0] in "?A" else "Update"


def _listed(names: list[str]) -> str:
    return listed([one_line(name) for name in names], _NAMED)
