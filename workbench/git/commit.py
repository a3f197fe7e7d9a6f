"""Choosing the files of a git commit. Other changes stay staged or unstaged as they are."""

import os

from workbench import system
from workbench.edits import diffs
from workbench.events import FilesChanged, Journalled
from workbench.problem import Problem
from workbench.review.proposals import Commit
from workbench.visible import counted, encodable, one_line
from workbench.workspace import git, textfile
from workbench.workspace.paths import Workspace, is_secret

_NAMED = 8  # files in a warning
_FILE_BYTES = 300  # the least of a diff that is worth showing
_SECRETS = "may hold passwords or keys"


def find(workspace: Workspace, events: list[Journalled], everything: bool) -> Commit:
    """The conversation's changes; with none, what is staged; with none of that either, all."""
    touched, codes = _touched(events), _status(workspace)
    changed = {name: code for name, code in codes.items() if code != "!!"}
    if conflicts := [name for name, code in changed.items() if "U" in code or code in ("AA", "DD")]:
        raise Problem(f"Resolve and `git add` these conflicts first: {_listed(conflicts)}.")
    folders = tuple(name for name, code in codes.items() if code == "!!" and name.endswith("/"))
    unseen = [name for name in touched if codes.get(name) == "!!" or name.startswith(folders)]
    ours = [] if everything else [name for name in touched if name in changed]
    staged = {} if everything or ours else _staged(workspace)
    if ours:
        why_not = "this conversation did not change them (/commit all takes them too)"
        left = [name for name in changed if name not in ours]
    elif staged:
        why_not = "their changes are not staged (/commit all takes them too)"
        left = [name for name, code in changed.items() if code[1] != " "]
    else:
        why_not = f"they are new and {_SECRETS}"
        left = [name for name, code in changed.items() if code == "??" and is_secret(name)]
    taken = sorted(changed.keys() - left)
    files = staged or {name: _verb(workspace, name, changed[name]) for name in taken}
    groups = {
        "Left out, since git ignores them": unseen,
        f"Left out, since {why_not}": left,
        f"Included, and {_SECRETS}": [name for name in files if is_secret(name)],
    }
    warnings = tuple(f"{why}: {_listed(names)}." for why, names in groups.items() if names)
    if not files:
        raise Problem(" ".join(["Git sees no change to commit.", *warnings]))
    return Commit("", files, bool(staged), warnings=warnings)


def command(commit: Commit) -> str:
    git = ["git", "--literal-pathspecs"]
    if commit.staged:
        return system.quote([*git, "commit", "-m", commit.message])
    present = [path for path, verb in commit.files.items() if verb != "Remove"]
    steps = [[*git, "add", "--", *present]] if present else []
    steps.append([*git, "commit", "-m", commit.message, "--", *commit.files])
    return " && ".join(map(system.quote, steps))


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
        text = encodable(f"{verb} {path}\n{_diff(workspace, path, verb, found.staged)}")
        sections.append(text.encode()[: limit // len(shown)].decode(errors="ignore"))
    if more := len(found.files) - len(shown):
        sections.append(f"And {counted(more, 'more file')}.")
    return "\n".join(sections)


def _diff(workspace: Workspace, path: str, verb: str, staged: bool) -> str:
    if is_secret(path) or verb == "Remove":
        return ""
    try:
        if verb == "Add" and not staged and not workspace.locate(path).is_symlink():
            return diffs.compare(None, textfile.read(workspace, path)).as_text()
        against, magic = ("--cached", "top,literal") if staged else ("HEAD", "literal")
        text = git.ask(workspace.root, "diff", "-U2", against, "--", f":({magic}){path}")
    except (Problem, OSError):  # it is no text
        return ""
    return text.partition("\n@@")[2]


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


def _verb(workspace: Workspace, path: str, code: str) -> str:
    if not os.path.lexists(workspace.locate(path)):
        return "Remove"
    return "Add" if code[0] in "?A" else "Update"


def _listed(names: list[str]) -> str:
    named = ", ".join(one_line(name) for name in names[:_NAMED])
    return f"{named} and {len(names) - _NAMED:,} more" if len(names) > _NAMED else named
