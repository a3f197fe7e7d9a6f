"""Telling the model where it is: a map of the project aimed at the task, and the state of git."""

from itertools import islice

from workbench.context import repo_map, shown_files
from workbench.context.context import Context
from workbench.context.sources import Sources
from workbench.events import Attachment, UserMessage
from workbench.tools.tool import within
from workbench.visible import encodable, one_line
from workbench.workspace import git
from workbench.workspace.paths import Workspace, is_secret
from workbench.workspace.tree import Walk, leads_to_a_folder

MAP_BYTES = 3400  # about a thousand tokens
_LEAST_BYTES, _LISTING_BYTES = 200, 400
_MAP_SHARE = 0.06
_BESIDE_CODE = 0.3  # of the bytes that the code leaves
_LATER_FILES = 4
_GIT_CHANGES = 15
_LABEL = "Project files"


def project_map(
    context: Context, sources: Sources, message: UserMessage, limit: int
) -> list[Attachment]:
    """A later task gets only the files that fit it best and that the model has not heard of."""
    history, index, present = context.history, sources.index, sources.names
    # A model that needs examples takes any file that it hears of for the one to change.
    if not present or (context.model.guided and message.shown_files):
        return []
    if not index:
        return [] if history.messages else _listing(context.workspace)
    task = "\n".join([message.text, *(a.text for a in message.attachments if not a.seen)])
    limit = max(int(limit * _BESIDE_CODE) if message.shown_files else limit, _LEAST_BYTES)
    limit = min(limit, context.spare_bytes(_MAP_SHARE), MAP_BYTES)
    earlier = [given.text for given in shown_files.attachments(history) if given.kind == "map"]
    if not earlier:
        attached = {name for given in message.attachments if not given.part for name in given.seen}
        drawn = repo_map.whole(index, present, task, limit, attached)
        return [Attachment(_LABEL, drawn, kind="map")]
    known = {line for text in earlier for line in text.split("\n")}
    known |= {*history.seen, *message.shown_files}
    best = repo_map.ranked(index, present, task, only_fitting=True)[:_LATER_FILES]
    lines = repo_map.drawn(index, [name for name in best if name not in known], task, limit // 3)
    return [Attachment("More project files", "\n".join(lines), kind="map")] if lines else []


def git_state(context: Context) -> list[Attachment]:
    """Nothing if the model knows it already."""
    if not (state := git.state(context.workspace.root)):
        return []
    lines = [f"On branch {state.branch}" if state.branch else "HEAD is detached"]
    if state.changes:
        lines.append("Uncommitted:")
        lines += [one_line(f"{how} {name}") for how, name in state.changes[:_GIT_CHANGES]]
        if (more := len(state.changes) - _GIT_CHANGES) > 0:
            lines.append(f"and {more:,} more")
    elif state.changes is not None:
        lines.append("Nothing is uncommitted")
    now = [Attachment("Git status", encodable("\n".join(lines)), kind="git")]
    earlier = [given for given in shown_files.attachments(context.history) if given.kind == "git"]
    return [] if now == earlier[-1:] else now


def _listing(workspace: Workspace) -> list[Attachment]:
    walked = islice(Walk(workspace), 200)
    found = [f"{n}/" if leads_to_a_folder(entry) else n for n, entry in walked if not is_secret(n)]
    shown = within(found, _LISTING_BYTES)
    # A folder needs no line of its own once something in it is listed.
    parents = {name.rstrip("/").rpartition("/")[0] + "/" for name in shown}
    lines = sorted(set(shown) - parents)
    if len(shown) < len(found):
        lines.append("…")
    return [Attachment(_LABEL, "\n".join(lines), kind="map")] if lines else []
