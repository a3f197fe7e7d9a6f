"""What new file content must pass before the user sees it."""

import re

from workbench.code import syntax
from workbench.problem import Problem
from workbench.tools.placeholders import placeholder
from workbench.tools.proposals import Edit
from workbench.tools.tool import Result, ToolAccess, version
from workbench.workspace import textfile

_REASON_TO_DROP = re.compile(
    r"\b(remov|delet|drop|renam|replac|rewrit|refactor|mov|merg|split|inlin|simplif|convert"
    r"|extract|clean|overwrit|get rid|from scratch|instead|take\b.{1,60}\bout|no longer|unused)"
    r"|削除|消し|書き直|名前|リネーム|置き換|移動",
    re.IGNORECASE,
)
_RESHAPES = re.compile(r"(?i)\b(rewrit|refactor|simplif|convert|extract|inlin|replac|instead|mov)")
UNCHANGED = "already has this content, so nothing changed."


def gives_reason_to_drop(task: str) -> bool:
    return _REASON_TO_DROP.search(task) is not None


class SentBack(Problem):
    """A doubt, not a certainty: the next proposal for this file is shown with a warning."""

    def __init__(self, name: str, text: str) -> None:
        super().__init__(text)
        self.name = name


def refuse_if_changed(access: ToolAccess, name: str, text: str | None) -> None:
    """Content written from an old version would wipe out what the user has done since."""
    if (
        text is not None
        and name not in access.pending
        and access.seen.get(name) not in (None, version(text))
    ):
        raise Problem(f"{name} has changed since you last saw it. Read it again, then edit it.")


def proposal(
    access: ToolAccess, name: str, before: str | None, after: str, rewrite: bool
) -> Result | Edit:
    if after == before:
        return Result(f"{name} {UNCHANGED}")
    if len(textfile.encode(after, name, access.workspace.encoding)) > textfile.MAX_BYTES:
        raise Problem(
            f"{name} would be over {textfile.MAX_BYTES // 10**6} MB, so it was not written."
        )
    if before is not None and name not in access.pending:
        textfile.check_faithful(access.workspace, name, before)
    old, new = textfile.plain(before or ""), textfile.plain(after)
    if line := placeholder(old, new):
        raise Problem(
            f"{name} was not changed: the line `{line}` stands in for code that would be lost. "
            "Write out all the code, or change only a part with replace_in_file."
        )
    doubts = _doubts(access, name, old, new, rewrite) if access.checks else []
    if doubts and before is not None and name not in access.sent_back:
        raise SentBack(
            name, f"{name} was not changed. {' '.join(doubts)} Correct this and send it again."
        )
    executable = before is None and after.startswith("#!") and not after.startswith("#![")
    return Edit(name, before, after, executable, warnings=tuple(doubts))


def _doubts(access: ToolAccess, name: str, old: str, new: str, rewrite: bool) -> list[str]:
    fault = syntax.fault(name, new) if new.strip() else ""
    if fault and not (old.strip() and syntax.fault(name, old)):
        return [f"It does not parse: {fault}."]
    lost = _lost_definitions(access, name, old, new) if rewrite and old and not fault else []
    if rewrite and access.mending and not lost:
        return _lost_lines(name, old, new, access.task)
    return [f"It loses these definitions: {', '.join(lost[:12])}."] if lost else []


def _lost_lines(name: str, old: str, new: str, task: str) -> list[str]:
    """A small model often writes only the new part, or removes far more than it was told to."""
    had, has = ([line.strip() for line in text.split("\n") if line.strip()] for text in (old, new))
    kept = set(has)
    lost = [line for line in had if line not in kept]
    if len(has) >= len(had) or len(lost) < max(len(had) / 2, 2):
        return []
    if not gives_reason_to_drop(task):
        return [f"It loses old lines, such as `{lost[0][:80]}`. Keep them all."]
    if _RESHAPES.search(task) or not 0 < len(syntax.definitions(name, old)) <= len(
        syntax.definitions(name, new)
    ):
        return []
    words = set(re.findall(r"\w{4,}", task.lower()))
    unrelated = [line for line in lost if words.isdisjoint(re.findall(r"\w+", line.lower()))]
    listed = ", ".join(f"`{line[:80]}`" for line in unrelated[:5])
    return [f"It loses lines that must stay: {listed}."] if len(unrelated) > 1 else []


def _lost_definitions(access: ToolAccess, name: str, old: str, new: str) -> list[str]:
    had = syntax.definitions(name, old)
    kept = {d.name for d in syntax.definitions(name, new)}
    if all(d.name in kept for d in had):
        return []
    for path, code in access.other_code:
        if path != name:
            kept |= {d.name for d in syntax.definitions(path, code)}
    imports = "\n".join(re.findall(r"(?m)^.*\b(?:import|require|use)\b.*$", new))
    kept |= set(re.findall(r"\w+", imports))
    if gives_reason_to_drop(access.task):
        words = set(re.findall(r"[A-Za-z_]\w*", access.task, re.ASCII))
        named = {d.name for d in had if d.name in words or d.owner in words}
        kept |= named or {d.name for d in had}
    return list(dict.fromkeys(d.name for d in had if d.name not in kept))
