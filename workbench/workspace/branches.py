"""What a branch, a range of commits or the uncommitted work changes, read from git."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from workbench.problem import Problem, nearest
from workbench.visible import listed
from workbench.workspace import git
from workbench.workspace.changes import Change, Content, State, examine_inside, with_data

MAX_FILES = 300
_MAX_COMMITS = 50
_TRUNKS = ("origin/HEAD", "main", "master", "trunk", "develop")
_NO_FILE = "000000"


@dataclass(frozen=True, slots=True)
class Span:
    title: str
    base: str  # a commit, or empty before the first one
    tip: str = ""  # a commit, or empty for the files as they are now


@dataclass(frozen=True, slots=True)
class Difference:
    span: Span
    head: str  # the commit that is checked out
    commits: str
    changes: list[Change]
    renamed: dict[str, str] = field(default_factory=dict)  # each old path, by the new one
    submodules: list[str] = field(default_factory=list)  # They or their files have changed too.


def compare(root: Path, wanted: str) -> Difference:
    """`wanted` is a branch, a commit, a range `A..B`, or empty for the work in hand."""
    if not git.is_repository(root):
        raise Problem("This folder is no git repository. /diff shows this conversation's changes.")
    head = commit_named(root, "HEAD")
    span = _span(root, wanted, head)
    changes, renamed, submodules = _changes(root, span)
    submodules += [] if span.tip else git.changes_within(root)
    if submodules and not changes:
        raise Problem(
            f"All that differs belongs to another repository: {listed(submodules)}. "
            "Open Workbench in that folder to review it."
        )
    if not changes:
        raise Problem(f"There is nothing to review in {span.title}. Name a branch, or A..B.")
    commits = ""
    if span.base:
        limits = (f"-{_MAX_COMMITS}", "--no-merges", f"{span.base}..{span.tip or 'HEAD'}", "--")
        commits = git.ask(root, "log", "--format=%h %s%n%w(0,2,2)%b", *limits)
    return Difference(
        span, head, commits.replace("\n\n", "\n").strip(), changes, renamed, submodules
    )


def _span(root: Path, wanted: str, head: str) -> Span:
    if ".." in wanted:
        first, _, last = wanted.replace("...", "..").partition("..")
        start, tip = (_named(root, name or "HEAD") for name in (first, last))
        return Span(wanted, _fork(root, start, tip), tip)
    trunk = next((name for name in _TRUNKS if commit_named(root, name)), "")
    if not wanted and (not head or not trunk or git.status(root) or git.changes_within(root)):
        return Span("the uncommitted changes", head)
    named, here = _named(root, wanted or trunk), git.current_branch(root) or "HEAD"
    if wanted == "HEAD":
        return Span("the uncommitted changes", head)
    if wanted == here and trunk:
        wanted, named = trunk, _named(root, trunk)
    fork, is_trunk = _fork(root, head, named), wanted.removeprefix("origin/") in ("", *_TRUNKS)
    if fork == named or is_trunk:  # It names where the work in hand began.
        return Span(f"{here} since {wanted or trunk}", fork)
    return Span(f"{wanted} against {here}", fork, named)


def commit_named(root: Path, name: str) -> str:
    with suppress(Problem):
        words = ("--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
        return git.ask(root, "rev-parse", *words).strip()
    return ""


def _named(root: Path, name: str) -> str:
    if found := commit_named(root, name) or commit_named(root, f"origin/{name}"):
        return found
    branches = git.ask(root, "branch", "--all", "--format=%(refname:short)").split()
    raise Problem(f"Git knows no branch or commit '{name}'. {nearest(name, branches)}")


def _fork(root: Path, one: str, other: str) -> str:
    try:
        return git.ask(root, "merge-base", one, other).strip()
    except Problem:
        raise Problem(
            "Those have no commit in common here. In a shallow clone, `git fetch --unshallow`."
        ) from None


def _changes(root: Path, span: Span) -> tuple[list[Change], dict[str, str], list[str]]:
    entries: list[tuple[list[str], str, str]] = []  # git's fields, and the old and new paths
    if span.base:
        options = ("--raw", "-z", "--no-abbrev", "--relative", "--find-renames")
        words = iter(
            git.ask(root, "diff", *options, span.base, *span.tip.split(), "--").split("\0")
        )
        for fields in (word[1:].split() for word in words if word):
            old = next(words)
            entries.append((fields, old, next(words) if fields[4][0] == "R" else old))
    if not span.tip:
        kinds = ["--others"] if span.base else ["--others", "--cached"]
        new = git.ask(root, "ls-files", "-z", "--exclude-standard", *kinds).split("\0")
        unlisted = set(new) - {"", *(old for _, old, _ in entries)}
        entries += [([_NO_FILE] * 5, name, name) for name in unlisted if name[-1] != "/"]
    if len(entries) > MAX_FILES:
        raise Problem(
            f"{len(entries):,} files differ in {span.title}, and a review takes {MAX_FILES}. "
            "Name fewer commits, as in /review HEAD~3..HEAD."
        )
    changes, renamed, submodules = [], dict[str, str](), []
    for (old_mode, new_mode, old_id, new_id, _), old, new_name in sorted(
        entries, key=lambda e: e[2]
    ):
        if git.SUBMODULE in (old_mode, new_mode):
            submodules.append(new_name)
            continue
        before = _blob(root, old_mode, old_id)
        after = _blob(root, new_mode, new_id) if span.tip else _on_disk(root, new_name)
        if old != new_name:
            successor = None if span.tip else _on_disk(root, old)  # a new file of the old name
            changes += [Change(old, before, successor), Change(new_name, None, after)]
            renamed |= {} if successor else {new_name: old}
        elif before or after:
            changes.append(Change(old, before, after))
    return changes, renamed, submodules


def _blob(root: Path, mode: str, name: str) -> State | None:
    if mode == _NO_FILE:
        return None
    try:
        return Content.of(os.fsencode(git.ask(root, "cat-file", "blob", name)), int(mode, 8))
    except Problem:  # It is too large to read.
        return State(int(mode, 8), f"@{name}")


def _on_disk(root: Path, name: str) -> State | None:
    state = with_data(*examine_inside(root, name))
    return None if state and state.is_folder else state


def applies_to_the_files(root: Path, difference: Difference) -> bool:
    """Whether laying it over the files as they are would give what a merge gives."""
    return not difference.span.tip or all(
        (now and now.digest) in (c.before and c.before.digest, c.after and c.after.digest)
        for c in difference.changes
        for now in [_on_disk(root, c.path)]
    )
