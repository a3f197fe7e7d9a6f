"""Taking recorded steps back, and putting them in force again. Each lands whole or not at all."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from workbench.problem import Problem, explain
from workbench.undo import atomic, recording, uncopied
from workbench.undo.checkpoints import AtomicWrite, Checkpoints, Ledger, Mark, Step
from workbench.undo.large_copies import LargeCopies
from workbench.undo.replay import Replay
from workbench.visible import counted, listed
from workbench.workspace.changes import Change, State
from workbench.workspace.paths import Workspace


@dataclass
class Reversal:
    """What an undo or redo did."""

    changes: list[Change] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)  # path, and why
    merged: set[str] = field(default_factory=set)
    doubtful: set[str] = field(default_factory=set)  # left, since the user may have saved them
    kept: set[str] = field(default_factory=set)  # left, since the user chose so
    unrecorded: set[str] = field(default_factory=set)
    moved: dict[str, str] = field(default_factory=dict)  # folders without a copy, and where to
    has_commands: bool = False  # Only a command's changes can include a save of the user's.
    damaged: int = 0  # steps that could not be read
    failed: str = ""  # why nothing was changed
    is_redo: bool = False

    @property
    def changed(self) -> list[str]:
        return [change.path for change in self.changes if not change.only_folder]

    @property
    def is_clean(self) -> bool:
        return not (self.left or self.doubtful or self.unrecorded or self.damaged or self.failed)

    def listing(self) -> list[tuple[str, str, bool]]:
        """For a choice beforehand: each file, what undo does to it, and whether it would."""
        rows = dict.fromkeys(self.doubtful, ("you may have saved it", False))
        for change in self.changes:
            if not change.only_folder:
                stays = change.after and not change.after.is_folder
                rows[change.path] = "restore" if stays else "remove", True
        return [(name, *row) for name, row in sorted(rows.items())]

    def report(self) -> str:
        if self.failed:
            return f"Nothing was changed. {self.failed}"
        files = [c for c in self.changes if not c.only_folder and c.path not in self.left]
        restored = [c.path for c in files if c.after and not c.after.is_folder]
        removed = [c.path for c in files if not c.after or c.after.is_folder]
        verbs = ("Redid", "Removed again") if self.is_redo else ("Restored", "Removed")
        lines = [
            f"{verb} {counted(len(names), 'file')}: {', '.join(names)}"
            for verb, names in zip(verbs, (restored, removed), strict=True)
            if names
        ]
        changed = set(self.changed)
        lines += [f"Moved {source}/ to {target}/." for source, target in self.moved.items()]
        if not changed and not self.moved:
            lines.append("No file was changed.")
        if kept := [name for name in restored if name in self.merged]:
            lines.append(f"Your own edits are kept in {', '.join(kept)}.")
        for path, why in sorted(self.left.items()):
            did = f"Took {path} only part of the way" if path in changed else f"Left {path} alone"
            lines.append(f"{did}: {why}.")
        if self.kept:
            lines.append(f"Kept, as you chose: {listed(sorted(self.kept))}.")
        if self.unrecorded:
            lines.append(uncopied.warning(self.unrecorded))
        if names := listed(sorted(self.doubtful)):
            lines.append(
                f"Kept what you may have saved while a command ran: {names}. "
                "To take that back too, use /undo rest or workbench undo --rest."
            )
        if self.damaged:
            lines.append(f"Passed over {counted(self.damaged, 'step')} whose record is damaged.")
        return "\n".join(lines)


_Plan = tuple[Reversal, AtomicWrite]


def undo(
    workspace: Workspace,
    calls: set[str] | None = None,
    among: Callable[[str], bool] = lambda task: True,
    choices: Mapping[str, bool] = {},
    only_look: bool = False,
) -> Reversal | None:
    """Take back the given calls, or else the last task `among` some. None if there is nothing.

    `choices` has the files for which the user departed from the listing: True takes one back.
    """

    def plan(ledger: Ledger) -> _Plan | None:
        every = ledger.steps()
        if calls is None:
            steps = _last_task([step for step in every if among(step.task)])
        else:
            steps = [step for step in every if step.call in calls and not step.undone]
        if not steps:
            return None
        reversal, whole = _taking_back(workspace, ledger, every, steps[::-1], choices)
        return reversal, AtomicWrite([]) if only_look else whole

    return _carry_out(workspace, plan)


def undo_the_rest(
    workspace: Workspace, among: Callable[[str], bool] = lambda task: True
) -> Reversal | None:
    """Do the last undo again, this time with the files that it kept."""
    steps = _last_undo(Checkpoints(workspace.root).transact(Ledger.steps), among)
    if not any(_paths(step.changes) - _paths(step.taken_back or []) for step in steps):
        return None
    if not (again := redo(workspace, among)) or again.failed:
        return again
    ids = {step.id for step in steps}
    everything = {change.path: True for step in steps for change in step.changes}

    def plan(ledger: Ledger) -> _Plan:
        every = ledger.steps()
        chosen = [step for step in reversed(every) if step.id in ids]
        return _taking_back(workspace, ledger, every, chosen, everything)

    return _carry_out(workspace, plan)


def _paths(changes: list[Change]) -> set[str]:
    return {change.path for change in changes if not change.only_folder}


def _last_task(steps: list[Step]) -> list[Step]:
    """A job writes on while later tasks come and go, which does not make its task the last."""
    undone = {step.task for step in steps if step.undone}
    live = [step for step in steps if not step.undone]
    late = [step for step in live if step.details.by_job and step.task in undone]
    pending = {step.task for step in live} - {step.task for step in late} | {
        step.task for step in live if not step.details.by_job
    }
    begun = [task for task in dict.fromkeys(step.task for step in steps) if task in pending]
    return [step for step in live if step.task in begun[-1:] or step in late]


def _last_undo(every: list[Step], among: Callable[[str], bool]) -> list[Step]:
    last = max((step.undone for step in every if among(step.task)), default=0)
    return [step for step in every if last and step.undone == last]


def _taking_back(
    workspace: Workspace,
    ledger: Ledger,
    every: list[Step],
    steps: list[Step],
    choices: Mapping[str, bool],
) -> _Plan:
    rounds, staying = [], set[str]()
    for step in steps:
        doubtful = step.details.doubtful
        stay = {c.path for c in step.changes if not choices.get(c.path, c.path not in doubtful)}
        rounds.append(_reversed([change for change in step.changes if change.path not in stay]))
        staying |= stay & _paths(step.changes)
    replay = Replay(workspace, ledger, rounds)
    number = max(step.undone for step in every) + 1
    marks = [Mark(s.id, number, done) for s, done in zip(steps, replay.done, strict=True)]
    reversal, whole = _planned(replay, steps, marks)
    reversal.kept, reversal.doubtful = staying & choices.keys(), staying - choices.keys()
    reversal.unrecorded = {name for step in steps for name in step.details.unrecorded}
    reversal.moved = {new: old for step in steps for old, new in step.details.moved.items()}
    reversal.has_commands = any(step.by_command for step in steps)
    return reversal, whole


def redo(
    workspace: Workspace,
    among: Callable[[str], bool] = lambda task: True,
    paths: Collection[str] = (),
) -> Reversal | None:
    """Reverse the last undo, or only what the last undo of some files did to those."""
    names = {os.path.relpath(workspace.root / path, workspace.root) for path in paths}

    def taken(step: Step) -> list[Change]:
        return _reversed(step.changes) if step.taken_back is None else step.taken_back

    def plan(ledger: Ledger) -> _Plan | None:
        if not (steps := _last_undo(ledger.steps(), among)):
            return None
        replay = Replay(workspace, ledger, [_reversed(taken(step)) for step in steps])
        reversal, whole = _planned(replay, steps, [Mark(step.id, 0, None) for step in steps])
        reversal.moved = {old: new for step in steps for old, new in step.details.moved.items()}
        reversal.is_redo = True
        return reversal, whole

    def plan_for_files(ledger: Ledger) -> _Plan:
        undone = [step for step in ledger.steps() if step.undone and among(step.task)]
        steps = _last_undo([step for step in undone if names & _paths(taken(step))], among)
        if missing := names.difference(*(_paths(taken(step)) for step in steps)):
            raise Problem(
                f"The last undo did not take back {listed(sorted(missing))}. "
                "Name a file as undo listed it."
            )
        rounds = [_reversed([c for c in taken(step) if c.path in names]) for step in steps]
        replay = Replay(workspace, ledger, rounds)
        back = names - replay.left.keys()
        marks = [Mark(s.id, s.undone, [c for c in taken(s) if c.path not in back]) for s in steps]
        reversal, whole = _planned(replay, steps, marks)
        reversal.is_redo = True
        return reversal, whole

    return _carry_out(workspace, plan_for_files if names else plan)


def revert(workspace: Workspace, path: str, first: State | None, task: str) -> Reversal | None:
    """Put one file back in an earlier state, as a step that can itself be undone."""

    def plan(ledger: Ledger) -> _Plan:
        back = Change(path, ledger.capture(workspace.confirm(path)), first)
        replay = Replay(workspace, ledger, [[back]])
        changes = replay.changes()
        return Reversal(changes, replay.left), AtomicWrite(changes, task, task)

    return _carry_out(workspace, plan)


def _reversed(changes: list[Change]) -> list[Change]:
    return [change.reversed() for change in changes]


def _planned(replay: Replay, steps: list[Step], marks: list[Mark]) -> _Plan:
    changes, damaged = replay.changes(), sum(step.damaged for step in steps)
    return Reversal(changes, replay.left, replay.merged, damaged=damaged), AtomicWrite(
        changes, marks=marks
    )


def _carry_out(workspace: Workspace, plan: Callable[[Ledger], _Plan | None]) -> Reversal | None:
    with atomic.exclusive_writer(workspace) as writer:
        recording.recover(workspace)
        if not (planned := writer.checkpoints.transact(plan)):
            return None
        reversal, whole = planned
        if not whole.changes and not whole.marks:
            return reversal
        try:
            with writer.checkpoints.open() as ledger:
                writer.land(whole, partial(_content, ledger, writer.checkpoints.large))
        except atomic.Stale as stale:
            return Reversal(failed=f"{stale.name} was saved just then. Try again.")
        except OSError as error:
            return Reversal(failed=f"{explain(error)}. Put that right, then try again.")
        reversal.moved = uncopied.move_along(workspace.root, reversal.moved, whole.changes)
        return reversal


def _content(ledger: Ledger, large: LargeCopies, name: str, state: State) -> bytes | Path:
    data = ledger.content(state) if state.is_kept else large.find(name, state)
    if data is None:
        raise Problem("A recorded copy could not be read, so nothing was changed. Try again.")
    return data
