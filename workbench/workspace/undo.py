"""Taking recorded steps back, and putting them in force again."""

from dataclasses import dataclass, field

from workbench.problem import Problem, explain
from workbench.visible import counted
from workbench.workspace.checkpoints import Checkpoints, Ledger, Step
from workbench.workspace.paths import Workspace
from workbench.workspace.states import Change, State, alike, examine, restore


@dataclass
class Reversal:
    """What an undo or redo did."""

    changes: list[Change] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)  # path, and why
    failed: bool = False

    @property
    def restored(self) -> list[str]:
        return sorted({change.path for change in self.changes if not _only_folder(change)})

    def report(self) -> str:
        names = self.restored
        lines = [
            f"Restored {counted(len(names), 'file')}{':' if names else '.'} {', '.join(names)}"
        ]
        lines += [f"Left {path} alone: {why}." for path, why in sorted(self.left.items())]
        return "\n".join(line.rstrip() for line in lines)


def undo(workspace: Workspace, calls: set[str] | None = None) -> Reversal | None:
    """Take back the given calls, or else the last task. None if there is nothing."""
    with Checkpoints(workspace.root).open() as ledger:
        every = ledger.steps()
        live = [step for step in every if not step.undone]
        steps = [s for s in live if (s.task == live[-1].task if calls is None else s.call in calls)]
        if not steps:
            return None
        back = [[Change(c.path, c.after, c.before) for c in s.changes] for s in reversed(steps)]
        return _replay(workspace, ledger, back, steps, max(step.undone for step in every) + 1)


def redo(workspace: Workspace) -> Reversal | None:
    with Checkpoints(workspace.root).open() as ledger:
        every = ledger.steps()
        last = max((step.undone for step in every), default=0)
        steps = [step for step in every if last and step.undone == last]
        return _replay(workspace, ledger, [s.changes for s in steps], steps, 0) if steps else None


def revert(workspace: Workspace, path: str, first: State | None, task: str) -> Reversal:
    """Put one file back in an earlier state, as a step that can itself be undone."""
    with Checkpoints(workspace.root).open() as ledger:
        back = [[Change(path, ledger.capture(workspace.confirm(path)), first)]]
        reversal = _replay(workspace, ledger, back, [], 0)
        if reversal.changes:
            ledger.record(task, task, reversal.changes)
        return reversal


def _replay(
    workspace: Workspace, ledger: Ledger, rounds: list[list[Change]], steps: list[Step], mark: int
) -> Reversal:
    reversal = Reversal()
    for changes in _joined(rounds):
        # Deepest removals first, so that folders are empty; then parents before what they hold.
        removals = sorted((c for c in changes if not c.after), key=lambda c: c.path, reverse=True)
        for change in removals + sorted((c for c in changes if c.after), key=lambda c: c.path):
            try:
                if change.path not in reversal.left and _apply(workspace, ledger, change):
                    reversal.changes.append(change)
            except (Problem, OSError) as error:
                if not _only_folder(change):  # a folder stays while it holds the user's files
                    reversal.left[change.path] = explain(error).rstrip(".")
                    reversal.failed |= isinstance(error, OSError)
    if not reversal.failed:  # after a full disk, the same undo can be tried again
        ledger.mark(steps, mark)
    return reversal


def _joined(rounds: list[list[Change]]) -> list[list[Change]]:
    """Join a path's successive changes, so that an interrupted undo can be run again.

    Where the user edited between two of them, the second goes in a round of its own and is refused.
    """
    joined: dict[str, Change] = {}
    apart: dict[str, Change] = {}
    for change in (change for changes in rounds for change in changes):
        earlier = joined.get(change.path)
        if earlier is None:
            joined[change.path] = change
        elif alike(earlier.after, change.before) and change.path not in apart:
            joined[change.path] = Change(change.path, earlier.before, change.after)
        else:
            apart.setdefault(change.path, change)
    return [list(joined.values()), list(apart.values())]


def _apply(workspace: Workspace, ledger: Ledger, change: Change) -> bool:
    path = workspace.confirm(change.path)
    now, _ = examine(path)
    if alike(now, change.after):
        return False
    if not alike(now, change.before):
        raise Problem("it was edited since")
    data = ledger.content(change.after)
    if data is None or ledger.content(change.before) is None:
        raise Problem("it was too large to record")
    restore(path, change.after, data)
    return True


def _only_folder(change: Change) -> bool:
    return all(state is None or state.is_folder for state in (change.before, change.after))
